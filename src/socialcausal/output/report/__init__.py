"""What a result has to say, as plain data. Each class has one `view`, and `page` makes a web page of it."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import singledispatch
from typing import Any, NamedTuple

import pandas as pd

from socialcausal._base.compute import Compute
from socialcausal._base.evidence import Evidence, cautious
from socialcausal._base.result import Result
from socialcausal.network.network import Network
from socialcausal.output.families import load_family
from socialcausal.output.grouping import graph_of

UNTESTED = (
    "Nothing here was tested against what these agents really said. "
    "The result is what follows from the assumptions."
)
MAX_CHARTED = 15  # rows of `Bars`: about half a screen
MAX_LISTED = 200  # rows of a table other than the main one


class Listing(NamedTuple):
    """A table that can be sorted and searched."""

    title: str
    frame: pd.DataFrame
    note: str = ""


class Bars(NamedTuple):
    """A bar for each of the first agents or pairs, in a panel a column. `x_low` and `x_high` bound `x`."""

    title: str
    frame: pd.DataFrame
    note: str = ""


def error_bars(by_predictor: dict[str, float], held_out: str) -> Bars:
    errors = pd.DataFrame({"error": by_predictor}).rename_axis("predictor")
    return Bars(f"How well each predicts {held_out}", errors, "Mean squared error: lower is better.")


class Lines(NamedTuple):
    """A line for each of the first columns, against the numeric index, whose name labels the x axis."""

    title: str
    frame: pd.DataFrame
    y_label: str
    note: str = ""
    corner: int = 0  # a row that stays where a long frame is thinned
    scatter: bool = False  # dots in place of lines, about the line y = x


class Explorer(NamedTuple):
    """For one of `agents`, whom it moves and who moves it. `pairs` has source, target, effect, log_effect."""

    title: str
    agents: pd.Index
    pairs: pd.DataFrame
    note: str = ""


class Picture(NamedTuple):
    """Part of a network. `nodes` has x, y, size, colour and named; `links` are two rows of their places."""

    title: str
    nodes: pd.DataFrame
    links: list[list[int]]
    key: list[tuple[str, str]]  # each group's name and colour
    note: str = ""


Section = Listing | Bars | Lines | Explorer | Picture
Sections = Callable[[], Sequence[Section]]  # called only when a page is written


@dataclass(frozen=True)
class Report:
    """Text is plain, never markup. In any table, a column `log_x` serves to show an `x` that underflows."""

    title: str
    finding: str
    table: pd.DataFrame  # every row, the most important first
    table_note: str = ""  # what the columns mean
    sections: Sections = tuple
    table_title: str = "All results"
    _: KW_ONLY
    columns: Sequence[str] = ()  # those to print, where the table is too wide for a terminal
    table_first: bool = False  # the table is the answer, and comes before the charts
    evidence: Evidence | None = None  # `report_of` takes it from the result
    support: str = ""  # to be said in place of the evidence's own statement
    read: Sequence[str] = ()
    assumed: Sequence[str] = ()
    network: Network | None = None  # whose links join the table's agents

    @property
    def cautious_finding(self) -> str:
        return cautious(self.evidence, self.finding)

    @property
    def statement(self) -> str:
        """Whether data support the finding."""
        return self.support or (UNTESTED if self.evidence is None else self.evidence.statement)

    def shown(self, rows: int) -> pd.DataFrame:
        """The table as printed."""
        names = [x for name in self.columns for x in (name, f"log_{name}")]
        return self.table.head(rows).filter(names) if names else self.table.head(rows)

    def paragraphs(self) -> list[str]:
        """The text as printed. Where data were tested, their verdict comes first."""
        assumptions = [f"Assumed: {'; '.join(self.assumed)}."] if self.assumed else []
        if self.evidence is None:
            return [self.finding, *assumptions]
        return [self.statement, self.cautious_finding, *assumptions]


class ViewContext(NamedTuple):
    compute: Compute
    by: str | None = None  # the attribute to show groups by


@singledispatch
def view(result: Any, context: ViewContext) -> Report:
    """The package's results register theirs, in a module for each family. This serves a user's own class."""
    return Report(type(result).__name__, result.summary(), result.to_frame())


def report_of(result: Result, compute: Compute, by: str | None = None) -> Report:
    """The result's view, with what was read and assumed, and the verdict of the fit behind it."""
    load_family(__name__, result)
    model = getattr(result, "model", None)
    graph = graph_of(result)
    report = view(result, ViewContext(compute, by))
    read = graph.origin.summary().splitlines() if graph and graph.origin else []
    assumed = [model.describe()] if model else []
    network = report.network or graph
    evidence = getattr(result, "evidence", None)  # the paper's tables are no `Result`
    return replace(report, evidence=evidence, read=read, assumed=assumed, network=network)
