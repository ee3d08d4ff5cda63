"""Runs independent replicates in panels: the few that step side by side, as the columns of one state."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats


class Replicable(Protocol):
    """A simulation. It must pickle, and its results must not depend on where a panel runs."""

    def allocate(self, replicates: int) -> list[Floats]:
        """The arrays of results. The first axis of each is the replicate."""

    def run_panel(
        self, panel: range, out: list[Floats], compute: Compute, advance: Callable[[int], None]
    ) -> None:
        """Fill `out`, the panel's share of the results. Count its steps with `advance`, a few at a time."""


class _PanelCancelled(Exception):
    """Ends a panel after Ctrl-C, or after an error on another thread."""


@dataclass
class _PanelRunner:
    job: Replicable
    cancelled: bool = False  # a task is a whole run, so Ctrl-C has to reach inside the other threads' tasks

    def check(self, _: int = 0) -> None:
        if self.cancelled:
            raise _PanelCancelled

    def run_apart(self, panel: range) -> list[Floats]:
        out = self.job.allocate(len(panel))
        self.job.run_panel(panel, out, SERIAL, self.check)
        return out


def run_replicates(
    job: Replicable, replicates: int, width: int, steps: int, compute: Compute, label: str, team: int = 1
) -> list[Floats]:
    """Run panels of `width` replicates. Local threads write straight into the arrays that are returned.

    Threads take a panel each, unless that would idle some and a larger `team` can share one panel's steps.
    """
    results, runner, lock = job.allocate(replicates), _PanelRunner(job), threading.Lock()
    panels = [range(*span) for span in spans(replicates, width)]

    def advance(taken: int) -> None:
        runner.check()
        with lock:
            bar.advance(taken)

    def run_here(panel: range) -> None:
        try:
            job.run_panel(panel, [x[panel.start : panel.stop] for x in results], compute, advance)
        except BaseException as error:
            runner.cancelled = True
            if not isinstance(error, _PanelCancelled):
                raise

    with compute.bar(len(panels) * steps, label) as bar:
        try:
            if compute.workers is None:
                in_turn = len(panels) < team and len(panels) < compute.threads
                (SERIAL if in_turn else compute).map(run_here, panels)
            else:
                for index, out in enumerate(compute.spread(_PanelRunner.run_apart, runner, panels)):
                    for result, part in zip(results, out, strict=True):
                        result[index * width : (index + 1) * width] = part
                    bar.advance(steps)
        finally:
            runner.cancelled = True
    return results
