"""Graphs that list their nodes: their labels and weights, and igraph, GML and node-link JSON."""

import html
import re
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from socialcausal._base.labels import label_array
from socialcausal._base.types import Label
from socialcausal.errors import InputError, option
from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files.log import ReadLog, as_given, listed, quoted
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs.edges import EdgeOptions, SourceEdges, note_weights
from socialcausal.readers._tables.cells import number_in, text_of, tidy
from socialcausal.readers._tables.sources import json_values
from socialcausal.readers._tables.table import HEAD_ROWS, chosen_values

NOT_WEIGHTS = {"id", "source", "target", "from", "to", "key", "directed"}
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
        log, (nodes, edges) = self.log, self.graph
        for name, wanted in (log.options.where or {}).items():
            chosen = chosen_values([x[3].get(name) for x in edges], name, wanted, log, "where")
            log.count("edges not selected", chosen.count(False))
            edges = list(compress(edges, chosen))
        if loose := [x for x in edges if x[0] not in nodes or x[1] not in nodes]:
            place = f"the edge ({listed(loose[0][:2])})"
            log.reject("an end is not among the nodes", place=place, count=len(loose))
            edges = [x for x in edges if x[0] in nodes and x[1] in nodes]
        graph = AttributedGraph(nodes, edges)
        found = SourceEdges(log, label_array(self._labels(asked.label)), *graph.ends(), implied=self.implied)
        found.undirected, found.attributes = np.array([x[2] for x in edges], bool), graph.node_attributes()
        if asked.weight == "count" and not any("count" in x[3] for x in edges):
            return replace(found, weights=np.ones(len(edges)))
        try:
            name, found.weights = graph.weights(asked.weight, _written_number)
        except InputError as error:
            raise log.error(error.message) from None
        if name is not None:
            note_weights(log, f"the edges' attribute {name!r}")
        elif asked.weight is None:
            numeric = {k for x in edges[:HEAD_ROWS] for k, v in x[3].items() if (_written_number(v) or 0) > 0}
            note_weights(log, others=listed(sorted(map(str, numeric - NOT_WEIGHTS)), 3))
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
                    option("label", name), f" would call the agents {listed(labels[:2])} and so on."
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
        return [{name: x for name, x in item.attributes().items() if x is not None} for item in items]

    undirected = not source.is_directed()
    edges = [(u, v, undirected, x) for (u, v), x in zip(source.get_edgelist(), each(source.es), strict=True)]
    return SourceGraph(AttributedGraph(dict(enumerate(each(source.vs))), edges), log, ("name",), False)


def from_gml(file: SourceFile) -> SourceGraph:
    """NetworkX's reader takes 5e-05 for 5, and refuses repeated edges and keys such as _pos."""
    file.log.format, text = "GML", file.text.decode()
    stack: list[Attributes] = [{}]
    with file.reading("GML file"):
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
                raise ValueError(f"{quoted(text[item.start() :][:30])} is out of place")
        if len(stack) > 1 or len(stack[0]["graph"]) > 1:
            raise ValueError("it is cut short, or has several graphs")
        edges = (graph := stack[0]["graph"][0]).get("edge", [])
        # GML is undirected by default, but then no one would list an edge both ways.
        pairs = {(x["source"], x["target"]) for x in edges if "directed" not in graph}
        is_unclear = "multigraph" not in graph and any(u != v and (v, u) in pairs for u, v in pairs)
        found = _listed_graph(graph.get("node", []), edges, graph.get("directed", is_unclear), file.log)
    return replace(found, implied="both") if is_unclear else found


def from_node_link(file: SourceFile) -> SourceGraph | None:
    """As NetworkX, D3, Sigma and Cytoscape write it. Other JSON is a table."""
    whole = json_values(file)[0] if re.match(rb'(?s)\s*\{.*"nodes"\s*:\s*\[', file.text) else {}
    with file.reading("node-link graph"):
        parts = whole.get("elements", whole)
        if "nodes" not in parts or not (links := parts.get("edges", parts.get("links"))):
            return None
        nodes, edges = ([_unwrapped(x) for x in items] for items in (parts["nodes"], links))
        # D3's older files number the nodes by their places, and name them in an attribute.
        has_ids = all("id" in x or "key" in x for x in nodes)
        nodes = [{"id": x.get("key", i)} | x for i, x in enumerate(nodes)]
        edges = [{"source": x.get("from"), "target": x.get("to")} | x for x in edges]
        found = _listed_graph(nodes, edges, whole.get("directed", True), file.log)
    return replace(found, names=()) if has_ids else found


def _unwrapped(item: Attributes) -> Attributes:
    inner = item.get("attributes", item.get("data"))
    return item | inner if isinstance(inner, dict) else item


def _listed_graph(nodes: list[Any], edges: list[Any], directed: Any, log: ReadLog) -> SourceGraph:
    by_id: dict[Label, Attributes] = {text_of(x.pop("id")): x for x in nodes}
    if len(by_id) < len(nodes):
        raise log.error("two nodes have the same id")
    is_undirected = (x.get("directed", directed) in ("0", False) for x in edges)
    listing = [(text_of(x["source"]), text_of(x["target"]), next(is_undirected), x) for x in edges]
    return SourceGraph(AttributedGraph(by_id, list(listing)), log, ("label", "name"))
