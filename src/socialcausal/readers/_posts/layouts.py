"""Tables of posts: which layout they have, and which column is which."""

import re
from dataclasses import dataclass

import numpy as np

from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import InputError, Message, option
from socialcausal.readers._files.log import quoted
from socialcausal.readers._posts.times import Bin, Times, header_times, read_times
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import Cells, ErrorAt, number_in, objects
from socialcausal.readers._tables.matching import Roster
from socialcausal.readers._tables.table import Column, Columns, SourceTable

# Probabilities that were rounded to two decimals still sum to 1 within this.
ROUNDED_SUM_TOLERANCE = 0.02
# A table without a header that has this many columns has one for each time.
MIN_WIDE_COLUMNS = 10
VERDICT = re.compile(r"pos(itive)?|neg(ative)?|neu(tral)?|label_\d", re.I)
SCORE_OR_TEXT = Message(option("score"), " or ", option("text"))


@dataclass
class PostOptions:
    """What the caller said about the table."""

    layout: str | None
    user: Column | None
    time: Column | None
    score: Columns | None
    text: Column | None
    bin: Bin
    dayfirst: bool | None


@dataclass
class RawPosts:
    """Post i is by `labels[users[i]]` (−1: by nobody), at `times[i]`, with `scores[i]` or else a text."""

    users: Integers
    labels: Labels
    times: Times
    scores: Floats
    error_at: ErrorAt
    hypotheses: tuple[str, ...] = ("positive", "negative")
    scale: str | None = None
    texts: Cells | None = None
    span: Times | None = None
    """For a wide table, all of its times, whether or not anyone posted."""


def raw_posts(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    names_score = asked.score is not None or asked.text is not None
    if (asked.layout or ("long" if names_score else _layout(table, roster, asked))) == "long":
        return _long(table, roster, asked)
    if names_score:
        cause = "every cell of a wide table is a score, so "
        raise InputError(cause, option("score"), " and ", option("text"), " do not apply")
    if _users_across(table, roster, asked):
        return _column_for_each_user(table, asked)
    return _row_for_each_user(table, roster, asked)


def _layout(table: SourceTable, roster: Roster, asked: PostOptions) -> str:
    timed = asked.time is not None or table.having(words.TIME)
    if table.names is not None:
        times = sum(bool(name) and words.is_value(name) for name in table.names)
        wide = _users_across(table, roster, asked) or (not timed and 2 * times >= table.width > 2)
        return "wide" if wide else "long"
    if not timed and len(table.used) >= MIN_WIDE_COLUMNS:
        return "wide"
    if timed or len(table.used) <= 3 or _sum_to_one(table, table.used[2:]):
        return "long"
    cause = f"there are {table.width} columns and no header; give "
    long = option("user"), ", ", option("time"), " and ", option("score"), " as positions from 0, or "
    raise table.log.error(cause, *long, option("layout", "wide"), " if each row is a user")


def _users_across(table: SourceTable, roster: Roster, asked: PostOptions) -> bool:
    """Whether the header names users, so that each row is a time."""
    if table.names is None or asked.user is not None or table.having(words.USER):
        return False
    names = [table.names[j] for j in table.used]
    agents = [name for name in names if name in roster]
    timed = asked.time is not None or bool(table.having(words.TIME))
    return 2 * len(agents) >= len(names) and (timed or not all(map(words.is_value, agents)))


def _sum_to_one(table: SourceTable, columns: list[int]) -> bool:
    if len(columns) < 2 or not all(map(table.is_numeric, columns)):
        return False
    sums = table.numbers(columns, "a score").sum(axis=1)
    return bool(np.mean(np.abs(sums - 1) <= ROUNDED_SUM_TOLERANCE) > 0.5)


def _user_column(table: SourceTable, roster: Roster, asked: PostOptions) -> int | None:
    if asked.user is not None:
        return table.column(asked.user, "user")
    for names in (words.USER, words.ANY_NAME):
        if found := table.having(names):
            # Of user_id and user_name, say, take the one that the network uses.
            known = [j for j in found if any(row[j] in roster for row in table.head)]
            return known[0] if len(known) == 1 else table.find(names, "user")
    return None


def _long(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    user = _user_column(table, roster, asked)
    time = table.find(words.TIME, "time") if asked.time is None else table.column(asked.time, "time")
    text = None if asked.text is None else table.column(asked.text, "text")
    scores = [] if asked.score is None else table.columns(asked.score, "score")
    if text is not None and scores:
        raise InputError("give ", SCORE_OR_TEXT, ", not both")
    free = [j for j in table.used if j not in (user, time, text, *scores)]
    if table.names is None:
        user = free.pop(0) if user is None and free else user
        time = free.pop(0) if time is None and free else time
    if user is None or time is None:
        role = "user" if user is None else "time"
        raise table.column_error(f"no column is known to hold the {role}, so give ", option(role))
    if text is None and not scores:
        scores, text = _score_columns(table, free)
    what = f"text in {table.title(text)}" if text is not None else f"score in {table.titles(scores, ', ')}"
    table.log.note(f"Each row is a post: user in {table.title(user)}, time in {table.title(time)}, {what}.")

    users, times = table.labels([user]), read_times(table, time, asked.bin, asked.dayfirst)
    values = table.numbers(scores, "a score") if scores else np.empty((len(times), 1))
    found = RawPosts(users.codes[:, 0], users.distinct, times, values, table.error)
    if text is not None:
        found.texts, found.scale = table.cells([text]), "probability"
    elif len(scores) > 1:
        found.hypotheses = tuple(table.names[j] if table.names else str(i) for i, j in enumerate(scores))
    elif table.names:
        found.scale = words.SCALES.get(table.roles[scores[0]])
    return found


def _score_columns(table: SourceTable, free: list[int]) -> tuple[list[int], int | None]:
    """The columns of scores, or else the column of text."""
    _refuse_verdicts(table, free)
    ids = {j for j, name in enumerate(table.names or []) if words.plain(name).endswith(("id", "idstr"))}
    taken = set(range(table.width)) - set(free)
    numeric = [j for j in free if table.is_numeric(j)]
    if table.names is None:
        if len(free) == 1 and not numeric and np.mean([" " in row[free[0]] for row in table.head]) > 0.5:
            return [], free[0]
        if len(free) == 1 or _sum_to_one(table, free):
            return free, None
    elif (score := table.find(words.SCORE | set(words.SCALES), "score", taken)) is not None:
        return [score], None
    elif _sum_to_one(table, shares := [j for j in numeric if _may_be_shares(table, j)]):
        return shares, None
    elif (text := table.find(words.TEXT, "text", taken | set(numeric) | ids)) is not None:
        return [], text
    elif len(free) == 1:
        return free, None
    raise table.column_error("no column is known to hold the score, so give ", SCORE_OR_TEXT)


def _refuse_verdicts(table: SourceTable, free: list[int]) -> None:
    """A classifier's confidence in "negative" would pass for a high score."""
    for j in free:
        cells = [row[j] for row in table.head if row[j]]
        if cells and all(map(VERDICT.fullmatch, cells)):
            cause = f"{table.title(j)} holds words such as {quoted(cells[0])}, so a score beside it may be a "
            raise table.log.error(cause, "classifier's confidence and not a belief; give ", SCORE_OR_TEXT)


def _may_be_shares(table: SourceTable, column: int) -> bool:
    numbers = [number_in(row[column].replace(",", "."), ".") for row in table.head]
    return 2 * sum(x is not None and 0 <= x <= 1 for x in numbers) > len(numbers)


def _row_for_each_user(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    def header_error(_: int, *problem: str) -> InputError:
        return table.log.error(*problem, place="header")

    user = _user_column(table, roster, asked)
    if user is None and _holds_labels(table, roster, first := 0 if table.names else table.used[0]):
        user = first
    columns = [j for j in table.used if j != user]
    if not columns:
        raise table.log.error("there is no column of scores")
    scores = table.numbers(columns, "a score")
    users: Integers
    if user is None:
        users, labels = np.arange(len(scores)), _row_labels(len(scores), table, roster)
    else:
        cells = table.labels([user])
        users, labels = cells.codes[:, 0], cells.distinct
        if (twice := np.bincount(users[users >= 0], minlength=1) > 1).any():
            problem = "has several rows; if each is a post, give "
            raise cells.error(int(twice.argmax()), problem, option("layout", "long"))
    names = [table.names[j] for j in columns] if table.names else []
    if names and all(numbered := [re.fullmatch(r"[A-Za-z]+[ _.]?(\d+)", name) for name in names]):
        names = [match[1] for match in numbered if match]  # day1, day2...
    times = np.arange(len(columns), dtype=np.float64)
    if names:
        header = Cells(np.arange(len(names))[None], objects(names), None, header_error)
        times = header_times(header, asked.bin, asked.dayfirst, table.log)
    table.log.note("Each row is a user, and each column a time.")
    return _from_grid(scores, users[:, None], labels, times[None, :], table)


def _holds_labels(table: SourceTable, roster: Roster, column: int) -> bool:
    if table.names:
        return not table.names[column] or not re.search(r"\d", table.names[column])
    cells = [row[column] for row in table.head]
    are_agents = len(set(cells)) == len(cells) and 2 * sum(x in roster for x in cells) > len(cells)
    return are_agents or not table.is_numeric(column)


def _row_labels(count: int, table: SourceTable, roster: Roster) -> Labels:
    """Rows without names belong to agents that are numbered, from 0 or from 1."""
    if table.row_labels is not None:
        return table.row_labels
    choices = [objects(list(map(str, range(first, first + count)))) for first in (0, 1)]
    fits = count in (len(roster.agents), roster.full_size)
    whole = [x for x in choices if fits and sum(label in roster for label in x) == len(roster.agents)]
    if len(whole) != 1:
        cause = f"its {count:,} rows have no names, and do not match the agents in number and numbering"
        raise table.log.error(cause, "; put each user's label in a first column")
    table.log.note(f"The rows have no names, so the first is agent {quoted(whole[0][0])}, and so on.")
    return whole[0]


def _column_for_each_user(table: SourceTable, asked: PostOptions) -> RawPosts:
    names = table.names or []
    time = table.find(words.TIME | {""}, "time") if asked.time is None else table.column(asked.time, "time")
    columns = [j for j in table.used if j != time]
    scores = table.numbers(columns, "a score")
    if time is None:
        times = np.arange(len(scores), dtype=np.float64)
    else:
        times = read_times(table, time, asked.bin, asked.dayfirst)
    table.log.note("Each row is a time, and each column a user.")
    labels = objects([names[j] for j in columns])
    return _from_grid(scores, np.arange(len(columns))[None, :], labels, times[:, None], table)


def _from_grid(scores: Floats, users: Integers, labels: Labels, times: Times, table: SourceTable) -> RawPosts:
    """A post for each cell that is not empty. `users` and `times` broadcast to `scores`."""
    posted = scores == scores
    table.log.count("empty cells, read as silence", posted.size - np.count_nonzero(posted))

    def error_at(post: int, *problem: str) -> InputError:
        return table.error(int(np.nonzero(posted)[0][post]), *problem)

    who, when = (np.broadcast_to(x, scores.shape)[posted] for x in (users, times))
    return RawPosts(who, labels, when, scores[posted][:, None], error_at, span=times[times == times])
