"""One run of a command: it loads what the shared options name, and keeps a record for the report."""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import socialcausal as sc
from socialcausal._base.wording import some_labels
from socialcausal.cli import estimation, opinions, options, posts
from socialcausal.cli.advice import flag, for_command_line
from socialcausal.errors import InputError
from socialcausal.output.display import printable

NO_ROW = -sys.float_info.max


class Job:
    """`args` are the parsed options. What is `read` and `assumed` is recorded, for the report."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.running: dict[str, Any] = {"threads": args.threads, "progress": False if args.quiet else None}
        self.read: list[str] = []
        self.assumed: list[str] = []  # short phrases
        self.table: Any = None  # the rows to print and for --output, if they are not the report's

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options that the user set, so that the library's defaults serve for the rest."""
        return {name: value for name in names if (value := getattr(self.args, name)) is not None}

    def note(self, text: str) -> None:
        """Tell the user something on stderr."""
        if not self.args.quiet:
            print(*map(printable, for_command_line(text, self.args).splitlines()), sep="\n", file=sys.stderr)

    def was_read(self, text: str, file: str = "") -> None:
        """A note that the report repeats under "What was read". `file` is the option that named it."""
        text = for_command_line(text, self.args, file)
        self.read += text.splitlines()
        self.note(text)

    def read_file(self, name: str, reader: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """`reader(path, *args, **keywords)` for the file of `options.add_file(name)`."""
        prefix = "" if name == "graph" else f"{name}_"
        for option in options.FILE_OPTIONS:
            value = getattr(self.args, f"{name}_where" if option == "where" else prefix + option)
            keywords |= {} if value is None else {option: value}
        try:
            with warnings.catch_warnings(record=True) as caught:  # readers with no record count in a warning
                found = reader(getattr(self.args, name), *args, **self.given("bad_rows"), **keywords)
        except InputError as error:
            raise InputError(for_command_line(error.message, self.args, name)) from error
        for warning in caught:
            self.was_read(getattr(warning.message, "args", [""])[0], name)
        return found

    @cached_property
    def _whole_network(self) -> "sc.Network":
        how = self.given("edges", "rule", "self_loops", *options.EDGE_OPTIONS)
        if self.args.graph is not None:
            net = self.read_file("graph", sc.read_network, **how)
            self.was_read(net.origin.summary(), "graph")
        else:
            net = estimation.saved(self.args).network
        if self.args.users is not None:
            net = self.read_file("users", net.with_attributes)
            known = net.attributes.notna().sum()
            counts = ", ".join(f"{name!r} for {count:,}" for name, count in known.items())
            self.was_read(
                f"Read {self.args.users.name}. Of {len(net):,} agents, there is {counts or 'nothing'}."
            )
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
        """The `Fit` or `GclEstimate` of --posts or --model, or None without them."""
        if (saved := estimation.saved(args := self.args)) is not None:
            return estimation.on_network(self, saved)
        if getattr(args, "posts", None) is None:
            return None
        net, how = self.network, self.given(*posts.READING) | self.running
        said = self.read_file("posts", sc.read_posts, net, model=args.text_model, **how)
        self.was_read(said.summary(), "posts")
        return estimation.learned(self, said)

    @property
    def is_fitted(self) -> bool:
        """Whether `estimate` is a `Fit`. Asking that would load the estimators."""
        return (self.args.posts or self.args.model) is not None and self.args.estimator != "gcl"

    @property
    def resampling(self) -> dict[str, Any] | None:
        """The arguments for a fit's intervals, or None if there are to be none."""
        return self.given(*posts.RESAMPLING) if self.is_fitted and self.args.resamples != 0 else None

    @cached_property
    def model(self) -> "sc.Model | sc.FriedkinJohnsen":
        """The model of `options.add_model`, or the one learned from --posts."""
        if self.estimate is not None:
            return self.estimate.model
        if self.args.opinions is not None:
            return opinions.model(self)
        net = self.network
        informativeness = self.values("informativeness", options.INFORMATIVENESS)
        delta, beta = self.values("delta", options.DELTA), self.values("beta", options.BETA)
        model = sc.Model(net, informativeness, delta, beta, **self.given("truth"))
        loops = ", with self-loops" if net.listening.diagonal().all() else ""
        self.assumed.append(f"the {self.args.rule} rule{loops}")
        if model.hypotheses > 2 or model.truth:
            self.assumed.append(f"of hypotheses 0 to {model.hypotheses - 1}, number {model.truth} is true")
        return model

    def values(self, name: str, default: float) -> Any:
        """The number or per-agent array of `options.add_values(name)`, recorded as an assumption."""
        value = getattr(self.args, name)
        if isinstance(value, Path):
            self.assumed.append(f"{name} from {value.name}")
            return self._values_from_file(name)
        self.assumed.append(f"{name} {default:g} (the default)" if value is None else f"{name} {value:g}")
        return default if value is None else value

    def _values_from_file(self, name: str) -> Any:
        """Agents that --largest-component leaves out may have a row, and need none."""
        net, whole = self.network, self._whole_network
        columns, default = (getattr(self.args, f"{name}_{option}") for option in ("columns", "default"))
        how = {"columns": columns, "default": NO_ROW if default is None else default}
        noun = {"opinions": "opinion"}.get(name, name)
        values = self.read_file(name, sc.readers.read_values, whole, noun, **how)
        values = values if net is whole else values[whole.positions(net.agents)]
        if (absent := (values == NO_ROW).reshape(len(net), -1)[:, 0]).any():
            raise InputError(
                f"{getattr(self.args, name).name} has no {name} for {some_labels(net.agents[absent])}; give "
                f"every agent a row, or set one value for the rest with {flag(name)}-default NUMBER"
            )
        return values

    def agents(self, name: str) -> list[Any] | None:
        """The distinct, known labels of `options.add_agents(name)`, or None if neither option was given."""
        labels, whole = getattr(self.args, name), self._whole_network
        if getattr(self.args, f"{name}_file") is not None:
            labels = [*(labels or []), *self.read_file(f"{name}_file", sc.readers.read_agents, whole)]
        if labels is None:
            return None
        whole.positions(labels, name)
        if self.network is not whole and (cut := sorted(set(labels) - set(self.network.agents))):
            raise InputError(f"{flag(name)} names {some_labels(cut)}, which --largest-component leaves out")
        return list(dict.fromkeys(labels))

    def read_group(self, name: str) -> dict[Any, Any]:
        are_numbers = opinions.are_numbers(self.args)
        return self.read_file(name, sc.readers.read_group, self.network, opinions=are_numbers)

    def group(self, name: str, *, required: bool = True) -> dict[Any, Any] | None:
        """{label: belief} of `whatif.add_group(name)`, with None where `--belief` applies."""
        members = dict.fromkeys(getattr(self.args, name) or ())
        if getattr(self.args, f"{name}_file") is not None:
            members |= self.read_group(f"{name}_file")
        if required and not members:
            raise InputError(f"there is no group; give {flag(name)} LABEL ... or {flag(name)}-file FILE")
        return members or None
