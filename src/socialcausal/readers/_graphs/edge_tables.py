"""Edge lists: their rows, weights and undirected edges."""

import re
from typing import Any

import numpy as np

from socialcausal._base.types import Flags, Floats
from socialcausal.readers._graphs.edge_columns import end_columns, headed_direction, refuse_stray_rows
from socialcausal.readers._graphs.edge_labels import refuse_notation, settle_lookalikes, without_gaps
from socialcausal.readers._graphs.edges import Edges, bad_weight
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import number_in
from socialcausal.readers._tables.table import Table

# KONECT's first line, and SNAP's.
KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
SNAP_UNDIRECTED = re.compile(r"# *Undirected graph", re.I)
WEIGHTED_IN_KONECT = ("posweighted", "multiposweighted", "positive")
INCOMPLETE = "rows without both ends"


def table_edges(table: Table, columns: Any, weight: Any, alike: str | None) -> Edges:
    ends = end_columns(table, columns)
    cells = table.labels(ends)
    refuse_notation(table, ends)
    refuse_stray_rows(table, ends, cells)
    cells = settle_lookalikes(without_gaps(cells), alike, table.log)
    konect = KONECT.match(table.comments[0]) if table.comments else None
    if konect and konect[1] == "bip":
        raise table.log.error("this graph is bipartite, and its two columns number different things")
    if weight is None and konect and konect[2] in WEIGHTED_IN_KONECT and table.width > 2:
        weight = 2
    found = Edges(table.log, cells.distinct, cells.codes[:, 0], cells.codes[:, 1])
    found.weights, found.headed = _weights(table, ends, weight), headed_direction(table, ends)
    declared = (konect and konect[1] == "sym") or any(map(SNAP_UNDIRECTED.match, table.comments))
    found.undirected = bool(declared) or _undirected_rows(table, ends)

    if found.weights is not None:
        bad = ~((found.weights >= 0) & (found.weights < np.inf)) & (found.u >= 0) & (found.v >= 0)
        if bad.any():
            raise table.error(int(bad.argmax()), f"the edge {bad_weight(found.weights[bad][0])}")
    if cells.codes.min() < 0:
        whole = (found.u >= 0) & (found.v >= 0)
        table.drop(~whole, INCOMPLETE)
        found.keep_edges(whole)
        found.keep_agents(np.flatnonzero(np.bincount(np.r_[found.u, found.v])))
    if found.agents.dtype != object:  # integers come sorted, as from `Network.from_edges`
        found.keep_agents(np.argsort(found.agents))
    return found


def _weights(table: Table, ends: list[int], weight: Any) -> Floats | None:
    if weight is False:
        return None
    others = [j for j in table.used if j not in ends]
    if others and all(row[others[-1]].startswith(("{'", "{}")) for row in table.head):
        return _attribute(table, others[-1], weight)
    column = table.find(words.WEIGHT, "weight", ends) if weight is None else table.column(weight, "weight")
    if column is None:
        if numeric := [j for j in others if table.is_numeric(j)]:
            table.log.note(
                f"The edges are unweighted; weight= would take weights from {table.title(numeric[0])}."
            )
        return None
    weights = table.numbers([column], "a weight")[:, 0]
    if weight is None and np.isnan(weights).all():
        table.log.note(f"The edges are unweighted, since {table.title(column)} is empty.")
        return None
    table.log.note(f"The weights are those in {table.title(column)}; weight=False ignores them.")
    return weights


def _attribute(table: Table, column: int, weight: Any) -> Floats | None:
    """Weights from the dictionaries that NetworkX writes. As there, an edge without one weighs 1."""
    cells, name = table.cells([column]), "weight" if weight is None else str(weight)
    entry = re.compile(rf"[{{ ]'{re.escape(name)}': (?:np\.\w+\(|')?([^,)}}']*)")
    found = [entry.search(str(text)) for text in cells.distinct]
    if not any(found):
        if weight is not None:
            raise table.log.error(f"no edge has the attribute weight={weight!r}")
        return None
    numbers = [number_in(match[1], ".") if match else 1.0 for match in found]
    if None in numbers:
        raise cells.error(numbers.index(None), "has a weight that is not a number")
    table.log.note(f"The weights are the edges' attribute {name!r}; weight=False ignores them.")
    return cells.spread(numbers, 1.0)[:, 0]


def _undirected_rows(table: Table, ends: list[int]) -> Flags | bool:
    """Gephi's Type column."""
    for column, role in enumerate(table.roles):
        if role == "type" and column not in ends:
            cells = table.cells([column])
            kinds = [words.plain(str(kind)) for kind in cells.distinct]
            if {"undirected", "directed"} & set(kinds):
                for code, kind in enumerate(kinds):
                    if kind not in ("undirected", "directed", "mutual"):
                        raise cells.error(code, "must be Directed or Undirected")
                return cells.spread([kind != "directed" for kind in kinds], False)[:, 0]
    return False
