"""How a change is spread over the agents: by size, by group, and across the line between two sides."""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal._base.wording import counted
from socialcausal.output.grouping import Colouring

if TYPE_CHECKING:
    from socialcausal.bots import Exposure
    from socialcausal.model.banning import Ban
    from socialcausal.model.base import NetworkModel
    from socialcausal.whatif import Intervention, Removal

MAX_AGENT_BARS = 30  # past this, a distribution says more than a bar for each agent
BANDS = 8  # of sizes, each a factor of about 3
ON_THE_LINE = 1e-9  # of the outcomes' range: one who is this near the line is on neither side


class Moves(NamedTuple):
    """For the agents who are free to move. `change` is after less before, so that a gain is positive."""

    agents: Labels
    before: Floats
    change: Floats
    noun: str
    line: float  # between the two sides
    margin: float

    @classmethod
    def of(cls, result: "Intervention | Removal") -> "Moves":
        free = ~result.pinned
        return cls._under(result.model, result.agents[free], result.before[free], 0.0 - result.effect[free])

    @classmethod
    def of_bans(cls, result: "Ban") -> "Moves":
        moves = cls._under(result.model, result.agents, result.before, result.after - result.before)
        is_real = np.abs(moves.change) > moves.margin  # a difference of two solves is never quite 0
        return moves._replace(change=moves.change * is_real)

    @classmethod
    def of_bots(cls, result: "Exposure") -> "Moves":
        """The line is halfway between the truth and the bots' 0."""
        losses = result.loss[result.regular]
        before = np.full(len(losses), result.bot_free[-1])
        return cls(
            result.agents[result.regular], before, 0.0 - losses, "belief", result.theta / 2, ON_THE_LINE
        )

    @classmethod
    def _under(cls, model: "NetworkModel", agents: Labels, before: Floats, change: Floats) -> "Moves":
        link = model.link
        line = float(link.neutral[0]) if link.linear else 0.5
        return cls(agents, before, change, link.noun, line, ON_THE_LINE * link.spread)

    def crossings(self) -> tuple[Flags, Flags]:
        """Who falls below the line, and who rises above it."""
        old, new = self.before - self.line, self.before + self.change - self.line
        return (old > self.margin) & (new < -self.margin), (old < -self.margin) & (new > self.margin)

    def sides_text(self) -> str:
        down, up = map(np.count_nonzero, self.crossings())
        everyone = counted(len(self.agents))
        if not down + up:
            return f"None of {everyone} changes side, across {self.line:.4g}."
        ways = f"{down:,} down and {up:,} up across" if down and up else "to below" if down else "to above"
        return f"Of {everyone}, {down + up:,} changed side, {ways} {self.line:.4g}."

    def bands(self) -> tuple[list[str], Integers]:
        """Names for ranges of sizes, from the largest down, and the range of each agent's move."""
        sizes = np.abs(self.change)
        power = np.floor(np.log10(max(sizes.max(initial=0), 1e-290)))
        edges = np.array([float(f"{x}e{power - i:.0f}") for i in range(BANDS) for x in (3, 1)])
        edges = edges[edges <= sizes.max(initial=0)][: BANDS - 1]
        names = [f"{x:g} or more" for x in edges[:1]]
        names += [f"{low:g} to {high:g}" for high, low in pairwise(edges)]
        places = np.searchsorted(-edges, -sizes)
        names += [f"under {edges[-1]:g}" if len(edges) else "all but 0"]
        return names[: places[sizes > 0].max(initial=0) + 1], places

    def counts(self, among: Flags | bool = True) -> pd.DataFrame:
        """How many agents fall, and how many rise, by each range of sizes."""
        names, places = self.bands()
        ways = {"fall": self.change < 0, "rise": self.change > 0}
        counts = {way: np.bincount(places[x & among], minlength=len(names)) for way, x in ways.items()}
        return pd.DataFrame(counts, pd.Index(names, name="size of the move"))

    def by_group(self, groups: Colouring) -> pd.DataFrame:
        crossed = np.logical_or(*self.crossings())
        each = pd.DataFrame(
            {"before": self.before, "after": self.before + self.change, "change": self.change}
        )
        grouped = each.assign(crossed=crossed).groupby(groups.of(self.agents))
        means = grouped[list(each)].mean()
        return groups.named(means.assign(agents=grouped.size(), changed_side=grouped["crossed"].sum()))
