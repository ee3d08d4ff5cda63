"""One run of a command: it loads what the shared options name, and keeps a record for the report."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import socialcausal as sc
from socialcausal.cli import options, posts
from socialcausal.cli.advice import flag, for_command_line
from socialcausal.errors import InputError
from socialcausal.output.display import printable
from socialcausal.output.report import Report

NO_ROW = -sys.float_info.max


class Job:
    """`args` are the parsed options. What is read and assumed is recorded, for the report."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self._read: list[str] = []
        self._assumed: list[str] = []

    @property
    def running(self) -> dict[str, Any]:
        """`threads=` and `progress=` for the library's long calls."""
        return {"threads": self.args.threads, "progress": False if self.args.quiet else None}

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options that the user set, so that the library's defaults serve for the rest."""
        return {name: value for name in names if (value := getattr(self.args, name)) is not None}

    def note(self, text: str) -> None:
        """Tell the user something on stderr."""
        if not self.args.quiet:
            print(*map(printable, self._reworded(text).splitlines()), sep="\n", file=sys.stderr)

    def was_read(self, text: str, file: str = "") -> None:
        """A note that the report repeats under "What was read". `file` is the option that named it."""
        text = for_command_line(text, self.args, file)
        self._read += text.splitlines()
        self.note(text)

    def assume(self, text: str) -> None:
        """A short phrase for the list of assumptions, on stdout and in the report."""
        self._assumed.append(text)

    def read_file(self, name: str, reader: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """`reader(path, *args, **keywords)` for the file of `options.add_file(name)`."""
        prefix = "" if name == "graph" else f"{name}_"
        layout = self.given(*(prefix + option for option in options.FILE_OPTIONS))
        keywords |= {option.removeprefix(prefix): value for option, value in layout.items()}
        try:
            return reader(getattr(self.args, name), *args, **keywords)
        except InputError as error:
            raise InputError(for_command_line(str(error), self.args, name)) from error

    @cached_property
    def _whole_network(self) -> "sc.Network":
        how = self.given("edges", "columns", "weight", "label", "alike", "rule", "self_loops")
        net = self.read_file("graph", sc.read_network, **how)
        self.was_read(net.origin.summary())
        return net

    @cached_property
    def network(self) -> "sc.Network":
        """The network of `options.add_graph`."""
        net = whole = self._whole_network
        if self.args.largest_component:
            net = whole.largest_component()
            self.was_read(f"Kept the largest strongly connected part: {len(net):,} of {len(whole):,} agents.")
        return net

    @cached_property
    def estimate(self) -> Any:
        """What the estimator of `posts.add_posts` learned."""
        return posts.estimate(self)

    @cached_property
    def model(self) -> "sc.Model":
        """The model of `options.add_model`, or the one learned from --posts."""
        if getattr(self.args, "posts", None) is not None:
            return self.estimate.model
        net = self.network
        informativeness = self.values("informativeness", options.INFORMATIVENESS)
        delta, beta = self.values("delta", options.DELTA), self.values("beta", options.BETA)
        model = sc.Model(net, informativeness, delta, beta, **self.given("truth"))
        self.assume(
            f"the {self.args.rule} rule" + (", with self-loops" if net.listening.diagonal().all() else "")
        )
        if model.hypotheses > 2 or model.truth:
            self.assume(f"of hypotheses 0 to {model.hypotheses - 1}, number {model.truth} is true")
        return model

    def values(self, name: str, default: float) -> Any:
        """The number or per-agent array of `options.add_values(name)`, recorded as an assumption."""
        value = getattr(self.args, name)
        if isinstance(value, Path):
            self.assume(f"{name} from {value.name}")
            return self._values_from_file(name)
        self.assume(f"{name} {default:g} (the default)" if value is None else f"{name} {value:g}")
        return default if value is None else value

    def _values_from_file(self, name: str) -> Any:
        """Agents that --largest-component leaves out may have a row, and need none."""
        from socialcausal._base.wording import some_labels

        net, whole = self.network, self._whole_network
        columns, default = (getattr(self.args, f"{name}_{option}") for option in ("columns", "default"))
        how = {"columns": columns, "default": NO_ROW if default is None else default}
        values = self.read_file(name, sc.readers.read_values, whole, name, **how)
        values = values if net is whole else values[whole.positions(net.agents)]
        if (absent := (values == NO_ROW).reshape(len(net), -1)[:, 0]).any():
            raise InputError(
                f"{getattr(self.args, name).name} has no {name} for {some_labels(net.agents[absent])}; give "
                f"every agent a row, or set one value for the rest with {flag(name)}-default NUMBER"
            )
        return values

    def agents(self, name: str) -> list[Any] | None:
        """The distinct, known labels of `options.add_agents(name)`, or None if neither option was given."""
        from socialcausal._base.wording import some_labels

        labels, whole = getattr(self.args, name), self._whole_network
        if getattr(self.args, f"{name}_file") is not None:
            labels = [*(labels or []), *self.read_file(f"{name}_file", sc.readers.read_agents, whole)]
        if labels is None:
            return None
        whole.positions(labels, name)
        if self.network is not whole and (cut := sorted(set(labels) - set(self.network.agents))):
            raise InputError(f"{flag(name)} names {some_labels(cut)}, which --largest-component leaves out")
        return list(dict.fromkeys(labels))

    def completed(self, report: Report) -> Report:
        """A command's report, with what was read and assumed, and the verdict of any posts."""
        loaded = vars(self)
        # The list of assumptions says the same, and tells which are defaults.
        finding = "\n".join(line for line in report.finding.splitlines() if not line.startswith("Model: "))
        if "estimate" in loaded:
            supported = getattr(self.estimate, "supported", None)
            report = replace(report, support=self.estimate.summary(), supported=supported)
        return replace(
            report,
            finding=self._reworded(finding),
            support=self._reworded(report.support),
            read=[*self._read, *report.read],
            assumed=[*self._assumed, *report.assumed],
            network=loaded.get("network") if report.network is None else report.network,
        )

    def _reworded(self, text: str) -> str:
        return for_command_line(text, self.args)
