"""Graphs whose nodes and edges have attributes, as NetworkX and the graph formats have them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from socialcausal._base.types import Floats, Integers, Label, Labels
from socialcausal.errors import InputError, option

if TYPE_CHECKING:
    import networkx as nx

Attributes = dict[Any, Any]
WEIGHT_NAMES = ("weight", "Weight")


class AttributedGraph(NamedTuple):
    """Nodes by id, and edges as (source, target, undirected, attributes)."""

    nodes: dict[Label, Attributes]
    edges: list[tuple[Label, Label, bool, Attributes]]

    @classmethod
    def from_networkx(cls, graph: "nx.Graph") -> "AttributedGraph":
        undirected = not graph.is_directed()
        edges = [(u, v, undirected, attributes) for u, v, attributes in graph.edges(data=True)]
        return cls(dict(graph.nodes(data=True)), edges)

    def ends(self) -> tuple[Integers, Integers]:
        """The positions among the nodes of each edge's source and target."""
        places: dict[object, int] = {node: i for i, node in enumerate(self.nodes)}
        u, v = (np.array([places[edge[end]] for edge in self.edges], np.int32) for end in (0, 1))
        return u, v

    def node_attributes(self) -> dict[str, Labels]:
        """Each attribute as text, in the order of the nodes. Nested ones, such as drawings, are left out."""
        columns: dict[str, Any] = {}
        for place, node in enumerate(self.nodes.values()):
            for name, value in node.items():
                if not isinstance(value, dict):
                    if str(name) not in columns:
                        columns[str(name)] = np.full(len(self.nodes), None)
                    columns[str(name)][place] = attribute_text(value)
        return columns

    def weights(self, name: Label, number: Callable[[Any], Any] = float) -> tuple[Label, Floats | None]:
        """The attribute of the weights, and their values. None finds it, and False ignores any.

        As in NetworkX, an edge without the attribute weighs 1. `number` reads a weight, and may give
        None for one that it cannot.
        """
        for found in () if name is False else WEIGHT_NAMES if name is None else (name,):
            if any(found in edge[3] for edge in self.edges):
                return found, np.array([_checked(number, edge[3].get(found, 1)) for edge in self.edges])
            if name is not None:
                raise InputError("no edge has the attribute ", option("weight", name))
        return None, None


def attribute_text(value: object) -> str | None:
    """None if it is missing. A whole number has no ".0", which pandas and igraph add."""
    if isinstance(value, float | np.floating):
        value = None if np.isnan(value) else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None


def _checked(number: Callable[[Any], Any], weight: object) -> float:
    try:
        return float(number(weight))
    except (TypeError, ValueError):
        raise InputError(f"the weight {str(weight)!r:.80} is not a number") from None
