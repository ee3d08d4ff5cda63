"""Edge lists: their direction and weights, and the cells that would make false agents or links."""

import re
from typing import Any

import numpy as np

from socialcausal._base.types import Floats
from socialcausal.errors import Message, option
from socialcausal.network.weights import first_bad_weight
from socialcausal.readers._graphs import exports
from socialcausal.readers._graphs.edges import UNWEIGHTED, SourceEdges, bad_weight, note_weights
from socialcausal.readers._graphs.ends import (
    end_columns,
    may_be_header,
    require_one_reading,
)
from socialcausal.readers._log import give_either, listed, quoted
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import MISSING, Cells, number_in
from socialcausal.readers._tables.table import SourceTable

# KONECT's first line, and SNAP's.
KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
SNAP_UNDIRECTED = re.compile(r"# *Undirected graph", re.I)
WEIGHTED_IN_KONECT = {"posweighted", "multiposweighted", "positive", "signed", "multisigned"}
REFUSED_IN_KONECT = {"bip": "is bipartite, with two sets of numbers", "dynamic": "removes edges"}
INCOMPLETE = "rows without both ends"
# Gephi's Type column, in its languages. The group is the negation.
DIRECTED = "dire[ct]|orient|dirigid|gericht|skierow|ориент|направ|有?向"
EDGE_TYPE = re.compile(rf"(un|on|non?|n[aã]o|nie|не|[无無])?(?:{DIRECTED})(?:[a-zé]{{,6}}|[^a-z]*)")
# A column that may say whether a pair is tied: its name, and its cells for yes and no.
TIE = re.compile(r"tie|link|edge|value|sign|rating|trust|friend|know|connect|present|freq|count|strength")
FLAG = re.compile(r"[-+]?[01]([.,]0+)?|t(rue)?|f(alse)?|y(es)?|no?|na", re.I)
NO_TIE = r"0+([.,]0*)?|-\d[\d.,]*|(?i:f|false|n|no)"
NOBODY = "|".join([*map(re.escape, sorted(MISSING - {""})), r"n\.a\.?|unknown|undefined|nobody|deleted user"])
# The test of the first character spares most labels the rest.
NOBODY = rf"(?=[-.?\[(<#\\dDnNuU])(?i:{NOBODY}|-(1|9*)|[.?]|[\[(](deleted|removed|blank|none)[])])"
# The first row's two ends, joined by a NUL, where the file is written in some other notation.
NOTATIONS = {
    r"[(\[][^)\]]*\0[^(\[]*[)\]],?": "each pair is in brackets; remove them",
    r"[^\0]+:\0.*[^:]": "each row is a label, a colon and a list; give each edge a row of two cells",
    r":?-{3,}:?\0:?-{3,}:?": "this row is only a ruled line; remove it",
}


def table_edges(table: SourceTable) -> SourceEdges:
    konect = match.groups() if (match := KONECT.match("".join(table.comments[:1]))) else ()
    for kind in REFUSED_IN_KONECT.keys() & konect:
        raise table.log.error(f"this KONECT graph {REFUSED_IN_KONECT[kind]}, and is not read")
    if (asked := table.options).weight is None and table.width > 2 and set(konect) & WEIGHTED_IN_KONECT:
        asked.weight = 2
    ends, is_sure = end_columns(table)
    table.numbers_next = column = _weight_column(table, ends)
    is_response = exports.is_response(table, ends[1]) or bool(asked.post_id)
    cells = _end_cells(table, ends, is_optional=is_response or len(ends) > 2)
    weights = None if column is None else _weights(table, column)
    if not (is_sure or konect or cells.rows is not None):
        require_one_reading(table, ends, cells, column)
    if weights is None and asked.weight is None and not asked.where:
        _refuse_absent_ties(table, ends, cells)

    found = _usable_edges(cells, weights, _undirected_rows(table, ends))
    found.undirected |= "sym" in konect or any(map(SNAP_UNDIRECTED.match, table.comments))
    roles = [table.roles[j] for j in ends[:2]]
    first, second = ((role in words.FOLLOWER) - (role in words.FOLLOWEE) for role in roles)
    found.headed = None if first == second else "follows" if first > second else "influences"
    # Whoever answers or passes on a post has heard its author. A mention may run either way.
    if is_response and roles[0] in exports.AUTHOR and "mention" not in roles[1]:
        found.implied = "follows"
    return found


def _end_cells(table: SourceTable, ends: list[int], is_optional: bool) -> Cells:
    """The agents at the ends of each edge. `is_optional` says that a row need not have a second one."""
    top = table.head[0]
    for notation, problem in NOTATIONS.items():
        if table.options.columns is None and re.fullmatch(notation, "\0".join(top[j] for j in ends)):
            raise table.error(0, problem)
    if (cells := exports.parents_authors(table, ends)) is None:
        cells = table.labels(ends)
        if table.may_have_header and may_be_header(table, ends, cells):
            raise table.error(0, f"{listed(top)} may be a header or an edge; ", give_either("header"))
        cells = exports.one_edge_each(table, ends, cells, table.options.lists)
    if table.options.missing is None:
        cells = cells.without(_marks_for_nobody(cells, is_optional))
    return _settle_lookalikes(cells)


def _usable_edges(cells: Cells, weights: Floats | None, undirected: Any) -> SourceEdges:
    """Those with both ends, in rows that are kept. `weights` and `undirected` are by the table's rows."""
    table, (u, v) = cells.table, cells.codes.T
    rows: Any = slice(None) if cells.rows is None else cells.rows
    found = SourceEdges(table.log, cells.distinct, u, v, None if weights is None else weights[rows])
    found.undirected = undirected[rows] if np.ndim(undirected) else undirected
    if has_gaps := cells.codes.min() < 0:
        whole = (u >= 0) & (v >= 0)
        table.drop(~whole if cells.rows is None else np.bincount(rows, whole) == 0, INCOMPLETE)
    if weights is not None and first_bad_weight(weights) is not None:
        table.reject(~np.isfinite(weights), lambda row: Message("the edge ", bad_weight(weights[row])))
        if table.options.negative != "drop" and (bad := (weights < 0) & ~table.left_out).any():
            raise table.error(bad.argmax(), "the edge ", bad_weight(weights[bad][0]))
    if has_gaps or table.left_out.any():
        found.keep_edges((u >= 0) & (v >= 0) & ~table.left_out[rows])
        found.keep_agents(np.flatnonzero(np.bincount(np.r_[found.u, found.v])))
    if found.agents.dtype != object:  # integers come sorted, as from `Network.from_edges`
        found.keep_agents(np.argsort(found.agents))
    return found


def _weight_column(table: SourceTable, ends: list[int]) -> int | None:
    others, weight = [j for j in table.used if j not in ends], table.options.weight
    if weight is False or (weight == "count" and not table.having({"count"})):
        return None
    if others and _holds_dictionaries(table, others[-1]):
        return others[-1]
    if found := table.find("weight", words.WEIGHT, ends):
        return found[0]
    note_weights(table.log, others=table.titles(*list(filter(table.is_numeric, others))[:3], joint=" or "))
    return None


def _holds_dictionaries(table: SourceTable, column: int) -> bool:
    return all(row[column].startswith(("{'", "{}")) for row in table.head)


def _weights(table: SourceTable, column: int) -> Floats | None:
    if _holds_dictionaries(table, column):
        return _attribute(table, column, table.options.weight)
    weights = table.numbers([column], "a weight")[:, 0]
    if table.options.weight is None and np.isnan(weights).all():
        table.log.note(f"The edges are unweighted, since {table.titles(column)} is empty.")
        return None
    note_weights(table.log, f"those in {table.titles(column)}")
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
        is_flag = bool(table.sample(j)) and all(map(FLAG.fullmatch, table.sample(j)))
        role = table.roles[j]
        is_telling = (is_flag and len(others) == 1) or has_all_pairs or TIE.match(role)
        if is_telling and (is_flag or table.is_numeric(j)) and role not in words.TIME:
            values = table.cells([j])
            says_no = values.matching(NO_TIE) + ([-1] if is_flag and TIE.match(role) else [])  # −1 is empty
            if (absent := np.isin(values.codes[:, 0], says_no)).any():
                fix = option("weight", table.name(j)), " or ", option("where")
                doubt = f"its cell in {table.titles(j)} may mean no tie; give "
                raise table.error(absent.argmax(), doubt, *fix, " if so, or else ", UNWEIGHTED)


def _undirected_rows(table: SourceTable, ends: list[int]) -> Any:
    for column in set(table.having({"type", "tipo", "typ", "тип", "类型"})) - set(ends):
        cells = table.cells([column])
        names = [words.plain(str(x)) for x in cells.distinct]
        if any(map(EDGE_TYPE.fullmatch, names)) or names == ["mutual"]:
            kinds = [EDGE_TYPE.fullmatch(x.replace("mutual", "undirected")) for x in names]
            cells.reject([code for code, x in enumerate(kinds) if not x], "must be Directed or Undirected")
            return cells.spread([bool(x and x[1]) for x in kinds], False)[:, 0]
    return False


def _marks_for_nobody(cells: Cells, is_optional: bool) -> list[int]:
    """The codes of labels such as NA, which would make a hub. One that acts like an agent is kept."""
    labels, gaps = cells.distinct, []
    if labels.dtype == object:
        marks = cells.matching(NOBODY)
        is_numbered = bool(marks) and len(cells.matching(r"0|[1-9]\d*")) == len(labels) - len(marks) > 0
    else:
        marks, is_numbered = np.flatnonzero(labels == -1).tolist(), labels.min(initial=0) >= -1
    for code in marks + (cells.matching("0|99+") if is_optional else []):
        label, (first, second) = str(labels[code]), np.count_nonzero(cells.codes == code, axis=0)
        if code not in marks:  # a survey's code, which stands out from the ids by its length
            if first:
                continue
            is_gap = sum(len(str(x)) == len(label) for x in labels) == 1
        else:
            is_one_sided = min(first, second) == 0 and (is_optional or first + second > 1)
            is_gap = is_one_sided or is_numbered or label[0] in "[("
        gaps += [code] if is_gap else []
        read = f"{quoted(label)} was read as {'nobody' if is_gap else 'an agent'}; "
        cells.table.log.note(read, option("missing"), " sets the marks for nobody.")
    return gaps


def _settle_lookalikes(cells: Cells) -> Cells:
    """Labels such as Ann and ann are one agent if someone typed them, and two if they are codes."""
    if (alike := cells.table.options.alike) == "distinct" or not (earlier := cells.lookalikes()):
        return cells
    code, first = next(iter(earlier.items()))
    if alike is None:
        fix = option("alike", "same"), " if such labels are one agent, or else ", option("alike", "distinct")
        raise cells.error(code, f"looks like {quoted(first)}; give ", *fix)
    cells.table.log.count("labels merged with one spelled almost alike", len(earlier))
    cells.table.log.note(f"{quoted(cells.distinct[code])} was taken to be the agent {quoted(first)}.")
    return cells.respelled(earlier.get(code, label) for code, label in enumerate(cells.distinct))
