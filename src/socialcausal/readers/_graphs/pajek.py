"""Pajek files. NetworkX's reader takes the *Edges that follow *Arcs as directed, and misreads the lists."""

import re

from socialcausal.errors import InputError
from socialcausal.network.graphs import AttributedGraph
from socialcausal.readers._files.log import quoted
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs.attributed import SourceGraph
from socialcausal.readers._graphs.matrices import numbered

TOKEN = re.compile(r'"([^"]*)"|(\S+)')
# In a project file, these follow the network, and list something else for each vertex.
OTHER_PARTS = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")


def from_pajek(file: SourceFile) -> SourceGraph:
    log, section, matrix_row, elsewhere = file.log, "", 0, False
    log.format = "Pajek"
    nodes, edges = graph = AttributedGraph({}, [])
    for number, line in enumerate(file.text.decode().split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("%"):
            continue
        first, *rest = (inside or bare for inside, bare in TOKEN.findall(line))
        try:
            if first.startswith("*"):
                section, matrix_row = first.lower(), 0
                elsewhere = section in OTHER_PARTS or (elsewhere and section != "*network")
                if section == "*vertices" and not elsewhere:
                    if nodes:
                        problem = "a second network starts here; keep one in the file"
                        raise log.error(problem, place=f"line {number:,}")
                    nodes |= {int(node): {} for node in numbered(int(rest[0]), 1, log)}
            elif elsewhere:
                continue
            elif section == "*vertices":
                nodes[int(first)]["label"] = rest[0] if rest else first
            elif section == "*matrix":
                matrix_row += 1
                entries = zip(nodes, map(float, [first, *rest]), strict=True)
                edges += [(matrix_row, v, False, {"weight": x}) for v, x in entries if x]
            elif section in ("*arcslist", "*edgeslist"):
                edges += [(int(first), int(v), section == "*edgeslist", {}) for v in rest]
            elif section in ("*arcs", "*edges"):
                # Drawing options, which begin with a letter, may stand in place of the weight.
                given = {"weight": float(rest[1])} if rest[1:] and not rest[1][0].isalpha() else {}
                edges.append((int(first), int(rest[0]), section == "*edges", given))
            else:
                raise KeyError(section)
        except InputError:
            raise
        except (LookupError, ValueError):
            problem = f"{quoted(line.strip())} does not fit under {section}"
            raise log.error(problem, place=f"line {number:,}") from None
    return SourceGraph(graph, log, ("label",))
