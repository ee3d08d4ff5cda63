"""The agents' attributes: as columns of a result's table, and as groups."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from socialcausal._base.lazy import pd
from socialcausal._base.types import Integers, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import Argument, InputError
from socialcausal.network.network import Network, attribute_columns

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel

FEW_GROUPS = 10  # as many as colours tell apart
MAX_GROUPS = 1000  # the table has the square of this, and each group costs a solve
ADD_ATTRIBUTES = Argument("net.with_attributes(table)", "users", "FILE")


class Grouping(NamedTuple):
    """The sorted values of one attribute, and each agent's place among them, or −1 where it has none."""

    attribute: str
    names: Labels
    codes: Integers

    @classmethod
    def of(cls, net: Network, attribute: str) -> "Grouping":
        known = attribute_columns(net)
        if not known:
            raise InputError("the agents have no attributes to group them by; add some with ", ADD_ATTRIBUTES)
        if not isinstance(attribute, str) or attribute not in known:
            raise InputError(
                f"the agents have no attribute {attribute!r}; they have {some_labels(known, 10)}"
            )
        codes, names = pd.factorize(known[attribute], sort=True)
        if not len(names):
            raise InputError(f"no agent has a value of {attribute!r}")
        if len(names) > MAX_GROUPS:
            raise InputError(
                f"{attribute!r} has {len(names):,} different values, and at most {MAX_GROUPS:,} groups can "
                "be compared; merge some, or choose another attribute"
            )
        return cls(attribute, names, codes)

    @property
    def sizes(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def given_graph(model: "NetworkModel") -> Network:
    """Where the attributes and followers of the model's agents are: a fit's own network keeps neither."""
    graph, net = model.graph, model.network
    return graph if graph is net or np.array_equal(graph.agents, net.agents) else net


def plain_groupings(net: Network) -> list[Grouping]:
    """The attributes that have a few shared values, as a party has and a name has not."""
    counts = {name: pd.Series(x, dtype=object).value_counts() for name, x in attribute_columns(net).items()}
    return [Grouping.of(net, name) for name, x in counts.items() if 1 < len(x) <= FEW_GROUPS and x.max() > 1]


def with_agent_attributes(frame: "pd.DataFrame", net: Network) -> "pd.DataFrame":
    """A table indexed by agent, with a last column for each attribute."""
    if known := attribute_columns(net):
        rows = net.positions(frame.index.to_numpy())
        for name, values in known.items():
            frame[_unused(name, frame)] = pd.Series(values[rows], frame.index, object)
    return frame


def with_pair_groups(frame: "pd.DataFrame", net: Network) -> "pd.DataFrame":
    """A table indexed by source and target, with the groups of both. Other attributes would swamp it."""
    for attribute, names, codes in plain_groupings(net):
        for ends, rows in zip(frame.index.levels, frame.index.codes, strict=True):
            theirs = codes[net.positions(ends.to_numpy())].astype(np.int8)[rows]
            frame[f"{ends.name}_{attribute}"] = pd.Categorical.from_codes(theirs, names)
    return frame


def _unused(name: str, frame: "pd.DataFrame") -> str:
    """An attribute such as "rank" must not pass for the result's column, or for that column's log."""
    while name.removeprefix("log_") in frame.columns or name == frame.index.name:
        name = f"agent_{name}"
    return name
