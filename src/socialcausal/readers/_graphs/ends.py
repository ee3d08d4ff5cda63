"""Which columns of a table hold the ends of its edges. Where more than one reading is sensible, this asks."""

import re

import numpy as np

from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files.log import as_list, give_either, listed
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import is_value, kind_of
from socialcausal.readers._tables.table import Cells, SourceTable

NOT_ENDS = words.WEIGHT | words.TIME | words.SCORE | words.TEXT | words.OTHER | {""}
# Whom a post answers, passes on or names, in the platforms' exports. Not counts, flags or times.
RESPONSE = re.compile(
    r"(?!is|has|num|.*((?<!ac)count|text|created|date|time|url|type|start|end$))"
    r".*(repl(y|ying|ied)to|(retweet|repost|reblog|forward)(of|ed.|from)|quoted|parent|referenced|mention)"
)
NOMINEE = re.compile(r"alter|friend|nomin|choice|advis|contact|tie|follow|target")
GENERIC = re.compile(r"u,v|i,j|([a-z]{2,})[1a],\1[2b]")
# With fewer distinct labels, their kinds and whether they recur may be chance.
MIN_TELLING_LABELS = 3


def ask(table: SourceTable, doubt: str = "its ends are unclear") -> InputError:
    return table.column_error(
        f"{doubt}; give the two ends of an edge, by name or from 0, as ", option("columns")
    )


def end_columns(table: SourceTable, columns: object) -> tuple[list[int], bool]:
    """The column of u and those of v, and whether the caller or the header vouches for them."""
    if columns is not None:
        if len(asked := as_list(columns)) != 2:
            raise InputError(argument("columns"), f" must name the two ends of an edge, not {columns!r}")
        return table.columns([asked[0], *as_list(asked[1])], "columns"), True
    if len(table.used) < 2:
        raise table.column_error("an edge needs two columns, but there is one; check ", option("separator"))
    if table.names is None:
        return table.used[:2], False
    # "From" and "to" also head a span of time.
    free = [j for j in table.used if len(table.used) == 2 or not _holds_times(table, j)]
    users, followers, followees, sources, targets = (
        [j for j in table.having(side) if j in free]
        for side in (words.USER, words.FOLLOWER, words.FOLLOWEE, words.SOURCE, words.TARGET)
    )
    responses = [j for j in free if is_response(table, j)]
    numbered = [
        j for j in free if re.fullmatch(r"\D+\d\d?", table.names[j]) and NOMINEE.match(table.roles[j])
    ]
    for first, second in ((sources, targets), (users or sources, responses)):
        first = [
            j for j in first if len(first) == 1 or (second[:1] and table.kinds(j) == table.kinds(second[0]))
        ]
        if first and second and not (followers and followees and not users):
            return _one_each(table, first, second), True
    for first, second in ((followers, followees), (users, followers), (users, followees)):
        if first and second:
            return sorted(_one_each(table, first, second)), first is followers
    if len(keys := users or sources or followers or table.having(words.ANY_NAME)) == 1 and numbered[1:]:
        return keys + numbered, True
    ends = [j for j in free if table.roles[j] not in NOT_ENDS]
    pair = [
        j
        for j in ends
        if re.fullmatch(r"[a-z]{2,}[12]", table.roles[j]) and table.roles[j][:-1] in words.USER | {"id"}
    ]
    if len(table.used) == 2 and not table.having(NOT_ENDS - words.TIME - {""}):
        ends = table.used
    elif len(pair) == 2 or [table.roles[j] for j in ends[:2]] == ["start", "end"]:
        ends = pair or ends[:2]
    if len(ends) != 2 or set(ends) & set(table.having({"label", "id"} if table.used[2:] else {"label"})):
        raise ask(table)
    return ends, False


def _one_each(table: SourceTable, first: list[int], second: list[int]) -> list[int]:
    if len(first + second) > 2:
        raise ask(table, f"{table.titles(first + second, ', ')} all fit")
    return first + second


def _holds_times(table: SourceTable, column: int) -> bool:
    cells = table.sample(column)
    return bool(cells) and all(
        kind_of(x) in ("date", "clock") or re.fullmatch(r"(19|20)\d\d", x) for x in cells
    )


def is_response(table: SourceTable, column: int) -> bool:
    return bool(table.names and RESPONSE.match(words.plain(table.names[column]))) and table.kinds(column) != {
        "boolean"
    }


def require_one_reading(table: SourceTable, ends: list[int], cells: Cells, weight: int | None) -> None:
    """Refuse ends that nothing vouches for, unless the cells themselves show that they are the ends."""
    first, second = (
        np.bincount(side + 1, minlength=len(cells.distinct) + 1)[1:] > 0 for side in cells.codes.T
    )
    shared, rows = np.count_nonzero(first & second), len(cells.codes)
    others = [] if table.names else [j for j in table.used[2:] if j != weight and table.kinds(j)]
    kinds = [table.kinds(j) for j in ends]
    is_telling = min(len(table.sample(j)) for j in ends) >= MIN_TELLING_LABELS
    if all(kinds) and kinds[0].isdisjoint(kinds[1]) and (is_telling or others):
        raise ask(table, f"{table.titles(ends)} hold different things, such as names and numbers")
    if any(x == {"boolean"} or (others and x in ({"date"}, {"fraction"})) for x in kinds):
        raise ask(table)
    is_keyed = first.sum() > 0.8 * rows and rows > MIN_TELLING_LABELS - bool(table.names)
    if is_keyed and not shared and second.sum() > 1:
        raise ask(table, "no label is in both of its first columns, as in a table about agents")
    if not (rivals := [j for j in others if table.kinds(j) & kinds[0]]):
        return
    loops = np.count_nonzero(cells.codes[:, 0] == cells.codes[:, 1])
    if kinds[0] == {"whole"} and (
        len(others) > 3 or (rows > 4 and len(cells.distinct) < 3) or 3 * loops > rows > 3
    ):
        raise ask(table, "this may be a matrix, but it is not square")
    sides = [set(map(str, cells.distinct[x])) for x in (first, second)] if 2 * shared < len(first) else []
    for j in rivals:
        # A later column may hold agents too: as words, as each agent's friends, or as a better match.
        is_listing = (
            is_keyed and len(table.sample(j)) > 2 and all(len(set(row)) == len(row) for row in table.head)
        )
        if (kinds[0] == {"word"} or is_listing) and table.sample(j) & (
            table.sample(ends[0]) | table.sample(ends[1])
        ):
            raise ask(table)
        rival = set(map(str, table.cells([j]).distinct)) if sides else set()
        if sides and (
            not shared or any(len(rival & x) / len(rival | x) > shared / len(first) for x in sides)
        ):
            raise ask(table)


def refuse_header_as_edge(table: SourceTable, ends: list[int], cells: Cells) -> None:
    """Refuse a first row that counts nodes and edges, is of another kind, or whose words never recur."""
    top, *below = table.head
    first, rows = [top[j] for j in ends[:2]], len(cells.codes) - 1
    if any(map(is_value, top)):
        kinds = {kind_of(row[j]) for row in below for j in ends}
        is_odd = (first == ["0", "1"] and kinds == {"word"}) or (
            set(map(kind_of, first)) == {"word"} and kinds == {"whole"}
        )
        counts = (
            rows >= 10
            and first[1] == str(rows)
            and first[0].isdecimal()
            and int(first[0]) >= len(cells.distinct) - 2
        )
        is_odd = is_odd or counts
    elif is_odd := bool(below) and not any(x in row for row in below for x in first):
        lonely = (np.bincount(cells.codes.ravel() + 1)[cells.codes + 1] == 1).all(axis=1)
        # node1,node2 is a header unless the others are node3, node4 and so on.
        stem = GENERIC.fullmatch(",".join(map(words.plain, first)))
        generic = stem and not (stem[1] and words.plain(below[0][0]).startswith(stem[1]))
        is_odd = bool(lonely[0] and (generic or lonely.mean() < 0.25))
    if is_odd:
        raise table.error(0, f"{listed(top)} may be a header or an edge; ", give_either("header"))
