"""Graphs that list their nodes: their labels and weights, and igraph, GML and node-link JSON."""

import html
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from socialcausal._base.labels import label_array
from socialcausal._base.types import Label
from socialcausal.errors import InputError, option
from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files.log import ReadLog, as_given, as_list, listed, quoted
from socialcausal.readers._files.opening import SourceFile, line_at
from socialcausal.readers._graphs.edges import EdgeOptions, SourceEdges, note_weights
from socialcausal.readers._tables.cells import number_in, text_of, tidy
from socialcausal.readers._tables.sources import json_values
from socialcausal.readers._tables.table import chosen_values

GML_ITEM = re.compile(r'#.*|(\])|([^\s"\[\]]+)\s*+(?:(\[)|"([^"]*)"|([^\s"\[\]]+))|\S')


@dataclass
class SourceGraph:
    graph: AttributedGraph
    log: ReadLog
    names: tuple[str, ...] = ()
    """The node attributes that serve as labels by default, where the ids mean nothing."""
    from_file: bool = True
    implied: str | None = None

    def edges(self, asked: EdgeOptions) -> SourceEdges:
        log, (nodes, edges), weight = self.log, self.graph, asked.weight
        for name, wanted in (log.options.where or {}).items():
            chosen = chosen_values([text_of(x[3].get(name)) for x in edges], name, wanted, log)
            log.count("edges not selected", chosen.count(False))
            edges = [edge for edge, is_chosen in zip(edges, chosen, strict=True) if is_chosen]
        if loose := [x for x in edges if x[0] not in nodes or x[1] not in nodes]:
            log.reject(
                "an end is not among the nodes", place=f"the edge ({listed(loose[0][:2])})", count=len(loose)
            )
            edges = [x for x in edges if x[0] in nodes and x[1] in nodes]
        graph, counts = (
            AttributedGraph(nodes, edges),
            weight == "count" and not any("count" in x[3] for x in edges),
        )
        try:
            name, weights = (None, np.ones(len(edges))) if counts else graph.weights(weight, _written_number)
        except InputError as error:
            raise log.error(error.message) from None
        if name is not None or weight is None:
            numeric = {k: 0 for x in edges[:50] for k, v in x[3].items() if _written_number(v) is not None}
            others = [k for k in numeric if k not in ("id", "source", "target", "key", "directed")]
            note_weights(log, f"the edges' attribute {name!r}" * (name is not None), listed(others, 3))
        found = SourceEdges(
            log, label_array(self._labels(asked.label)), *graph.ends(), weights, implied=self.implied
        )
        found.undirected, found.attributes = np.array([x[2] for x in edges], bool), graph.node_attributes()
        return found

    def _labels(self, label: str | None) -> list[Label]:
        nodes = self.graph.nodes
        spelled = (lambda x: tidy(str(x))) if self.from_file else (lambda x: x)
        ids = list(map(spelled, nodes))
        for name in dict.fromkeys([*self.names, "name", "label"]) if label is None else {label} - {"id"}:
            labels = [spelled(node[name]) for node in nodes.values() if name in node]
            if (is_whole := len(set(map(str, labels))) == len(nodes)) and name in (label, *self.names):
                return labels
            if label is not None:
                raise self.log.error(as_given("label", label), " needs a distinct value of it on every node")
            if is_whole and labels != ids:
                self.log.note(
                    "Agents have their ids; ", option("label", name), f" gives {listed(labels[:2])}."
                )
            elif labels and name in self.names:
                self.log.note(f"Some nodes lack a {name} or share one, so agents are labelled by their ids.")
        return ids if len(set(ids)) == len(ids) else list(map(str, nodes))


def _written_number(weight: Any) -> float | None:
    """A list holds a weight's values over time, which add up as repeated edges do."""
    if isinstance(weight, list):
        return sum(np.array(list(map(_written_number, weight)), float))
    return weight if isinstance(weight, int | float) else number_in(str(weight))


def from_igraph(source: Any, log: ReadLog) -> SourceGraph:
    def each(items: Any) -> list[Attributes]:
        columns = {name: items[name] for name in items.attribute_names()}
        return [{name: x[i] for name, x in columns.items() if x[i] is not None} for i in range(len(items))]

    undirected = not source.is_directed()
    edges = [(u, v, undirected, x) for (u, v), x in zip(source.get_edgelist(), each(source.es), strict=True)]
    return SourceGraph(AttributedGraph(dict(enumerate(each(source.vs))), edges), log, ("name",), False)


def from_gml(file: SourceFile) -> SourceGraph:
    """NetworkX's reader takes 5e-05 for 5, and refuses repeated edges and keys such as _pos."""
    file.log.format, text = "GML", file.text.decode()
    stack: list[Attributes] = [{}]
    for item in GML_ITEM.finditer(text):
        closes, key, opens, string, bare = item.groups()
        if opens:
            stack.append({})
            if key in ("graph", "node", "edge"):
                stack[-2].setdefault(key, []).append(stack[-1])
        elif key:
            stack[-1][key] = bare or html.unescape(string)
        elif closes and len(stack) > 1:
            stack.pop()
        elif item[0][0] != "#":
            place = line_at(file.text, len(text[: item.start()].encode()))
            raise file.log.error(
                f"this GML file cannot be read, as {quoted(item[0])} is out of place", place=place
            )
    with file.reading("GML file"):
        if len(stack) > 1 or len(graphs := stack[0]["graph"]) > 1:
            raise ValueError("it is cut short, or has several graphs")
        return _listed_graph(
            graphs[0].get("node"), graphs[0].get("edge"), graphs[0].get("directed", "0"), file.log
        )


def from_node_link(file: SourceFile) -> SourceGraph | None:
    """As NetworkX, D3, Sigma and Cytoscape write it. Other JSON is a table."""
    if not (
        b'"nodes"' in file.text
        and len(values := json_values(file)) == 1
        and isinstance(whole := values[0], dict)
    ):
        return None
    with file.reading("node-link graph"):
        parts = whole.get("elements", whole)
        if "nodes" not in parts or not (name := next((x for x in ("edges", "links") if x in parts), None)):
            return None
        nodes, edges = (
            [x | x.get("data", {}) | x.get("attributes", {}) for x in parts[k]] for k in ("nodes", name)
        )
        # D3's older files number the nodes by their places.
        nodes = [{"id": x.get("key", str(i))} | x for i, x in enumerate(nodes)]
        edges = [{"source": x.get("from"), "target": x.get("to")} | x for x in edges]
        found = _listed_graph(nodes, edges, whole.get("directed", True), file.log)
        found.names = found.names if all(x.isdecimal() for x in map(str, found.graph.nodes)) else ()
        return found


def _listed_graph(nodes: Any, edges: Any, directed: object, log: ReadLog) -> SourceGraph:
    graph = AttributedGraph({text_of(x.pop("id")): x for x in as_list(nodes)}, [])
    if len(graph.nodes) < len(as_list(nodes)):
        raise log.error("two nodes have the same id")
    for x in as_list(edges):
        undirected = x.get("directed", directed) in ("0", False)
        graph.edges.append((text_of(x["source"]), text_of(x["target"]), undirected, x))
    return SourceGraph(graph, log, ("label", "name"))
