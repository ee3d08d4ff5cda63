"""The sections that show how a change is spread over the agents."""

import numpy as np

from socialcausal._base.wording import counted
from socialcausal.output.grouping import Colouring
from socialcausal.output.moves import Moves
from socialcausal.output.report import Bars, Listing, Section


def spread(moves: Moves, groups: Colouring | None) -> list[Section]:
    if not moves.change.any():
        return []
    counts, still = moves.counts(), np.count_nonzero(moves.change == 0)
    note = f"The number of agents whose {moves.noun} moves by each amount. {moves.sides_text()}"
    note += f" It stays as it was for {counted(still)}." * bool(still)
    sections: list[Section] = [Bars("How far agents move", counts.loc[:, counts.any()], note)]
    if groups is not None:
        table = moves.by_group(groups)
        note = f"The mean change of {moves.noun} in each group of {groups.attribute!r}."
        sections += [Bars("How far each group moves", table[["change"]], note), Listing("The groups", table)]
    return sections
