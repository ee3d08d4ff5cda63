"""Edge lists: their ends, direction and weights, and the rows and labels that would make false agents."""

import re
from itertools import islice

import numpy as np

from socialcausal._base.types import Flags, Floats
from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files.log import ReadLog, give_either, listed, quoted
from socialcausal.readers._graphs.edges import SourceEdges, bad_weight, note_weights
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import MISSING, Cells, folded, number_in
from socialcausal.readers._tables.table import Column, Columns, SourceTable

# KONECT's first line, and SNAP's.
KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
SNAP_UNDIRECTED = re.compile(r"# *Undirected graph", re.I)
WEIGHTED_IN_KONECT = ("posweighted", "multiposweighted", "positive")
INCOMPLETE = "rows without both ends"

NOT_ENDS = words.WEIGHT | words.TIME | words.SCORE | words.TEXT | words.OTHER | {"id", "label"}
DATE = re.compile(r"\d+([-/.:])\d\d?\1\d+([ T].*)?")
# With fewer, names on one side and numbers on the other may be chance.
MIN_DISTINCT_ENDS = 3
GENERIC = re.compile(r"u,v|i,j|([a-z]{2,})[1a],\1[2b]")

# A row's two ends, joined by a NUL, where the file is written in some other notation.
NOTATIONS = {
    r"[(\[][^)\]]*\0[^(\[]*[)\]],?": "each pair is in brackets; remove them",
    r"[^\0]+:\0.*[^:]": "each row is a label, a colon and a list; give each edge a row of two cells",
}
RULER = re.compile(r":?-{3,}:?")


def table_edges(
    table: SourceTable, columns: Columns | None, weight: Column | None, alike: str | None
) -> SourceEdges:
    ends = _end_columns(table, columns)
    cells = table.labels(ends)
    _refuse_notation(table, ends)
    _refuse_stray_rows(table, ends, cells)
    cells = _settle_lookalikes(_without_gaps(cells), alike, table.log)
    konect = KONECT.match(table.comments[0]) if table.comments else None
    if konect and konect[1] == "bip":
        raise table.log.error("this graph is bipartite, and its two columns number different things")
    if weight is None and konect and konect[2] in WEIGHTED_IN_KONECT and table.width > 2:
        weight = 2
    found = SourceEdges(table.log, cells.distinct, cells.codes[:, 0], cells.codes[:, 1])
    found.weights, found.headed = _weights(table, ends, weight), _headed_direction(table, ends)
    declared = (konect and konect[1] == "sym") or any(map(SNAP_UNDIRECTED.match, table.comments))
    found.undirected = bool(declared) or _undirected_rows(table, ends)

    if found.weights is not None:
        bad = ~((found.weights >= 0) & (found.weights < np.inf)) & (found.u >= 0) & (found.v >= 0)
        if bad.any():
            raise table.error(int(bad.argmax()), "the edge ", bad_weight(found.weights[bad][0]))
    if cells.codes.min() < 0:
        whole = (found.u >= 0) & (found.v >= 0)
        table.drop(~whole, INCOMPLETE)
        found.keep_edges(whole)
        found.keep_agents(np.flatnonzero(np.bincount(np.r_[found.u, found.v])))
    if found.agents.dtype != object:  # integers come sorted, as from `Network.from_edges`
        found.keep_agents(np.argsort(found.agents))
    return found


def _weights(table: SourceTable, ends: list[int], weight: Column | None) -> Floats | None:
    if weight is False:
        return None
    others = [j for j in table.used if j not in ends]
    if others and all(row[others[-1]].startswith(("{'", "{}")) for row in table.head):
        return _attribute(table, others[-1], weight)
    column = table.find(words.WEIGHT, "weight", ends) if weight is None else table.column(weight, "weight")
    if column is None:
        if numeric := [j for j in others if table.is_numeric(j)]:
            hint = f" would take weights from {table.title(numeric[0])}."
            table.log.note("The edges are unweighted; ", option("weight"), hint)
        return None
    weights = table.numbers([column], "a weight")[:, 0]
    if weight is None and np.isnan(weights).all():
        table.log.note(f"The edges are unweighted, since {table.title(column)} is empty.")
        return None
    note_weights(f"those in {table.title(column)}", table.log)
    return weights


def _attribute(table: SourceTable, column: int, weight: Column | None) -> Floats | None:
    """Weights from the dictionaries that NetworkX writes. As there, an edge without one weighs 1."""
    cells, name = table.cells([column]), "weight" if weight is None else str(weight)
    entry = re.compile(rf"[{{ ]'{re.escape(name)}': (?:np\.\w+\(|')?([^,)}}']*)")
    found = [entry.search(str(text)) for text in cells.distinct]
    if not any(found):
        if weight is not None:
            raise table.log.error("no edge has the attribute ", option("weight", weight))
        return None
    numbers = [number_in(match[1], ".") if match else 1.0 for match in found]
    if None in numbers:
        raise cells.error(numbers.index(None), "has a weight that is not a number")
    note_weights(f"the edges' attribute {name!r}", table.log)
    return cells.spread(numbers, 1.0)[:, 0]


def _undirected_rows(table: SourceTable, ends: list[int]) -> Flags | bool:
    """Gephi's Type column."""
    for column in table.having({"type"}):
        if column not in ends:
            cells = table.cells([column])
            kinds = [words.plain(str(kind)) for kind in cells.distinct]
            if {"undirected", "directed"} & set(kinds):
                for code, kind in enumerate(kinds):
                    if kind not in ("undirected", "directed", "mutual"):
                        raise cells.error(code, "must be Directed or Undirected")
                return cells.spread([kind != "directed" for kind in kinds], False)[:, 0]
    return False


def _end_columns(table: SourceTable, columns: Columns | None) -> list[int]:
    if columns is not None:
        if len(ends := table.columns(columns, "columns")) != 2:
            raise InputError(argument("columns"), f" must name the two ends of an edge, not {columns!r}")
        return ends
    if len(table.used) < 2:
        cause = f"an edge needs two columns, but {listed(table.head[0])} is one"
        raise table.log.error(cause, "; give ", option("separator"))
    ends = _first_two(table) if table.names is None else _headed_ends(table)
    # A table about agents, given by mistake, has names on one side and numbers on the other.
    first, second = ({row[j] for row in table.head if row[j].lower() not in MISSING} for j in ends)
    kinds = [{words.is_value(cell) for cell in side} for side in (first, second)]
    if min(len(first), len(second)) >= MIN_DISTINCT_ENDS and kinds in ([{True}, {False}], [{False}, {True}]):
        cause = f"{table.titles(ends)} hold different things, names and numbers"
        raise table.log.error(cause, "; give the two ends of an edge with ", option("columns"))
    return ends


def _headed_ends(table: SourceTable) -> list[int]:
    pairs = [(words.FOLLOWER, words.FOLLOWEE), (words.SOURCE, words.TARGET)]
    for pair in [*pairs, (words.USER, words.FOLLOWER), (words.USER, words.FOLLOWEE)]:
        found = [table.having(side) for side in pair]
        if all(found):
            if len(ends := found[0] + found[1]) > 2:
                break
            return ends if pair == (words.SOURCE, words.TARGET) else sorted(ends)
    else:
        ends = [j for j in table.used if table.roles[j] not in NOT_ENDS]
        if len(table.used) == 2 and set(table.used).isdisjoint(table.having(NOT_ENDS - words.TIME - {"id"})):
            ends = table.used
    if len(ends) != 2:
        raise table.column_error("name the two ends of an edge with ", option("columns"))
    return ends


def _headed_direction(table: SourceTable, ends: list[int]) -> str | None:
    if table.names is None:
        return None
    first, second = ((table.roles[j] in words.FOLLOWER) - (table.roles[j] in words.FOLLOWEE) for j in ends)
    return None if first == second else "follows" if first > second else "influences"


def _first_two(table: SourceTable) -> list[int]:
    """The first two columns, unless one holds times, or a later one holds agents too."""
    first, second, *others = ({row[j] for row in table.head} - {""} for j in table.used)
    timed = any(cells and all(map(DATE.fullmatch, cells)) for cells in (first, second))
    if others and (timed or any(not words.is_value(label) for label in first & others[0])):
        cause = f"the ends in {listed(table.head[0])} are unclear"
        raise table.log.error(cause, "; give positions from 0 as ", option("columns"))
    return table.used[:2]


def _refuse_stray_rows(table: SourceTable, ends: list[int], cells: Cells) -> None:
    """Refuse a header that would pass for an edge."""
    if table.names:
        names = [table.names[j] for j in ends]
        if cells.distinct.dtype == object and (cells.joined is None or f"{names[1]}\0" in cells.joined):
            codes = [np.flatnonzero(cells.distinct == name) for name in names]
            if all(map(len, codes)) and (again := (cells.codes == np.concatenate(codes)).all(axis=1)).any():
                raise table.error(int(again.argmax()), "the header comes again; remove this row")
    elif table.may_have_header and _may_be_header([table.head[0][j] for j in ends], table, cells):
        raise table.error(0, f"{listed(table.head[0])} may be a header or an edge; ", give_either("header"))


def _may_be_header(first: list[str], table: SourceTable, cells: Cells) -> bool:
    """Whether the first row counts the nodes and edges, or holds words that never come again."""
    rows = len(cells.codes) - 1
    if any(map(words.is_value, table.head[0])):
        counts_edges = rows >= 10 and first[1] == str(rows)
        return counts_edges and first[0].isdecimal() and int(first[0]) >= len(cells.distinct) - 2
    if rows == 0 or any(row.count(x) for row in table.head[1:] for x in first):
        return False
    uses = np.bincount(cells.codes.ravel() + 1)[cells.codes + 1]
    lonely = (uses == 1).all(axis=1)
    # node1,node2 is a header unless the others are node3, node4 and so on.
    stem = GENERIC.fullmatch(",".join(map(words.plain, first)))
    generic = stem and not (stem[1] and words.plain(table.head[1][0]).startswith(stem[1]))
    return bool(lonely[0] and (generic or lonely.mean() < 0.25))


def _refuse_notation(table: SourceTable, ends: list[int]) -> None:
    """Refuse printed tuples, adjacency lists and the line under a drawn header."""
    pairs = [(row[ends[0]], row[ends[1]]) for row in table.head]
    for notation, problem in NOTATIONS.items():
        if all(re.fullmatch(notation, "\0".join(pair)) for pair in pairs):
            raise table.error(0, problem)
    if all(map(RULER.fullmatch, pairs[0])):
        raise table.error(0, "this row is only a ruled line; remove it")
    for side in (0, 1):
        own, others = ({pair[j] for pair in pairs} for j in (side, 1 - side))
        lists = {x for x in own - others if len(set(re.split(r" *[,;|] *", x.strip("[]"))) & others) > 1}
        if lists:
            row = next(i for i, pair in enumerate(pairs) if pair[side] in lists)
            raise table.error(row, f"{quoted(pairs[row][side])} lists several agents; give each edge a row")


def _without_gaps(cells: Cells) -> Cells:
    """Among agents that are plainly numbered, NA and NULL are empty cells."""
    if cells.distinct.dtype != object or (cells.joined or "").replace("\0", "").isdecimal():
        return cells
    texts = map(str, cells.distinct)
    others = (code for code, text in enumerate(texts) if not text.isdecimal() or text[0] == "0" != text)
    gaps = list(islice(others, len(MISSING)))
    only_gaps = all(str(x).lower() in MISSING for x in cells.distinct[gaps])
    if not (only_gaps and 0 < len(gaps) < len(cells.distinct)):
        return cells
    places = np.arange(len(cells.distinct))
    places[gaps] = -1
    return cells.renumbered(places)


def _settle_lookalikes(cells: Cells, alike: str | None, log: ReadLog) -> Cells:
    """Labels such as Ann and ann are one agent if someone typed them, and two if they are codes."""
    if alike == "distinct" or cells.distinct.dtype != object:
        return cells
    joined = cells.joined or "\0".join(map(str, cells.distinct))
    keys = [] if (plain := folded(joined)) == joined else plain.split("\0")[: len(cells.distinct)]
    if not (extra := len(keys) - len(set(keys))):
        return cells
    seen: dict[str, int] = {}
    firsts = np.array([seen.setdefault(key, code) for code, key in enumerate(keys)])
    code = int(np.argmax(firsts != np.arange(len(keys))))
    first = quoted(cells.distinct[firsts[code]])
    if alike is None:
        fix = option("alike", "same"), " if such labels are one agent, or else ", option("alike", "distinct")
        raise cells.error(code, f"looks like {first}; give ", *fix)
    log.count("labels merged with one spelled almost alike", extra)
    log.note(f"{quoted(cells.distinct[code])} was taken to be the agent {first}.")
    return cells.renumbered(firsts)
