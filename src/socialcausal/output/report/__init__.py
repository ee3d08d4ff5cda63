"""What an analysis has to say, as plain data. `page` turns it into one self-contained web page."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.network import Network

UNTESTED = (
    "No posts were given, so nothing here was tested against what these agents really said. "
    "The result is what the graph implies under the assumptions."
)
DOUBT = "What follows is only the fit's best guess, and may be noise. Do not act on it."


@dataclass(frozen=True)
class Table:
    """A table that can be sorted and searched."""

    title: str
    frame: "pd.DataFrame"
    note: str = ""


@dataclass(frozen=True)
class Bars:
    """A bar for each of a few rows, in a panel for each column. `x_low` and `x_high` give `x` an interval."""

    title: str
    frame: "pd.DataFrame"
    note: str = ""


@dataclass(frozen=True)
class Lines:
    """A line for each of a few columns, against the numeric index, whose name labels the x axis."""

    title: str
    frame: "pd.DataFrame"
    y_label: str
    note: str = ""


@dataclass(frozen=True)
class Explorer:
    """For an agent that the reader chooses, whom it moves and who moves it.

    `pairs` has the columns source, target, effect and log_effect. `agents` are the ones on offer.
    """

    title: str
    agents: Sequence[Any]
    pairs: "pd.DataFrame"
    note: str = ""


Section = Table | Bars | Lines | Explorer


@dataclass(frozen=True)
class Report:
    """Text is plain, never markup. In any table, a column `log_x` serves to show an `x` that underflows."""

    title: str
    finding: str
    """The answer in plain words."""
    table: "pd.DataFrame"
    """Every row, the most important first. Its index is `agent`, `source` and `target`, or anything else."""
    _: KW_ONLY
    result: Any = None
    """The result to plot, or a function that draws on the Matplotlib axes that it is given."""
    table_title: str = "All results"
    table_note: str = ""
    """What the columns mean."""
    columns: Sequence[str] | None = None
    """The columns to print, where the table is too wide for a terminal."""
    support: str = UNTESTED
    supported: bool | None = None
    """Whether data bear the finding out; None if none were used."""
    read: Sequence[str] = ()
    assumed: Sequence[str] = ()
    network: "Network | None" = None
    sections: Callable[[], Sequence[Section]] = tuple
    """Makes the page's charts and further tables. It is called only when a page is written."""

    @property
    def cautious_finding(self) -> str:
        return self.finding if self.supported in (None, True) else f"{DOUBT} {self.finding}"

    def shown(self, rows: int) -> "pd.DataFrame":
        """The table as printed."""
        head = self.table.head(rows)
        if self.columns is None:
            return head
        return head[[x for name in self.columns for x in (name, f"log_{name}") if x in head]]

    def paragraphs(self) -> list[str]:
        """The text as printed. Where data were used, their verdict comes first."""
        verdict = [] if self.support == UNTESTED else [self.support]
        assumptions = [f"Assumed: {'; '.join(self.assumed)}."] if self.assumed else []
        if self.supported is None:
            return [self.finding, *verdict, *assumptions]
        return [*verdict, self.cautious_finding, *assumptions]
