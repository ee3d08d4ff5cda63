"""Which columns of a table hold the ends of its edges. Where more than one reading is sensible, this asks."""

import re

import numpy as np

from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files.log import as_list, give_either, listed
from socialcausal.readers._graphs.exports import is_response
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import is_value, kind_of
from socialcausal.readers._tables.table import Cells, SourceTable

ROLES = (words.USER, words.FOLLOWER, words.FOLLOWEE, words.SOURCE, words.TARGET)
NOT_ENDS = words.WEIGHT | words.SCORE | words.TEXT | words.OTHER
NOMINEE = re.compile(r"(alter|friend|nomin|choice|advis|contact|tie|follow|target)\D*\d\d?")
PAIRED = {word + number for word in words.USER | {"id"} for number in "12"}
GENERIC = re.compile(r"u,v|i,j|([a-z]+)[1a],\1[2b]")
YEAR = re.compile(r"(19|20)\d\d")
EPOCH = re.compile(r"\d{9,10}(\d{3})?")
# With fewer distinct labels, their kinds and whether they recur may be chance.
MIN_TELLING_LABELS = 3


def _ask(table: SourceTable, doubt: str = "its ends are unclear") -> InputError:
    return table.column_error(doubt, "; give an edge's two ends, by name or from 0, as ", option("columns"))


def end_columns(table: SourceTable, columns: object) -> tuple[list[int], bool]:
    """The column of u and those of v, and whether the caller or the header vouches for them."""
    if columns is not None:
        if len(asked := as_list(columns)) != 2:
            raise InputError(argument("columns"), f" must name the two ends of an edge, not {columns!r}")
        return table.columns([asked[0], *as_list(asked[1])], "columns"), True
    if len(free := table.used) < 2:
        raise table.column_error("an edge needs two columns, but there is one; check ", option("separator"))
    if table.names is None:
        return free[:2], False
    if free[2:]:  # "from" and "to" also head a span of time
        free = [j for j in free if table.roles[j] not in words.TIME | {""} and not _holds_times(table, j)]
    users, followers, followees, sources, targets = ([j for j in table.having(x) if j in free] for x in ROLES)
    # Beside a user, "followers" and "following" may be counts, so those come last and are checked.
    pairs = [] if users else [(followers, followees)]
    pairs += [(sources, targets), (users or sources, [j for j in free if is_response(table, j)])]
    for first, second in [*pairs, (followers, followees), (users, followers), (users, followees)]:
        if first[1:] and second:  # of an id and a name, the one that is like the other end
            first = [j for j in first if table.kinds(j) == table.kinds(second[0])] or first
        if first and second:
            if len(ends := first + second) > 2:
                raise _ask(table, f"{table.titles(ends, ', ')} all fit")
            return sorted(ends) if second in (followers, followees) else ends, (first, second) in pairs
    nominees = [j for j in free if NOMINEE.fullmatch(table.roles[j])]
    if nominees[1:] and len(keys := users or sources or followers or table.having(words.ANY_NAME)) == 1:
        return keys + nominees, True
    ends = [j for j in free if table.roles[j] not in NOT_ENDS]
    if len(table.having(PAIRED)) == 2 or [table.roles[j] for j in ends[:2]] == ["start", "end"]:
        ends = table.having(PAIRED) or ends[:2]
    if len(ends) != 2 or set(ends) & set(table.having({"label", "id"} if table.used[2:] else {"label"})):
        raise _ask(table)
    return ends, False


def _holds_times(table: SourceTable, column: int) -> bool:
    kinds = {"date" if YEAR.fullmatch(cell) else kind_of(cell) for cell in table.sample(column)} - {""}
    return kinds in ({"date"}, {"clock"})


def require_one_reading(table: SourceTable, ends: list[int], cells: Cells, weight: int | None) -> None:
    """Refuse ends that nothing vouches for, unless the cells themselves show that they are the ends."""
    sides = np.zeros((2, len(cells.distinct) + 1), bool)
    sides[0, cells.codes[:, 0]] = sides[1, cells.codes[:, 1]] = True
    first, second = sides[:, :-1]
    shared, rows = np.count_nonzero(first & second) / max(len(first), 1), len(cells.codes)
    others = [] if table.names else [j for j in table.used[2:] if j != weight and table.kinds(j)]
    kinds, samples = [table.kinds(j) for j in ends], [table.sample(j) for j in ends]
    if all(kinds) and not kinds[0] & kinds[1] and (others or min(map(len, samples)) >= MIN_TELLING_LABELS):
        raise _ask(table, f"{table.titles(ends)} hold different things, such as names and numbers")
    if {"boolean"} in kinds or (others and ({"date"} in kinds or {"fraction"} in kinds)):
        raise _ask(table)
    is_keyed = first.sum() > 0.8 * rows and rows + bool(table.names) > MIN_TELLING_LABELS
    is_unknown = table.names and rows > 2 and not table.having(words.FOLLOWER | words.FOLLOWEE | PAIRED)
    if (is_keyed or is_unknown) and not shared and min(first.sum(), second.sum()) > 1:
        raise _ask(table, f"no label is in both {table.titles(ends)}, as in a table about agents")
    # A later column of the same kind may hold agents too, unless it holds times and the ends do not.
    timed = {j for j in ends + others if all(map(EPOCH.fullmatch, table.sample(j)))}
    for j in (j for j in others if table.kinds(j) & kinds[0] and (j not in timed or timed & set(ends))):
        few_values = len(first) < 3 or 3 * np.count_nonzero(cells.codes[:, 0] == cells.codes[:, 1]) > rows
        if kinds[0] == {"whole"} and (len(others) > 3 or (few_values and rows > 3)):
            raise _ask(table, "this may be a matrix, but it is not square")
        nominates = is_keyed and len(table.sample(j)) > 2 and all(len(set(x)) == len(x) for x in table.head)
        if not shared or ((nominates or kinds[0] == {"word"}) and table.sample(j) & set.union(*samples)):
            raise _ask(table)
        if shared < 0.5:  # then see whether it has more labels in common with an end than the ends have
            rival = set(map(str, table.cells([j]).distinct))
            labels = (set(map(str, cells.distinct[side])) for side in (first, second))
            if any(len(rival & x) > shared * len(rival | x) for x in labels):
                raise _ask(table)


def refuse_header_as_edge(table: SourceTable, ends: list[int], cells: Cells) -> None:
    """Refuse a first row that is of another kind, counts the nodes and edges, or whose words never recur."""
    top, *below = table.head
    first, rows = [top[j] for j in ends[:2]], len(cells.codes) - 1
    if any(map(is_value, top)):
        kinds = set(map(kind_of, first)), {kind_of(row[j]) for row in below for j in ends}
        is_odd = kinds == ({"word"}, {"whole"}) or (first == ["0", "1"] and kinds[1] == {"word"})
        if rows >= 10 and first[1] == str(rows) and first[0].isdecimal():
            is_odd = int(first[0]) >= len(cells.distinct) - 2
    elif is_odd := bool(below) and not any(x in row for row in below for x in first):
        lonely = (np.bincount(cells.codes.ravel() + 1)[cells.codes + 1] == 1).all(axis=1)
        # node1,node2 is a header unless the others are node3, node4 and so on.
        stem = GENERIC.fullmatch(",".join(map(words.plain, first)))
        generic = stem and not (stem[1] and words.plain(below[0][0]).startswith(stem[1]))
        is_odd = bool(lonely[0] and (generic or lonely.mean() < 0.25))
    if is_odd:
        raise table.error(0, f"{listed(top)} may be a header or an edge; ", give_either("header"))
