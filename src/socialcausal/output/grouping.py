"""The groups that a report or plot is coloured by."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from socialcausal._base.types import Integers, Labels
from socialcausal.model.attributes import FEW_GROUPS, Grouping, given_graph, plain_groupings
from socialcausal.network.network import Network

# Okabe and Ito's, which colour-blind readers tell apart, and three more. None is that of a gain or a loss.
PALETTE = [
    "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#8c564b", "#bcbd22", "#004d4d", "#f0e442",
    "#880044",
]  # fmt: skip
NO_GROUP, UNGROUPED = "#a3acb8", "#2467b3"  # for an agent outside the groups, and where there are none


class Colouring(NamedTuple):
    """The largest groups, and then one for everyone else if there is anyone."""

    attribute: str
    names: list[str]
    colours: list[str]
    network: Network
    codes: Integers

    def of(self, agents: Labels) -> Integers:
        return self.codes[self.network.positions(agents)]

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table indexed by codes, with the groups' names in their place."""
        return table.set_axis(pd.Index([self.names[x] for x in table.index], name="group"))


def graph_of(result: Any) -> Network | None:
    """The network as it was given, with its attributes."""
    model = getattr(result, "model", None)
    return getattr(result, "network", None) if model is None else given_graph(model)


def colouring(result: object, by: str | None) -> Colouring | None:
    """By the attribute `by`, or else by the first that has a few shared values, if any has."""
    if (net := graph_of(result)) is None:
        return None
    if not (found := plain_groupings(net) if by is None else [Grouping.of(net, by)]):
        return None
    groups = found[0]
    shown = np.sort(np.argsort(-groups.sizes, kind="stable")[:FEW_GROUPS])
    places = np.full(len(groups.names) + 1, len(shown))
    places[shown] = np.arange(len(shown))
    codes, names = places[groups.codes], groups.names[shown].tolist()
    rest = ["(others)" if len(shown) < len(groups.names) else "(none)"] * bool((codes == len(shown)).any())
    return Colouring(
        groups.attribute, names + rest, PALETTE[: len(shown)] + [NO_GROUP] * len(rest), net, codes
    )
