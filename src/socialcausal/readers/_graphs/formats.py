"""Graphs that list their nodes: those of NetworkX and igraph, GML, node-link JSON and Pajek."""

import html
import re
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from socialcausal._base.labels import label_array
from socialcausal._base.types import Label
from socialcausal.errors import InputError, option
from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files import Source
from socialcausal.readers._graphs.edges import SourceEdges, note_weights
from socialcausal.readers._graphs.matrices import numbered
from socialcausal.readers._log import as_given, listed, quoted
from socialcausal.readers._tables.cells import number_in, text_of, tidy
from socialcausal.readers._tables.sources import json_values
from socialcausal.readers._tables.table import HEAD_ROWS, chosen_values

NOT_WEIGHTS = {"id", "source", "target", "from", "to", "key", "directed"}
GML = re.compile(rb'(\s*+(#[^\n]*+|(?!graph\s)\w++[ \t]++("[^"]*+"|[\d.]++))){0,20}+\s*+graph\s*+\[')
GML_ITEM = re.compile(r'#.*|(\])|([^\s"\[\]]+)\s*+(?:(\[)|"([^"]*)"|([^\s"\[\]]+))|\S')
METIS = re.compile(rb"(?:%.*\n)*+ *(\d{1,12}) +(\d{1,12})(?: +0*(1?))? *\n")
PAJEK = re.compile(rb"(\s*+%[^\n]*+)*+([^*\n]*+\n){0,20}+\s*+\*(vertices\s+\d|network\b)", re.I)
PAJEK_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
# In a Pajek project, these follow the network, and list something else for each vertex.
PAJEK_OTHER_PARTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


def graph_edges(graph: AttributedGraph, source: Source, names: tuple[str, ...] = ()) -> SourceEdges:
    """`names` are the node attributes that serve as labels by default, where the ids mean nothing."""
    log, (nodes, edges) = source.log, graph
    for name, wanted in (log.options.where or {}).items():
        chosen = chosen_values([x[3].get(name) for x in edges], name, wanted, log, "where")
        log.count("edges not selected", chosen.count(False))
        edges = list(compress(edges, chosen))
    if loose := [x for x in edges if x[0] not in nodes or x[1] not in nodes]:
        place = f"the edge ({listed(loose[0][:2])})"
        log.reject("an end is not among the nodes", place=place, count=len(loose))
        edges = [x for x in edges if x[0] in nodes and x[1] in nodes]
    graph, weight = AttributedGraph(nodes, edges), log.options.weight
    found = SourceEdges(log, label_array(_labels(nodes, source, names)), *graph.ends())
    found.undirected = np.array([x[2] for x in edges], bool)
    found.attributes = {name: x for name, x in graph.node_attributes().items() if (x != found.agents).any()}
    if weight == "count" and not any("count" in x[3] for x in edges):
        return found
    try:
        name, found.weights = graph.weights(weight, _written_number)
    except InputError as error:
        raise log.error(error.message) from None
    if name is not None:
        note_weights(log, f"the edges' attribute {name!r}")
    elif weight is None:
        numeric = {k for x in edges[:HEAD_ROWS] for k, v in x[3].items() if (_written_number(v) or 0) > 0}
        note_weights(log, others=listed(sorted(map(str, numeric - NOT_WEIGHTS)), 3))
    return found


def _labels(nodes: dict[Label, Attributes], source: Source, names: tuple[str, ...]) -> list[Label]:
    log, label = source.log, source.log.options.label
    spelled = (lambda x: tidy(str(x))) if source.is_file else (lambda x: x)
    ids = list(map(spelled, nodes))
    for name in dict.fromkeys([*names, "name", "label"]) if label is None else {label} - {"id"}:
        labels = [spelled(node[name]) for node in nodes.values() if name in node]
        if (is_whole := len(set(map(str, labels))) == len(nodes)) and name in (label, *names):
            return labels
        if label is not None:
            raise log.error(as_given("label", label), " needs a distinct value of it on every node")
        if is_whole and labels != ids:
            log.note(option("label", name), f" would call the agents {listed(labels[:2])} and so on.")
        elif labels and name in names:
            log.note(f"Some nodes lack a {name} or share one, so agents are labelled by their ids.")
    return ids if len(set(ids)) == len(ids) else list(map(str, nodes))


def _written_number(weight: Any) -> float | None:
    """A list holds a weight's values over time, which add up as repeated edges do."""
    if isinstance(weight, list):
        return sum(np.array(list(map(_written_number, weight)), float))
    return weight if isinstance(weight, int | float) else number_in(str(weight))


def from_library(source: Source) -> SourceEdges | None:
    """A graph of NetworkX's or of igraph's, if it is one."""
    if hasattr(type(graph := source.data), "is_multigraph"):
        source.log.format = "NetworkX"
        return graph_edges(AttributedGraph.from_networkx(graph), source)
    if not hasattr(type(graph), "get_edgelist"):
        return None
    source.log.format, undirected = "igraph", not graph.is_directed()
    nodes = {node.index: _present(node.attributes()) for node in graph.vs}
    edges = [(edge.source, edge.target, undirected, _present(edge.attributes())) for edge in graph.es]
    return graph_edges(AttributedGraph(nodes, edges), source, ("name",))


def _present(attributes: Attributes) -> Attributes:
    return {name: value for name, value in attributes.items() if value is not None}


def from_gml(file: Source) -> SourceEdges:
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
        listing = _listed_graph(graph.get("node", []), edges, graph.get("directed", is_unclear))
    return replace(graph_edges(listing, file, ("label", "name")), implied="both" if is_unclear else None)


def from_node_link(file: Source) -> SourceEdges | None:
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
        listing = _listed_graph(nodes, edges, whole.get("directed", True))
    return graph_edges(listing, file, () if has_ids else ("label", "name"))


def _unwrapped(item: Attributes) -> Attributes:
    inner = item.get("attributes", item.get("data"))
    return item | inner if isinstance(inner, dict) else item


def _listed_graph(nodes: list[Any], edges: list[Any], directed: Any) -> AttributedGraph:
    by_id: dict[Label, Attributes] = {text_of(x.pop("id")): x for x in nodes}
    if len(by_id) < len(nodes):
        raise ValueError("two nodes have the same id")
    is_undirected = (x.get("directed", directed) in ("0", False) for x in edges)
    listing = [(text_of(x["source"]), text_of(x["target"]), next(is_undirected), x) for x in edges]
    return AttributedGraph(by_id, list(listing))


def from_pajek(file: Source) -> SourceEdges:
    """NetworkX's reader takes the *Edges that follow *Arcs as directed, and misreads the lists."""
    log, section, matrix_row, elsewhere, relation = file.log, "", 0, False, dict[str, str]()
    log.format = "Pajek"
    nodes, edges = graph = AttributedGraph({}, [])
    for number, line in enumerate(file.text.decode().split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("%"):
            continue
        first, *rest = (inside or bare for inside, bare in PAJEK_TOKEN.findall(line))
        try:
            if first.startswith("*"):
                section, matrix_row = first.lower(), 0
                relation = {"relation": rest[-1].lstrip(":")} if rest and rest[0].startswith(":") else {}
                elsewhere = section in PAJEK_OTHER_PARTS or (elsewhere and section != "*network")
                if section == "*vertices" and not elsewhere:
                    if nodes:
                        raise log.error("a second network starts here; keep one", place=f"line {number:,}")
                    nodes |= {int(node): {} for node in numbered(int(rest[0]), 1, log)}
            elif elsewhere or not section:
                continue
            elif section == "*vertices":
                nodes[int(first)]["label"] = rest[0] if rest else first
            elif section == "*matrix":
                matrix_row += 1
                entries = zip(nodes, map(float, [first, *rest]), strict=True)
                edges += [(matrix_row, v, False, {"weight": x} | relation) for v, x in entries if x]
            elif section in ("*arcslist", "*edgeslist"):
                edges += [(int(first), int(v), section == "*edgeslist", relation) for v in rest]
            elif section in ("*arcs", "*edges"):
                # Drawing options, which begin with a letter, may stand in place of the weight.
                given = {"weight": float(rest[1])} if rest[1:] and not rest[1][0].isalpha() else {}
                edges.append((int(first), int(rest[0]), section == "*edges", given | relation))
            else:
                raise KeyError(section)
        except InputError:
            raise
        except (LookupError, ValueError):
            log.reject(f"{quoted(line.strip())} does not fit under {section}", place=f"line {number:,}")
    if len(kinds := {x[3].get("relation", ""): 0 for x in edges}) > 1 and not log.options.where:
        fix = option("where", {"relation": next(iter(kinds))})
        raise log.error(f"it has the relations {listed(kinds)}; pick one, or list several, as in ", fix)
    return graph_edges(graph, file, ("label",))


def refuse_metis(file: Source) -> None:
    """Below the numbers of nodes and edges, line i has the neighbours of node i. Two pass for an edge."""
    top = METIS.match(text := file.text)
    if top and text.count(b"\n", top.end()) == int(top[1]) and not file.log.options.columns:
        lines = enumerate(text[top.end() :].split(b"\n"), 1)
        pairs = {(b"%d" % u, v) for u, line in lines for v in line.split()[:: 2 if top[3] else 1]}
        if len(pairs) == 2 * int(top[2]) > 0 and all(u != v and (v, u) in pairs for u, v in pairs):
            cause = "this is a METIS file, which is not read; if it is an edge list after all, give "
            raise file.log.error(cause, option("columns"))
