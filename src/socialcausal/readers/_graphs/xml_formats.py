"""GraphML and GEXF, from expat's events. NetworkX's readers expand entities and refuse mixed graphs."""

import re
from xml.parsers import expat

from socialcausal.errors import InputError
from socialcausal.network.graphs import AttributedGraph, Attributes
from socialcausal.readers._files.log import ReadLog, quoted
from socialcausal.readers._files.opening import BYTES_PER_READ, SourceFile
from socialcausal.readers._graphs.attributed import SourceGraph

XML_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
IS_UNDIRECTED = dict.fromkeys(("undirected", "mutual", "false", "0"), True)
IS_UNDIRECTED |= dict.fromkeys(("directed", "true", "1"), False)
# XML allows none of these, but programs copy them from users' names.
CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))


def from_xml(file: SourceFile) -> SourceGraph:
    # A declaration names the encoding, and expat follows it.
    declared = re.match(rb"<\?xml[^>]*encoding", file.data) and not file.log.options.encoding
    data = (file.data if declared else file.text.lstrip()).translate(None, CONTROLS)
    builder = _XmlGraphBuilder(parser := expat.ParserCreate(None if declared else "utf-8"), file.log)
    with file.reading("XML"):
        for start in range(0, len(data), BYTES_PER_READ):
            parser.Parse(data[start : start + BYTES_PER_READ], start + BYTES_PER_READ >= len(data))
    # igraph, yEd and graph-tool number their nodes, and keep the names in an attribute.
    numbered = all(re.fullmatch(r"n\d+(::n\d+)*", str(node)) for node in builder.graph.nodes)
    names = ("name", "label") if numbered else ()
    return SourceGraph(builder.graph, file.log, names, implied=builder.implied)


class _XmlGraphBuilder:
    """Fills `graph` as the parser goes."""

    def __init__(self, parser: expat.XMLParserType, log: ReadLog) -> None:
        self.parser, self.log, self.graph = parser, log, AttributedGraph({}, [])
        parser.buffer_text, parser.EntityDeclHandler = True, self.refuse_entity
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        self.path: list[str] = []
        # The nodes and edges that are open, and each open graph's default kind of edge.
        self.owners: list[Attributes] = []
        self.edge_kinds: list[str] = []
        self.graphs = 0
        self.implied: str | None = None
        # For "node" and for "edge": attributes' names by id, and their defaults by name.
        self.keys: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self.defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
        self.kinds: list[str] = []
        self.name = ""
        self.text: list[str] = []

    def error(self, problem: str) -> InputError:
        return self.log.error(problem, place=f"line {self.parser.CurrentLineNumber:,}")

    def refuse_entity(self, name: str, *_: object) -> None:
        raise self.error(f"it declares the XML entity {quoted(name)}, and entities are never expanded")

    def start(self, tag: str, given: Attributes) -> None:
        tag = tag.rpartition(":")[2]
        parent = self.path[-1] if self.path else None
        self.path.append(tag)
        try:
            if parent is None:
                if tag not in XML_FORMATS:
                    raise self.error(f"this is {quoted(tag)}, not GraphML or GEXF")
                self.log.format = XML_FORMATS[tag]
            elif tag in ("node", "edge") and parent in ("graph", "nodes", "edges"):
                self.add(tag, given)
            elif tag in ("data", "attvalue") and self.owners:
                kind = parent if tag == "data" else self.path[-3]
                key = given.get("key") or given.get("for") or given["id"]
                self.name = self.keys.get(kind, {}).get(key) or key
                if tag == "data":
                    self.collect_text()
                elif kind == "edge" and given.keys() & {"start", "end", "startopen", "endopen", "timestamp"}:
                    past = self.owners[-1].get(self.name)
                    self.owners[-1][self.name] = [*(past if isinstance(past, list) else ()), given["value"]]
                    self.log.note(f"An edge's values of {quoted(self.name)} over time add up.")
                else:
                    self.owners[-1][self.name] = given["value"]
            elif tag in ("default", "NodeLabel"):
                self.collect_text()
            else:
                self.declare(tag, given)
        except KeyError as error:
            raise self.error(f"this <{tag}> has no {error.args[0]}") from None

    def declare(self, tag: str, given: Attributes) -> None:
        if tag == "graph":
            self.graphs += not self.edge_kinds
            if self.graphs > 1:
                raise self.error("a second graph starts here; keep one in the file")
            self.edge_kinds.append(stated := given.get("edgedefault") or given.get("defaultedgetype") or "")
            # GEXF's schema makes graphs undirected by default, which not every writer knows.
            self.implied = "both" if self.log.format == "GEXF" and not stated else self.implied
        elif tag == "hyperedge":
            raise self.error("hyperedges have no direction; replace each with edges")
        elif tag in ("key", "attributes"):
            kind = given.get("for") or given.get("class") or "all"
            self.kinds = [name for name in self.keys if kind in (name, "all")]
        if tag in ("key", "attribute"):
            self.name = given.get("attr.name") or given.get("title") or given["id"]
            self.name = "weight" if tag == "attribute" and given["id"] == "weight" else self.name
            for kind in self.kinds:
                self.keys[kind][given["id"]] = self.name

    def add(self, tag: str, given: Attributes) -> None:
        self.owners.append(attributes := self.defaults[tag] | given)
        if tag == "node":
            self.graph.nodes[attributes.pop("id")] = attributes
        else:
            stated = (given.get("directed") or given.get("type") or "").lower()
            undirected = IS_UNDIRECTED.get(stated, IS_UNDIRECTED.get("".join(self.edge_kinds[-1:]), False))
            self.graph.edges.append((given["source"], given["target"], undirected, attributes))

    def collect_text(self) -> None:
        self.text = []
        self.parser.CharacterDataHandler = self.text.append

    def end(self, _: str) -> None:
        tag = self.path.pop()
        if tag == "NodeLabel" and self.owners:  # yEd keeps the name in the node's drawing
            self.owners[-1].setdefault("label", "".join(self.text))
            self.parser.CharacterDataHandler = None
        elif tag in ("data", "default") and self.parser.CharacterDataHandler:
            self.parser.CharacterDataHandler = None
            owners = self.owners[-1:] if tag == "data" else [self.defaults[kind] for kind in self.kinds]
            for owner in owners:
                owner[self.name] = "".join(self.text)
        elif tag in ("node", "edge") and self.path[-1] in ("graph", "nodes", "edges"):
            self.owners.pop()
        elif tag == "graph":
            self.edge_kinds.pop()
