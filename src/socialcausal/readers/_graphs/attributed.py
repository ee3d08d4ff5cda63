"""Graphs that list their nodes: what they share, and NetworkX, igraph and GML."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from socialcausal._base.labels import label_array
from socialcausal.readers._files.log import Log, quoted
from socialcausal.readers._files.opening import File
from socialcausal.readers._graphs.edges import Edges
from socialcausal.readers._tables.cells import number_in, tidy

Attributes = dict[str, Any]


@dataclass
class Graph:
    """Nodes by id, and edges as (source, target, undirected, attributes)."""

    log: Log
    nodes: dict[Any, Attributes] = field(default_factory=dict)
    links: list[tuple[Any, Any, bool, Attributes]] = field(default_factory=list)
    names: tuple[str, ...] = ()
    """The node attributes that serve as labels by default, where the ids mean nothing."""
    from_file: bool = True

    def edges(self, weight: Any, label: str | None) -> Edges:
        places = {node: i for i, node in enumerate(self.nodes)}
        try:
            u, v = (np.array([places[link[end]] for link in self.links], np.int32) for end in (0, 1))
        except KeyError as error:
            raise self.log.error(
                f"an edge ends at {quoted(error.args[0])}, which is not among the nodes"
            ) from None
        undirected = np.array([link[2] for link in self.links], bool)
        return Edges(self.log, label_array(self._labels(label)), u, v, self._weights(weight), undirected)

    def _labels(self, label: str | None) -> list[Any]:
        spelled = (lambda x: tidy(str(x))) if self.from_file else (lambda x: x)
        for name in self.names if label is None else () if label == "id" else (label,):
            labels = [spelled(node[name]) for node in self.nodes.values() if name in node]
            if len(set(labels)) == len(self.nodes):
                return labels
            if label is not None:
                raise self.log.error(
                    f"label={label!r} needs a distinct value of that attribute on every node"
                )
            if labels:
                self.log.note(f"Some nodes lack a {name} or share one, so agents are labelled by their ids.")
        ids = list(map(spelled, self.nodes))
        return ids if len(set(ids)) == len(ids) else list(map(str, self.nodes))

    def _weights(self, weight: Any) -> Any:
        for name in () if weight is False else ("weight", "Weight") if weight is None else (weight,):
            if any(name in link[3] for link in self.links):
                given = [link[3].get(name, 1) for link in self.links]
                numbers = [x if isinstance(x, int | float) else number_in(str(x), ".") for x in given]
                if None in numbers:
                    raise self.log.error(f"the weight {quoted(given[numbers.index(None)])} is not a number")
                self.log.note(f"The weights are the edges' attribute {name!r}; weight=False ignores them.")
                return np.array(numbers, np.float64)
            if weight is not None:
                raise self.log.error(f"no edge has the attribute weight={weight!r}")
        return None


def from_networkx(source: Any, log: Log) -> Graph:
    undirected = not source.is_directed()
    links = [(u, v, undirected, data) for u, v, data in source.edges(data=True)]
    return Graph(log, dict(source.nodes(data=True)), links, from_file=False)


def from_igraph(source: Any, log: Log) -> Graph:
    def each(items: Any) -> list[Attributes]:
        columns = {name: items[name] for name in items.attribute_names()}
        return [{name: x[i] for name, x in columns.items() if x[i] is not None} for i in range(len(items))]

    undirected = not source.is_directed()
    links = [
        (u, v, undirected, data) for (u, v), data in zip(source.get_edgelist(), each(source.es), strict=True)
    ]
    return Graph(log, dict(enumerate(each(source.vs))), links, ("name",), from_file=False)


def from_gml(file: File) -> Graph:
    import networkx

    file.log.format = "GML"
    # NetworkX refuses a repeated edge unless the file declares a multigraph, which few do.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", file.text.decode(), count=1)
    with file.failures("GML file", Exception):
        graph = from_networkx(networkx.parse_gml(text, label=None), file.log)
    graph.names, graph.from_file = ("label", "name"), True
    return graph
