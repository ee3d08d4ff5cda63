"""GraphML and GEXF. NetworkX's readers expand entities, and refuse mixed graphs and graph-tool's numbers."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from xml.etree.ElementTree import Element, XMLParser, iterparse

from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files import Source
from socialcausal.readers._graphs.edges import SourceEdges
from socialcausal.readers._graphs.formats import graph_edges
from socialcausal.readers._log import ReadLog, quoted

XML_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
IS_UNDIRECTED = dict.fromkeys(("undirected", "mutual", "false", "0"), True)
IS_UNDIRECTED |= dict.fromkeys(("directed", "true", "1"), False)
# With any of these, a value in GEXF holds for a time only.
SPELL = {"start", "end", "startopen", "endopen", "timestamp"}
# XML allows none of these, but programs copy them from users' names.
CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))


def from_xml(file: Source) -> SourceEdges:
    log, events = file.log, _events(file)
    if (root := next(events)[1]).tag not in XML_FORMATS:
        raise log.error(f"this is {quoted(root.tag)}, not GraphML or GEXF")
    log.format = XML_FORMATS[root.tag]
    nodes, edges = graph = AttributedGraph({}, [])
    keys = {"node": _Keys(), "edge": _Keys()}
    directions = [""]  # the default of each graph that is open, as a node may hold one
    for event, element in events:
        tag = element.tag
        if event == "start":
            if tag == "graph":
                directions.append(element.get("edgedefault") or element.get("defaultedgetype") or "")
            elif tag == "node":
                nodes[element.get("id", "")] = {}  # before the nodes inside it
        elif tag == "edge":
            stated = (element.get("directed") or element.get("type") or "").lower()
            is_undirected = IS_UNDIRECTED.get(stated, IS_UNDIRECTED.get(directions[-1], False))
            ends = element.get("source", ""), element.get("target", "")
            edges.append((*ends, is_undirected, keys[tag].take(element, log)))
        elif tag == "node":
            node = keys[tag].take(element, log)
            nodes[node.pop("id", "")] = node
        elif tag in ("key", "attributes"):
            for kind in keys:
                if element.get("for", element.get("class", "all")) in (kind, "all"):
                    keys[kind].declare(element)
        elif tag == "graph":
            directions.pop()
        elif tag == "hyperedge":
            raise log.error("hyperedges have no direction; replace each with edges")
    if (graphs := root.findall("graph"))[1:]:
        raise log.error("it has a second graph; keep one in the file")
    # igraph, yEd and graph-tool number their nodes, and keep the names in an attribute.
    names = ("name", "label") if all(re.fullmatch(r"n\d+(::n\d+)*", str(node)) for node in nodes) else ()
    # GEXF's schema makes graphs undirected by default, which not every writer knows.
    is_unstated = root.tag == "gexf" and not any(x.get("defaultedgetype") for x in graphs)
    return replace(graph_edges(graph, file, names), implied="both" if is_unstated else None)


def _events(file: Source) -> Iterator[tuple[str, Element]]:
    """The start and the end of each element, whose tag loses its namespace."""
    # A declaration names the encoding, and the parser follows it.
    is_declared = re.match(rb"<\?xml[^>]*encoding", file.data) and not file.log.options.encoding
    data = (file.data if is_declared else file.text.lstrip()).translate(None, CONTROLS)
    if b"<!ENTITY" in data:
        raise file.log.error("it declares an XML entity, and entities are never expanded")
    parser = XMLParser(encoding=None if is_declared else "utf-8")
    with file.reading("XML"):
        for event, element in iterparse(io.BytesIO(data), ("start", "end"), parser):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
            yield event, element


class _Keys:
    """The attributes that a file declares for its nodes, or for its edges."""

    def __init__(self) -> None:
        self.names: dict[str | None, str] = {}
        self.defaults: Attributes = {}

    def declare(self, element: Element) -> None:
        for key in [element] if element.tag == "key" else element:
            name = key.get("attr.name") or key.get("title") or key.get("id", "")
            # In GEXF an edge has a weight of its own, and a declared one stands for it.
            name = "weight" if key.tag == "attribute" and "weight" in (key.get("id"), name.lower()) else name
            self.names[key.get("id")] = name
            if (default := key.findtext("default")) is not None:
                self.defaults[name] = default

    def take(self, element: Element, log: ReadLog) -> Attributes:
        """The attributes of a node or an edge, which is then emptied to save memory."""
        found = self.defaults | element.attrib
        for data in element.findall("data"):
            if not len(data):
                found[self.names.get(key := data.get("key"), key)] = data.text or ""
            elif (label := data.findtext(".//NodeLabel")) is not None:  # yEd's, in the node's drawing
                found.setdefault("label", label)
        for value in chain(*element.findall("attvalues")):
            name = self.names.get(key := value.get("for", value.get("id")), key)
            if element.tag == "edge" and SPELL & value.attrib.keys():
                log.note(f"An edge's values of {quoted(name)} over time add up.")
                past = found[name] if isinstance(found.get(name), list) else []
                found[name] = [*past, value.get("value")]
            else:
                found[name] = value.get("value")
        element.clear()
        return found
