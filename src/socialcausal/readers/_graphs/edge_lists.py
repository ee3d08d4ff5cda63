"""Edge lists: their direction and weights, and the cells that would make false agents or links."""

import re
from typing import Any

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.errors import Message, option
from socialcausal.readers._files.log import listed, quoted
from socialcausal.readers._graphs import exports
from socialcausal.readers._graphs.edges import UNWEIGHTED, EdgeOptions, SourceEdges, bad_weight, note_weights
from socialcausal.readers._graphs.ends import end_columns, refuse_header_as_edge, require_one_reading
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import MISSING, folded, number_in
from socialcausal.readers._tables.table import Cells, SourceTable

# KONECT's first line, and SNAP's.
KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
SNAP_UNDIRECTED = re.compile(r"# *Undirected graph", re.I)
WEIGHTED_IN_KONECT = ("posweighted", "multiposweighted", "positive", "signed", "multisigned")
REFUSED_IN_KONECT = {"bip": "is bipartite, with two sets of numbers", "dynamic": "removes edges"}
# Among ids that are longer than this, 0 is no one's.
MAX_SERIAL_DIGITS = 6
INCOMPLETE = "rows without both ends"
# Gephi's Type column, in its languages. Either group means undirected.
DIRECTED = "directed|orient[eé]|dirigid|direcion|gerichtet|skierow|ориент|有?向"
EDGE_TYPE = re.compile(rf"(un|non?|n[aã]o|nie|не|[无無])?(?:{DIRECTED})|(mutual)")
TIE = re.compile(r"tie|link|edge|value|sign|rating|trust|friend|connect|present|freq|count|strength")
FLAGS = {"0", "1", "-1", "+1", "true", "false", "yes", "no"}
NOBODY = "|".join(map(re.escape, sorted(MISSING - {""})))
NOBODY = rf"(?i:{NOBODY}|-(1|9*)|[.?]|unknown|nobody|\[(deleted|removed)\])"
# The first row's two ends, joined by a NUL, where the file is written in some other notation.
NOTATIONS = {
    r"[(\[][^)\]]*\0[^(\[]*[)\]],?": "each pair is in brackets; remove them",
    r"[^\0]+:\0.*[^:]": "each row is a label, a colon and a list; give each edge a row of two cells",
    r":?-{3,}:?\0:?-{3,}:?": "this row is only a ruled line; remove it",
}


def table_edges(table: SourceTable, asked: EdgeOptions) -> SourceEdges:
    konect = match.groups() if (match := KONECT.match("".join(table.comments[:1]))) else ()
    for kind in REFUSED_IN_KONECT.keys() & konect:
        raise table.log.error(f"this KONECT graph {REFUSED_IN_KONECT[kind]}, and is not read")
    is_weighted = table.width > 2 and any(x in konect for x in WEIGHTED_IN_KONECT)
    weight = 2 if asked.weight is None and is_weighted else asked.weight
    ends, is_sure = end_columns(table, asked.columns)
    for notation, problem in NOTATIONS.items():
        if asked.columns is None and re.fullmatch(notation, "\0".join(table.head[0][j] for j in ends)):
            raise table.error(0, problem)
    table.numbers_next = column = _weight_column(table, ends, weight)
    if (cells := exports.parents_authors(table, ends, asked.post_id)) is None:
        cells = table.labels(ends)
        if table.may_have_header:
            refuse_header_as_edge(table, ends, cells)
        cells = exports.one_edge_each(cells, ends, asked.lists)
    is_response = exports.is_response(table, ends[1]) or bool(asked.post_id)
    cells = _settle_lookalikes(_without_gaps(cells, is_response or bool(ends[2:])), asked.alike)
    weights = None if column is None else _weights(table, column, weight)
    if not (is_sure or konect or cells.rows is not None):
        require_one_reading(table, ends, cells, column)
    if weights is None and weight is None and not table.log.options.where:
        _refuse_absent_ties(table, ends, cells)

    rows: Any = slice(None) if cells.rows is None else cells.rows
    found = SourceEdges(table.log, cells.distinct, cells.codes[:, 0], cells.codes[:, 1])
    found.undirected = "sym" in konect or any(map(SNAP_UNDIRECTED.match, table.comments))
    found.undirected |= _undirected_rows(table, ends, rows)
    if roles := table.roles:
        first, second = ((roles[j] in words.FOLLOWER) - (roles[j] in words.FOLLOWEE) for j in ends[:2])
        found.headed = None if first == second else "follows" if first > second else "influences"
        # Whoever answers or passes on a post has heard its author. A mention may run either way.
        is_heard = is_response and exports.has_authors(table, ends) and "mention" not in roles[ends[1]]
        found.implied = "follows" if is_heard else None
    if has_gaps := cells.codes.min() < 0:
        whole = (found.u >= 0) & (found.v >= 0)
        table.drop(~whole if cells.rows is None else np.bincount(rows, whole) == 0, INCOMPLETE)
    if weights is not None and not 0 <= weights.min() <= weights.max() < np.inf:
        table.reject(~np.isfinite(weights), lambda row: Message("the edge ", bad_weight(weights[row])))
        if asked.negative != "drop" and (bad := (weights < 0) & ~table.left_out).any():
            raise table.error(int(bad.argmax()), "the edge ", bad_weight(weights[bad][0]))
    if weights is not None or weight == "count":
        found.weights = np.ones(len(found.u)) if weights is None else weights[rows]
    if has_gaps or table.left_out.any():
        found.keep_edges((found.u >= 0) & (found.v >= 0) & ~table.left_out[rows])
        found.keep_agents(np.flatnonzero(np.bincount(np.r_[found.u, found.v])))
    if found.agents.dtype != object:  # integers come sorted, as from `Network.from_edges`
        found.keep_agents(np.argsort(found.agents))
    return found


def _weight_column(table: SourceTable, ends: list[int], weight: Any) -> int | None:
    others = [j for j in table.used if j not in ends]
    if weight is False or (weight == "count" and not table.having({"count"})):
        return None
    if others and _holds_dictionaries(table, others[-1]):
        return others[-1]
    column = table.find(words.WEIGHT, "weight", ends) if weight is None else table.column(weight, "weight")
    if column is None:
        note_weights(table.log, others=table.titles(list(filter(table.is_numeric, others))[:3], " or "))
    return column


def _holds_dictionaries(table: SourceTable, column: int) -> bool:
    return all(row[column].startswith(("{'", "{}")) for row in table.head)


def _weights(table: SourceTable, column: int, weight: Any) -> Floats | None:
    if _holds_dictionaries(table, column):
        return _attribute(table, column, weight)
    weights = table.numbers([column], "a weight")[:, 0]
    if weight is None and np.isnan(weights).all():
        table.log.note(f"The edges are unweighted, since {table.title(column)} is empty.")
        return None
    note_weights(table.log, f"those in {table.title(column)}")
    return weights


def _attribute(table: SourceTable, column: int, weight: object) -> Floats | None:
    """Weights from the dictionaries that NetworkX writes. As there, an edge without one weighs 1."""
    cells, name = table.cells([column]), "weight" if weight is None else str(weight)
    entry = re.compile(rf"[{{ ]'{re.escape(name)}': (?:np\.\w+\(|')?([^,)}}']*)")
    if not any(found := [entry.search(str(text)) for text in cells.distinct]):
        if weight is not None:
            raise table.log.error("no edge has the attribute ", option("weight", weight))
        note_weights(table.log, others=listed(re.findall(r"'(\w+)': [\d.]", cells.distinct[0])))
        return None
    note_weights(table.log, f"the edges' attribute {name!r}")
    return cells.spread(np.array([number_in(x[1]) if x else 1.0 for x in found], float), 1.0)[:, 0]


def _refuse_absent_ties(table: SourceTable, ends: list[int], cells: Cells) -> None:
    """A table of pairs may say in another column which of them are tied."""
    others, size = [j for j in table.used if j not in ends], len(cells.distinct)
    has_all_pairs = 2 * len(cells.codes) >= size * (size - 1) > 2
    for j in others:
        is_flag = {x.lower() for x in table.sample(j)} <= FLAGS
        role = table.roles[j] if table.names else ""
        is_telling = (is_flag and len(others) == 1) or has_all_pairs or TIE.match(role)
        if is_telling and (is_flag or table.is_numeric(j)) and role not in words.TIME:
            for code in (values := table.cells([j])).matching(r"0+([.,]0*)?|-\d[\d.,]*|(?i:false|no)"):
                fix = option("weight", table.names[j] if table.names else j), " or ", option("where")
                doubt = f"in {table.title(j)} may mean no tie; give "
                raise values.error(code, doubt, *fix, " if so, or else ", UNWEIGHTED)


def _undirected_rows(table: SourceTable, ends: list[int], rows: Any) -> Any:
    for column in set(table.having({"type", "tipo", "typ", "тип", "类型"})) - set(ends):
        cells = table.cells([column])
        if any(kinds := [EDGE_TYPE.match(words.plain(str(kind))) for kind in cells.distinct]):
            cells.reject([code for code, x in enumerate(kinds) if not x], "must be Directed or Undirected")
            return cells.spread([bool(x and x.lastindex) for x in kinds], False)[rows, 0]
    return False


def _without_gaps(cells: Cells, is_optional: bool) -> Cells:
    """A mark for nobody would be a hub. It is a label only among names, and where it acts like one."""
    log, labels, gaps = cells.table.log, cells.distinct, []
    if log.options.missing is not None:
        return cells
    if labels.dtype == object:
        marks = cells.matching(NOBODY)
        is_numbered = bool(marks) and len(cells.matching(r"0|[1-9]\d*")) == len(labels) - len(marks) > 0
    else:
        marks, is_numbered = np.flatnonzero(labels == -1).tolist(), labels.min(initial=0) >= -1
    if is_optional and max(map(len, map(str, labels[:100])), default=0) > MAX_SERIAL_DIGITS:
        marks += cells.matching("0")
    for code in marks:
        first, second = (np.count_nonzero(side == code) for side in cells.codes.T)
        is_certain = labels[code] not in (0, "0") and (is_numbered or str(labels[code]).startswith("["))
        is_gap = is_certain or (min(first, second) == 0 and (is_optional or first + second > 1))
        gaps += [code] if is_gap else []
        read = f"{quoted(labels[code])} was read as {'nobody' if is_gap else 'an agent'}; "
        log.note(read, option("missing"), " sets the marks for nobody.")
    return cells.without(gaps)


def _settle_lookalikes(cells: Cells, alike: str | None) -> Cells:
    """Labels such as Ann and ann are one agent if someone typed them, and two if they are codes."""
    if alike == "distinct" or cells.distinct.dtype != object:
        return cells
    keys = [] if (plain := folded(cells.joined)) == cells.joined else plain.split("\0")[1:-1]
    if not (extra := len(keys) - len(set(keys))):
        return cells
    seen: dict[str, int] = {}
    firsts = np.array([seen.setdefault(key, code) for code, key in enumerate(keys)])
    code = int(np.argmax(firsts != np.arange(len(keys))))
    first = quoted(cells.distinct[firsts[code]])
    if alike is None:
        fix = option("alike", "same"), " if such labels are one agent, or else ", option("alike", "distinct")
        raise cells.error(code, f"looks like {first}; give ", *fix)
    cells.table.log.count("labels merged with one spelled almost alike", extra)
    cells.table.log.note(f"{quoted(cells.distinct[code])} was taken to be the agent {first}.")
    return cells.respelled(cells.distinct[firsts])
