"""Edge lists and platforms' exports: their direction and weights, and the cells that are no one agent."""

import re
from dataclasses import replace

import numpy as np

from socialcausal._base.types import Flags, Floats
from socialcausal.errors import Message, option
from socialcausal.readers._files.log import give_either, listed, quoted
from socialcausal.readers._graphs import ends as finding
from socialcausal.readers._graphs.edges import UNWEIGHTED, EdgeOptions, SourceEdges, bad_weight, note_weights
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import MISSING, folded, number_in
from socialcausal.readers._tables.table import Cells, SourceTable

# KONECT's first line, and SNAP's.
KONECT = re.compile(r"% *(sym|asym|bip) +(\w+)")
SNAP_UNDIRECTED = re.compile(r"# *Undirected graph", re.I)
WEIGHTED_IN_KONECT = ("posweighted", "multiposweighted", "positive", "signed", "multisigned", "weighted")
INCOMPLETE = "rows without both ends"
# Gephi's Type column, in its languages.
EDGE_TYPE = re.compile(
    r"(un|non?|n[aã]o|nie|не|[无無])?(directed|orient[eé]|dirigid|direcion|gerichtet|skierow|ориент|有?向)|(mutual)"
)
TIE = re.compile(r"tie|link|edge|value|sign|rating|trust|friend|connect|present|freq|count|strength")
NOBODY = "(?i:" + "|".join(map(re.escape, sorted(MISSING - {""}))) + r"|-1?|\?|unknown|\[(deleted|removed)\])"
POST_ID = re.compile(r"(post|tweet|status|message|comment)?(id|idstr|uri)|name")
PLURAL = re.compile(r"mention|follow(s|ing|ers|ees)|friends|alters|targets|recipients")
BRACKETED = re.compile(r"\[([\d\s,.-]*|['\"].*['\"]|.*,.*)\]", re.S)
ITEM = re.compile(r"\"([^\"]*)\"|'([^']*)'|(\d+(?=[\s,\]])|[^\s,\[\]][^,\[\]]*)")
# A row's two ends, joined by a NUL, where the file is written in some other notation.
NOTATIONS = {
    r"[(\[][^)\]]*\0[^(\[]*[)\]],?": "each pair is in brackets; remove them",
    r"[^\0]+:\0.*[^:]": "each row is a label, a colon and a list; give each edge a row of two cells",
    r":?-{3,}:?\0:?-{3,}:?": "this row is only a ruled line; remove it",
}


def table_edges(table: SourceTable, asked: EdgeOptions) -> SourceEdges:
    konect = KONECT.match(table.comments[0]) if table.comments else None
    if konect and (konect[1] == "bip" or konect[2] == "dynamic"):
        what = (
            "is bipartite, and its columns number different things"
            if konect[1] == "bip"
            else "removes edges too"
        )
        raise table.log.error(f"this KONECT graph {what}, so it is not read")
    if asked.weight is None and konect and konect[2] in WEIGHTED_IN_KONECT and table.width > 2:
        asked = asked._replace(weight=2)
    ends, is_sure = finding.end_columns(table, asked.columns)
    for notation, problem in NOTATIONS.items():
        top = table.head[:1] if "ruled" in problem else table.head
        if all(re.fullmatch(notation, "\0".join(row[j] for j in ends)) for row in top):
            raise table.error(0, problem)
    is_response = finding.is_response(table, ends[1])
    cells = _parents_authors(table, ends, asked) if is_response or asked.post_id is not None else None
    cells = cells or table.labels(ends)
    if table.may_have_header:
        finding.refuse_header_as_edge(table, ends, cells)
    cells = _without_gaps(_one_edge_each(cells, ends, asked.lists), is_response)
    cells = _settle_lookalikes(cells, asked.alike)
    weights, column = _weights(table, ends, cells, asked)
    if not (is_sure or konect or cells.rows is not None):
        finding.require_one_reading(table, ends, cells, column)

    rows = slice(None) if cells.rows is None else cells.rows
    found = SourceEdges(table.log, cells.distinct, cells.codes[:, 0], cells.codes[:, 1])
    declared = (konect and konect[1] == "sym") or any(map(SNAP_UNDIRECTED.match, table.comments))
    found.undirected = bool(declared) or _undirected_rows(table, ends, rows)
    if table.names:
        first, second = (
            (table.roles[j] in words.FOLLOWER) - (table.roles[j] in words.FOLLOWEE) for j in ends[:2]
        )
        found.headed = None if first == second else "follows" if first > second else "influences"
        # Whoever answers or passes on a post has heard its author. A mention may run either way.
        found.implied = "follows" if is_response and "mention" not in table.roles[ends[1]] else None
    if cells.codes.min() < 0:
        lacking = (cells.codes < 0).any(axis=1)
        table.drop(lacking if cells.rows is None else np.bincount(cells.rows, ~lacking) == 0, INCOMPLETE)
    if weights is not None:
        if not 0 <= weights.min() <= weights.max() < np.inf:
            table.reject(~np.isfinite(weights), lambda row: Message("the edge ", bad_weight(weights[row])))
            if asked.negative != "drop" and (bad := (weights < 0) & ~table.left_out).any():
                raise table.error(int(bad.argmax()), "the edge ", bad_weight(weights[bad][0]))
        found.weights = weights[rows]
    elif asked.weight == "count":
        found.weights = np.ones(len(found.u))
    if table.left_out.any() or cells.codes.min() < 0:
        found.keep_edges((cells.codes >= 0).all(axis=1) & ~table.left_out[rows])
        found.keep_agents(np.flatnonzero(np.bincount(np.r_[found.u, found.v])))
    if found.agents.dtype != object:  # integers come sorted, as from `Network.from_edges`
        found.keep_agents(np.argsort(found.agents))
    return found


def _weights(
    table: SourceTable, ends: list[int], cells: Cells, asked: EdgeOptions
) -> tuple[Floats | None, int | None]:
    """Each row's weight, and their column."""
    weight, others = asked.weight, [j for j in table.used if j not in ends]
    if weight is False or (weight == "count" and not table.having({"count"})):
        return None, None
    if others and all(row[others[-1]].startswith(("{'", "{}")) for row in table.head):
        return _attribute(table, others[-1], weight), others[-1]
    column = table.find(words.WEIGHT, "weight", ends) if weight is None else table.column(weight, "weight")
    if column is not None:
        weights = table.numbers([column], "a weight")[:, 0]
        if weight is None and np.isnan(weights).all():
            table.log.note(f"The edges are unweighted, since {table.title(column)} is empty.")
            return None, column
        note_weights(table.log, f"those in {table.title(column)}")
        return weights, column
    numeric = [j for j in others if table.is_numeric(j)]
    note_weights(table.log, others=table.titles(numeric[:3], " or "))
    lists_all_pairs = 2 * len(cells.codes) >= len(cells.distinct) * (len(cells.distinct) - 1) > 2
    for j in others if not table.log.options.where else ():
        sample = {x.lower() for x in table.sample(j)}
        is_flag = sample <= {"0", "1", "-1", "+1", "true", "false", "yes", "no"} and len(others) == 1
        if is_flag or (j in numeric and (lists_all_pairs or (table.names and TIE.search(table.roles[j])))):
            values = table.cells([j])
            if none := values.matching(r"0+([.,]0*)?|-\d[\d.,]*|(?i:false|no)"):
                fix = (
                    option("weight", table.names[j] if table.names else j),
                    " or ",
                    option("where"),
                    " if so, or else ",
                )
                raise values.error(
                    none[0], f"in {table.title(j)} may mean that there is no tie; give ", *fix, UNWEIGHTED
                )
    return None, None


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


def _undirected_rows(table: SourceTable, ends: list[int], rows: object) -> Flags | bool:
    for column in set(table.having({"type", "tipo", "typ", "тип", "类型"})) - set(ends):
        cells = table.cells([column])
        if any(kinds := [EDGE_TYPE.match(words.plain(str(kind))) for kind in cells.distinct]):
            cells.reject(
                [code for code, kind in enumerate(kinds) if not kind], "must be Directed or Undirected"
            )
            return cells.spread([bool(x and (x[1] or x[3])) for x in kinds], False)[rows, 0]  # type: ignore[index]
    return False


def _parents_authors(table: SourceTable, ends: list[int], asked: EdgeOptions) -> Cells | None:
    """Each post's author and its parent's author, or None if the second column names authors itself."""
    name = words.plain(table.names[ends[1]]) if table.names else ""
    if asked.post_id is False or (
        asked.post_id is None and re.search("user|author|screen|account|handle|mention", name)
    ):
        return None
    candidates = [
        j for j, x in enumerate(table.names or []) if POST_ID.fullmatch(words.plain(x)) and j not in ends
    ]
    authors, parents = (
        table.labels(ends[:1]),
        _one_edge_each(table.labels(ends), ends, None if len(ends) > 2 else False),
    )
    is_sure = asked.post_id is not None or re.search(
        "parent(id|uri)|status|tweetid|tweetsid|message|post|comment", name
    )
    targets = [re.sub("^t[13]_", "", str(x)) for x in parents.distinct]  # Reddit marks each id's kind
    wanted = {targets[code] for code in np.unique(parents.codes[:, 1]) if code >= 0}
    for j in candidates if asked.post_id is None else [table.column(asked.post_id, "post_id")]:
        ids = table.labels([j])
        posts = {
            re.sub("^t[13]_", "", str(ids.distinct[x])): y
            for x, y in zip(ids.codes[:, 0], authors.codes[:, 0], strict=True)
            if x >= 0
        }
        if wanted & posts.keys():
            if not is_sure and wanted & set(map(str, authors.distinct)):
                fix = give_either("post_id", (table.names[j] if table.names else j, False))
                raise table.log.error(f"{table.title(ends[1])} may name posts or their authors; ", fix)
            found = parents.spread([posts.get(x, -2) for x in targets], -1)[:, 1]
            rows = np.arange(len(found)) if parents.rows is None else parents.rows
            table.drop(
                np.bincount(rows, found == -2) == np.bincount(rows), "replies to posts that are not there"
            )
            table.log.note(
                f"An edge runs to the author of the post whose {table.title(j)} is in {table.title(ends[1])}."
            )
            return replace(authors, codes=np.c_[authors.codes[rows], np.maximum(found, -1)], rows=rows)
    if is_sure:
        cause = (
            f"{table.title(ends[1])} seems to name posts, but no column has their ids; give that column as "
        )
        raise table.column_error(
            cause, option("post_id"), ", or ", option("post_id", False), " if they are agents"
        )
    return None


def _list_mark(cells: Cells, ends: list[int]) -> str | bool:
    """What separates several agents in one cell: "[" for lists in brackets, or False if none does."""
    table, known = cells.table, set[str]()
    is_plural = any(table.names and PLURAL.search(words.plain(table.names[j])) for j in ends)
    for mark in "[,;| " if cells.distinct.dtype == object else "":
        if mark not in cells.joined or all(mark in "".join(table.sample(j)) for j in ends[:2]):
            continue
        known = known or set(map(str, cells.distinct))
        for code in cells.matching(rf"[^\0{re.escape(mark)}]*+{re.escape(mark)}[^\0]*")[:1000]:
            items = _items(str(cells.distinct[code]), mark)
            are_ids = len(items) > 1 and all(re.fullmatch(r"\S*@\S+|[1-9]\d*", x) for x in items)
            if (
                BRACKETED.fullmatch(str(cells.distinct[code]))
                if mark == "["
                else is_plural and (are_ids or known & set(items))
            ):
                return mark
            if mark != "[" and (are_ids or len(known & set(items)) > 1 or (is_plural and mark != " ")):
                raise cells.error(code, "may list several agents; ", give_either("lists", (mark, False)))
    return False


def _items(cell: str, mark: str) -> list[str]:
    if mark == "[":
        is_list = cell[0] + cell[-1] == "[]" and not re.fullmatch(NOBODY, cell)
        return [x.strip() for x in map("".join, ITEM.findall(cell))] if is_list else [cell]
    return [x.strip() for x in cell.split(mark) if x.strip()]


def _one_edge_each(cells: Cells, ends: list[int], mark: str | bool | None) -> Cells:
    """Two columns, with a row for each agent that a cell lists and for each further column."""
    mark = _list_mark(cells, ends) if mark in (None, True) else mark
    labels = (
        cells.distinct.tolist()
        if mark or len(ends) > 2 or finding.is_response(cells.table, ends[1])
        else None
    )
    if labels is None:
        return cells
    lists = [_items(x, str(mark)) if mark and isinstance(x, str) else [x] for x in labels] + [[]]
    # A listed agent is spelled as the authors are: without "@", or as an integer.
    author = labels[cells.codes[:, 0].max()]
    bare = (lambda x: x) if str(author).startswith("@") else (lambda x: x.removeprefix("@"))
    typed = (lambda x: int(x) if x.isdecimal() else x) if isinstance(author, int) else (lambda x: x)
    lists = [[typed(bare(x)) if isinstance(x, str) else x for x in items] for items in lists]
    pairs = [
        (row, u, v)
        for row, (first, *others) in enumerate(cells.codes.tolist())
        for u in lists[first] or [""]
        for v in [x for other in others for x in lists[other]] or [""]
    ]
    if mark:
        cells.table.log.note(
            "Cells list several agents, and each gives an edge, unless ", option("lists", False), "."
        )
    rows, codes = np.array([x[0] for x in pairs]), np.arange(2 * len(pairs)).reshape(-1, 2)
    return replace(cells, codes=codes, rows=rows).respelled(x for pair in pairs for x in pair[1:])


def _without_gaps(cells: Cells, is_response: bool) -> Cells:
    """A mark for nobody would be a hub. It is a label only among names, and where it acts like one."""
    log, labels, gaps = cells.table.log, cells.distinct, []
    if log.options.missing is not None:
        return cells
    if labels.dtype == object:
        marks = cells.matching(NOBODY + "|0" * is_response)
        is_numbered = bool(marks) and len(cells.matching(r"0|[1-9]\d*")) >= len(labels) - len(marks) > 0
    else:
        marks, is_numbered = (
            np.flatnonzero((labels == -1) | (labels == 0) & is_response).tolist(),
            labels.min() >= -1,
        )
    for code in marks:
        first, second = (cells.codes == code).sum(axis=0)
        is_certain = str(labels[code])[0] == "[" or (is_numbered and str(labels[code]) != "0")
        if is_gap := is_certain or (min(first, second) == 0 and (is_response or first + second > 1)):
            gaps.append(code)
        if is_gap or str(labels[code]) != "0":
            log.note(
                f"{quoted(labels[code])} was read as {'nobody' if is_gap else 'an agent'}; see ",
                option("missing"),
                ".",
            )
    return cells.without(gaps)


def _settle_lookalikes(cells: Cells, alike: str | None) -> Cells:
    """Labels such as Ann and ann are one agent if someone typed them, and two if they are codes."""
    if (
        alike == "distinct"
        or cells.distinct.dtype != object
        or (plain := folded(cells.joined)) == cells.joined
    ):
        return cells
    seen: dict[str, int] = {}
    firsts = np.array([seen.setdefault(key, code) for code, key in enumerate(plain.split("\0")[1:-1])])
    if len(seen) == len(firsts):
        return cells
    code = int(np.argmax(firsts != np.arange(len(firsts))))
    first = quoted(cells.distinct[firsts[code]])
    if alike is None:
        fix = option("alike", "same"), " if such labels are one agent, or else ", option("alike", "distinct")
        raise cells.error(code, f"looks like {first}; give ", *fix)
    cells.table.log.count("labels merged with one spelled almost alike", len(firsts) - len(seen))
    cells.table.log.note(f"{quoted(cells.distinct[code])} was taken to be the agent {first}.")
    return cells.respelled(cells.distinct[firsts])
