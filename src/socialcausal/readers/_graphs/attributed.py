"""Graphs that list their nodes: how they are labelled, and igraph and GML."""

import re
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.labels import label_array
from socialcausal._base.types import Label
from socialcausal.errors import InputError
from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files.log import ReadLog, as_given
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs.edges import SourceEdges, note_weights
from socialcausal.readers._tables.cells import number_in, tidy


class SourceGraph(NamedTuple):
    """`names` are the node attributes that serve as labels by default, where the ids mean nothing."""

    graph: AttributedGraph
    log: ReadLog
    names: tuple[str, ...] = ()
    from_file: bool = True

    def edges(self, weight: Label, label: str | None) -> SourceEdges:
        try:
            u, v = self.graph.ends()
            name, weights = self.graph.weights(weight, _written_number)
        except InputError as error:
            raise self.log.error(error.message) from None
        agents = label_array(self._labels(label))
        if weights is not None:
            note_weights(f"the edges' attribute {name!r}", self.log)
        undirected = np.array([x[2] for x in self.graph.edges], bool)
        return SourceEdges(
            self.log, agents, u, v, weights, undirected, attributes=self.graph.node_attributes()
        )

    def _labels(self, label: str | None) -> list[Label]:
        nodes = self.graph.nodes
        spelled = (lambda x: tidy(str(x))) if self.from_file else (lambda x: x)
        for name in self.names if label is None else () if label == "id" else (label,):
            labels = [spelled(node[name]) for node in nodes.values() if name in node]
            if len(set(labels)) == len(nodes):
                return labels
            if label is not None:
                problem = " needs a distinct value of that attribute on every node"
                raise self.log.error(as_given("label", label), problem)
            if labels:
                self.log.note(f"Some nodes lack a {name} or share one, so agents are labelled by their ids.")
        ids = list(map(spelled, nodes))
        return ids if len(set(ids)) == len(ids) else list(map(str, nodes))


def _written_number(weight: object) -> float | None:
    return weight if isinstance(weight, int | float) else number_in(str(weight), ".")


def from_igraph(source: Any) -> SourceGraph:
    def each(items: Any) -> list[Attributes]:
        columns = {name: items[name] for name in items.attribute_names()}
        return [{name: x[i] for name, x in columns.items() if x[i] is not None} for i in range(len(items))]

    undirected = not source.is_directed()
    edges = [(u, v, undirected, x) for (u, v), x in zip(source.get_edgelist(), each(source.es), strict=True)]
    graph = AttributedGraph(dict(enumerate(each(source.vs))), edges)
    return SourceGraph(graph, ReadLog("the graph", "igraph"), ("name",), from_file=False)


def from_gml(file: SourceFile) -> SourceGraph:
    import networkx

    file.log.format = "GML"
    # NetworkX refuses a repeated edge unless the file declares a multigraph, which few do.
    text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", file.text.decode(), count=1)
    with file.failures("GML file", Exception):
        graph = AttributedGraph.from_networkx(networkx.parse_gml(text, label=None))
    return SourceGraph(graph, file.log, ("label", "name"))
