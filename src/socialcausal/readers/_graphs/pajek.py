"""Pajek files. NetworkX's reader takes the *Edges that follow *Arcs as directed, and misreads the lists."""

import re

from socialcausal.errors import InputError, option
from socialcausal.network.graphs import AttributedGraph
from socialcausal.readers._files.log import listed, quoted
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs.attributed import SourceGraph
from socialcausal.readers._graphs.matrices import numbered

TOKEN = re.compile(r'"([^"]*)"|(\S+)')
# In a project file, these follow the network, and list something else for each vertex.
OTHER_PARTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


def from_pajek(file: SourceFile) -> SourceGraph:
    log, section, matrix_row, elsewhere, relation = file.log, "", 0, False, dict[str, str]()
    log.format = "Pajek"
    nodes, edges = graph = AttributedGraph({}, [])
    for number, line in enumerate(file.text.decode().split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("%"):
            continue
        first, *rest = (inside or bare for inside, bare in TOKEN.findall(line))
        try:
            if first.startswith("*"):
                section, matrix_row = first.lower(), 0
                relation = {"relation": rest[-1].lstrip(":")} if rest and rest[0].startswith(":") else {}
                elsewhere = section in OTHER_PARTS or (elsewhere and section != "*network")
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
    return SourceGraph(graph, log, ("label",))
