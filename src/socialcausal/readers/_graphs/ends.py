"""Which columns of a table hold the ends of its edges. Where more than one reading is sensible, this asks."""

import re

import numpy as np

from socialcausal.errors import InputError, argument, option
from socialcausal.readers._graphs.exports import is_response
from socialcausal.readers._log import as_list
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import Cells, is_value, kind_of
from socialcausal.readers._tables.table import SourceTable

NOT_ENDS = words.WEIGHT | words.SCORE | words.TEXT | words.OTHER
NOMINEE = re.compile(r"(alter|friend|nomin|choice|advis|contact|tie|follow|target)\D*\d\d?")
PAIRED = {word + number for word in words.USER | {"id"} for number in "12"}
GENERIC = re.compile(r"u,v|i,j|([a-z]+)[1a],\1[2b]")
SPAN = {"from", "to", "start", "end"}
YEAR = re.compile(r"(19|20)\d\d")
# With fewer distinct labels, their kinds and whether they recur may be chance.
MIN_LABELS = 3


def _ask(table: SourceTable, doubt: str = "its ends are unclear") -> InputError:
    return table.column_error(doubt, "; give an edge's two ends, by name or from 0, as ", option("columns"))


def end_columns(table: SourceTable) -> tuple[list[int], bool]:
    """The column of u and those of v, and whether the caller or the header vouches for them."""
    if (columns := table.options.columns) is not None:
        if len(asked := as_list(columns)) != 2:
            raise InputError(argument("columns"), f" must name the two ends of an edge, not {columns!r}")
        return table.columns([asked[0], *as_list(asked[1])], "columns"), True
    if len(free := table.used) < 2:
        raise table.column_error("an edge needs two columns, but there is one; check ", option("separator"))
    if table.names is None:
        return free[:2], False
    if free[2:]:
        free = [j for j in free if table.roles[j] not in words.TIME | {""} and not _holds_times(table, j)]
    if found := _ends_by_role(table, free):
        return found
    ends = [j for j in free if table.roles[j] not in NOT_ENDS]
    if len(table.having(PAIRED)) == 2 or [table.roles[j] for j in ends[:2]] == ["start", "end"]:
        ends = table.having(PAIRED) or ends[:2]
    if len(ends) != 2 or set(ends) & set(table.having({"label", "id"} if table.used[2:] else {"label"})):
        raise _ask(table)
    return ends, False


def _holds_times(table: SourceTable, column: int) -> bool:
    """Beside two other columns, "from" and "to" may head a span of years."""
    is_span = table.roles[column] in SPAN and sum(x not in NOT_ENDS | SPAN for x in table.roles) > 1
    are_years = is_span and all(map(YEAR.fullmatch, table.sample(column) or [""]))
    return are_years or table.kinds(column) in ({"date"}, {"clock"})


def _ends_by_role(table: SourceTable, free: list[int]) -> tuple[list[int], bool] | None:
    """As `end_columns`, from the first pair of roles that the header has."""
    roles = words.USER, words.FOLLOWER, words.FOLLOWEE, words.SOURCE, words.TARGET
    users, followers, followees, sources, targets = ([j for j in table.having(x) if j in free] for x in roles)
    responses = [j for j in free if is_response(table, j)]
    # Beside a user, "followers" and "following" may be counts, so nothing vouches for them.
    sure = [([] if users else followers, followees), (sources, targets), (users or sources, responses)]
    for first, second in [*sure, (followers, followees), (users, followers), (users, followees)]:
        if first and second:
            # Of an id and a name, take the one that is like the other end.
            ends = ([j for j in first if table.kinds(j) == table.kinds(second[0])] or first) + second
            if len(ends) > 2:
                raise _ask(table, f"{table.titles(*ends, joint=', ')} all fit")
            return sorted(ends) if second in (followers, followees) else ends, (first, second) in sure
    nominees = [j for j in free if NOMINEE.fullmatch(table.roles[j])]
    keys = users or sources or followers or table.having(words.ANY_NAME)
    return (keys + nominees, True) if len(keys) == 1 < len(nominees) else None


def require_one_reading(table: SourceTable, ends: list[int], cells: Cells, weight: int | None) -> None:
    """Refuse ends that nothing vouches for, unless the cells themselves show that they are the ends."""
    later = [] if table.names else [j for j in table.used[2:] if j != weight and table.kinds(j)]
    kinds, is_telling = [table.kinds(j) for j in ends], min(len(table.sample(j)) for j in ends) >= MIN_LABELS
    node = re.fullmatch(r"# (\S+)", "".join(table.comments[-1:]))
    if node and not table.names and kinds[0] == {kind_of(node[1])} and kinds[1] <= {"whole", "fraction"}:
        raise _ask(table, f"{node[0]!r} may head a node's weighted neighbours, as in LGL, which is not read")
    if all(kinds) and not kinds[0] & kinds[1] and (later or is_telling):
        raise _ask(table, f"{table.titles(*ends)} hold different things, such as names and numbers")
    if {"boolean"} in kinds or (later and ({"date"} in kinds or {"fraction"} in kinds)):
        raise _ask(table)

    sides, rows = np.zeros((2, len(cells.distinct) + 1), bool), len(cells.codes)
    sides[0, cells.codes[:, 0]] = sides[1, cells.codes[:, 1]] = True
    first, second = sides[:, :-1]  # whether each label is in that column
    shared = np.count_nonzero(first & second) / max(len(first), 1)
    is_keyed = first.sum() > 0.8 * rows and rows + bool(table.names) > MIN_LABELS  # a row for each agent
    is_unknown = table.names and rows > 2 and not table.having(words.FOLLOWER | words.FOLLOWEE | PAIRED)
    if (is_keyed or is_unknown) and not shared and min(first.sum(), second.sum()) > 1:
        raise _ask(table, f"no label is in both {table.titles(*ends)}, as in a table about agents")

    # A later column of the same kind may hold agents too, unless it holds times and the ends do not.
    timed = set(filter(table.holds_dates, ends + later))
    rivals = [j for j in later if table.kinds(j) & kinds[0] and (j not in timed or timed & set(ends))]
    if rivals and kinds[0] == {"whole"}:
        has_few_values = len(first) < MIN_LABELS or np.mean(cells.codes[:, 0] == cells.codes[:, 1]) > 1 / 3
        if len(later) > 3 or (has_few_values and rows > 3):
            raise _ask(table, "this may be a matrix, but it is not square")
    for j in rivals:
        sample, near = table.sample(j), table.sample(ends[0]) | table.sample(ends[1])
        # A small number may be a weight as well as an agent, unless each row is an agent and its choices.
        nominates = is_keyed and len(sample) >= MIN_LABELS and all(len(set(x)) == len(x) for x in table.head)
        if sample & near and (nominates or kinds[0] == {"word"}):
            raise _ask(table)
        if not shared and len(sample) >= len(table.sample(ends[1])):  # as in "ann retweets bo"
            raise _ask(table)
        if shared <= 0.5:  # then see whether it has more labels in common with an end than the ends have
            rival = set(map(str, table.cells([j]).distinct))
            labels = (set(map(str, cells.distinct[side])) for side in (first, second))
            if any(len(rival & x) > shared * len(rival | x) for x in labels):
                raise _ask(table)


def may_be_header(table: SourceTable, ends: list[int], cells: Cells) -> bool:
    """Whether the first row counts the nodes and edges, is of another kind, or has words that never recur."""
    top, *below = table.head
    first, rows = [top[j] for j in ends[:2]], len(cells.codes) - 1
    if rows >= 10 and first[0].isdecimal() and first[1] == str(rows):
        return int(first[0]) >= len(cells.distinct) - 2
    if any(map(is_value, top)):
        kinds, under = set(map(kind_of, first)), {kind_of(row[j]) for row in below for j in ends}
        return (kinds == {"word"} and under == {"whole"}) or (first == ["0", "1"] and under == {"word"})
    if not below or any(x in row for row in below for x in first):
        return False
    lonely = (np.bincount(cells.codes.ravel() + 1)[cells.codes + 1] == 1).all(axis=1)
    # node1,node2 is a header unless the others are node3, node4 and so on.
    stem = GENERIC.fullmatch(",".join(map(words.plain, first)))
    is_generic = stem and not (stem[1] and words.plain(below[0][0]).startswith(stem[1]))
    return bool(lonely[0] and (is_generic or lonely.mean() <= 0.25))
