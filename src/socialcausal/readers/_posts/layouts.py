"""Tables of posts: which layout they have, and which column is which."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import InputError, Message, option
from socialcausal.readers._log import Rows, listed, quoted
from socialcausal.readers._posts.scales import ROUNDED_SUM_TOLERANCE, varying
from socialcausal.readers._posts.times import MIDNIGHT, Times
from socialcausal.readers._roster import Roster
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import Cells, is_value, kind_of, number_in, objects
from socialcausal.readers._tables.table import FrameTable, SourceTable

# A table without a header that has this many columns has one for each time.
MIN_WIDE_COLUMNS = 10
# A classifier's verdicts, and the names of their columns.
VERDICT = re.compile(r"(\w+ )?(pos(itive)?|neg(ative)?|neu(tral)?)|label_\d|\d stars?", re.I)
CLASS = re.compile(r"^(sentiment|stance)?(label|class)$|^pred|pred(icted|iction)?$|^emotion$")
DATE_PARTS = ["year", "month", "day"]
STAMP = re.compile(r"(\d+[-/.]\d\d?[-/.]\d+|\d{4}-\d\d|\d+)")
TOPIC = {"topic", "issue", "question", "item", "claim", "theme", "variable", "measure"}
SCORE_OR_TEXT = Message(option("score"), " or ", option("text"))


@dataclass
class RawPosts(Rows):
    """Post i is by `labels[users[i]]` (−1: by nobody), at `times[i]`, with `scores[i]` or else a text."""

    table: SourceTable
    users: Integers
    labels: Labels
    times: Times
    scores: Floats
    hypotheses: tuple[str, ...] = ("positive", "negative")
    scale: str = "probability"
    """What the name of the scores' column suggests."""
    texts: Cells | None = None
    span: Times | None = None
    """For a wide table, all of its times, whether or not anyone posted."""
    rows: Integers | None = None
    """For a wide table, each post's row."""

    def __post_init__(self) -> None:
        super().__init__(self.table.log)
        gone = self.table.left_out
        self.left_out = gone[self.rows] if self.rows is not None and gone.ndim else gone

    def place(self, row: int) -> str:
        return self.table.place(row if self.rows is None else self.rows[row])

    def refuse_topics(self) -> None:
        """Opinions of different things are no one series."""
        table = self.table
        chosen = [table.column(name, "where") for name in self.options.where or ()]
        for j in sorted(set(table.having(TOPIC)) - set(chosen)):
            cells, rows = table.cells([j]), np.flatnonzero(~self.left_out)
            codes = np.unique(cells.codes[rows if self.rows is None else self.rows[rows]])
            if len(topics := cells.distinct[codes[codes >= 0]]) > 1:
                cause = f"{table.titles(j)} holds {listed(topics)}; pick one, as in "
                pick = option("where", {table.name(j): str(topics[0])})
                raise self.log.error(cause, pick, ", or average them with ", option("pool", True))


def raw_posts(table: SourceTable, roster: Roster) -> RawPosts:
    if (layout := table.options.layout) == "long" or not (layout or _is_wide(table, roster)):
        return _long(table, roster)
    if table.options.text is not None:
        raise InputError("every cell of a wide table is a score, so ", option("text"), " does not apply")
    return _column_for_each_user(table) if _users_across(table, roster) else _row_for_each_user(table, roster)


def _is_wide(table: SourceTable, roster: Roster) -> bool:
    asked = table.options
    timed = asked.time is not None or bool(table.having(words.TIME | {"year", "month"}))
    if asked.score is not None or asked.text is not None:
        return "*" in str(asked.score) and not timed
    if table.names is not None:
        times = sum(bool(name) and is_value(re.sub("^X", "", name)) for name in table.names)
        return _users_across(table, roster) or (not timed and 2 * times >= table.width > 2)
    if not timed and len(table.used) >= MIN_WIDE_COLUMNS:
        return True
    if timed or len(table.used) <= 3 or _sum_to_one(table, table.used[2:]):
        return False
    long = option("user"), ", ", option("time"), " and ", option("score"), " as positions from 0, or "
    raise table.column_error("give ", *long, option("layout", "wide"), " if each row is a user")


def _users_across(table: SourceTable, roster: Roster) -> bool:
    """Whether the header names users, so that each row is a time."""
    if table.names is None or table.options.user is not None or table.having(words.USER):
        return False
    agents = [table.names[j] for j in table.used if table.names[j] in roster]
    timed = table.options.time is not None or bool(table.having(words.TIME))
    return 2 * len(agents) >= len(table.used) and (timed or not all(map(is_value, agents)))


def _head_numbers(table: SourceTable, columns: list[int]) -> Floats:
    return np.array([[number_in(row[j].replace(",", ".")) for j in columns] for row in table.head], float)


def _sum_to_one(table: SourceTable, columns: list[int]) -> bool:
    excess = np.abs(_head_numbers(table, columns).sum(axis=1) - 1) - ROUNDED_SUM_TOLERANCE
    return len(columns) > 1 and bool(np.sum(excess <= 0) > np.sum(excess > 0))


def _user_column(table: SourceTable, roster: Roster) -> list[int]:
    roles = words.USER if table.having(words.USER) else words.SOURCE | words.ANY_NAME
    # Of user_id and user_name, say, take the one that the network uses.
    strangers = [j for j in table.having(roles) if not any(x in roster for x in table.sample(j))]
    return table.find("user", roles, strangers) or table.find("user", roles)


def _time_columns(table: SourceTable, roles: frozenset[str] = words.TIME) -> list[int]:
    """One column, or those that make a time together."""
    named = table.find("time", several=True)
    found = named or table.having(roles)
    hours = [j for j in found if table.kinds(j) == {"clock"}]
    days = [j for j in table.having(words.TIME) if hours and table.kinds(j) == {"date"}]
    days = [j for j in days if ":" not in "".join(table.sample(j)).replace(MIDNIGHT, "")]
    if len(days) == len(hours) == 1 and set(found) <= {*days, *hours}:
        return days + hours
    parts = [j for part in [*DATE_PARTS, "week"] for j in table.having({part})]
    if named or not set(found) < set(parts):
        return named or table.find("time", roles)
    names = [table.roles[j] for j in parts]
    if names not in (["month"], DATE_PARTS[: len(names)]):
        raise table.column_error(f"{table.titles(*parts)} make no whole date; give ", option("time"))
    return parts


def _long(table: SourceTable, roster: Roster) -> RawPosts:
    asked, user, time = table.options, _user_column(table, roster), _time_columns(table)
    text, scores = table.find("text"), table.find("score", several=True)
    if text and scores:
        raise InputError("give ", SCORE_OR_TEXT, ", not both")
    free = [j for j in table.used if j not in user + time + text + scores]
    for role, columns in (("user", user), ("time", time)):
        if not columns and (table.names or not free):
            raise table.column_error(f"no column is known to hold the {role}, so give ", option(role))
        if not columns:  # without a header they come in this order
            columns.append(free.pop(0))
    if not (text or scores):
        scores, text = _score_columns(table, free)
    parts = {"user": user, "time": time, "text": text, "score": scores}
    places = [f"{role} in {table.titles(*found, joint=', ')}" for role, found in parts.items() if found]
    table.log.note(f"Each row is a post: {', '.join(places)}.")

    table.numbers_next = scores[0] if len(scores) == 1 else None
    users, times = table.labels(user), asked.clock.read(table, time)
    # An export may also say when each account was made.
    for j in filter(table.holds_dates, free if asked.time is None else ()):
        if not _changes(times.view(np.int64), users) and _changes(table.cells([j]).codes[:, 0], users):
            cause = f"each user has one {table.titles(*time)}, so the time may be {table.titles(j)}; give "
            raise table.log.error(cause, option("time"))
    values = asked.scale.read(table, scores) if scores else np.zeros((len(times), 1))
    found = RawPosts(table, users.codes[:, 0], users.distinct, times, values)
    if text:
        found.texts = table.cells(text)
    elif len(scores) > 1:
        found.hypotheses = tuple(table.names[j] if table.names else str(i) for i, j in enumerate(scores))
    else:
        found.scale = words.SCALES.get(table.roles[scores[0]], found.scale)
    return found


def _changes(values: Any, users: Cells) -> bool:
    return bool(varying(users.codes[:, 0] + 1, values[:, None], len(users.distinct) + 1).any())


def _score_columns(table: SourceTable, free: list[int]) -> tuple[list[int], list[int]]:
    """The columns of scores, or else the column of text."""
    scale = table.options.scale
    samples, taken = {j: table.sample(j) for j in free}, set(range(table.width)) - set(free)
    if len(worded := [j for j in free if any(x.casefold() in (scale.words or ()) for x in samples[j])]) == 1:
        return worded, []
    numeric = list(filter(table.is_numeric, free))
    for j in free if numeric and free[1:] else ():
        is_class = CLASS.search(table.roles[j]) and "fraction" not in table.kinds(j)
        if samples[j] and (is_class or all(map(VERDICT.fullmatch, samples[j]))):
            cause = (
                f"beside classes such as {quoted(min(samples[j]))} in {table.titles(j)}, a score may be a "
            )
            raise table.column_error(cause, "classifier's confidence and not a belief; give ", SCORE_OR_TEXT)
    if score := table.find("score", words.SCORE | set(words.SCALES), taken):
        return score, []
    are_shares = (np.abs(_head_numbers(table, numeric) - 0.5) <= 0.5).mean(axis=0) > 0.5
    if _sum_to_one(table, shares := list(compress(numeric, are_shares))):
        return shares, []
    ids = {j for j, name in enumerate(table.words) if name.endswith(("id", "idstr"))}
    if text := table.find("text", words.TEXT, taken | set(numeric) | ids):
        return [], text
    if len(free) == 1 and table.names is None:
        is_prose = not numeric and 2 * sum(" " in x for x in samples[free[0]]) > len(samples[free[0]])
        return ([], free) if is_prose else (free, [])
    # Whole numbers under an unknown name are more often a count or a flag.
    if len(free) == 1 and (scale.is_given or "fraction" in table.kinds(free[0])):
        return free, []
    raise table.column_error("no column is known to hold the score, so give ", SCORE_OR_TEXT)


def _row_for_each_user(table: SourceTable, roster: Roster) -> RawPosts:
    if not (user := _user_column(table, roster)) and table.names:
        user = [] if re.search(r"\d", table.names[0]) else [0]
    elif not user:
        firsts = [row[table.used[0]] for row in table.head]
        are_agents = len(set(firsts)) == len(firsts) and 2 * sum(x in roster for x in firsts) > len(firsts)
        user = table.used[:1] if are_agents or not table.is_numeric(table.used[0]) else []
    columns, times = _timed_columns(table, [j for j in table.used if j not in user])
    scores = table.options.scale.read(table, columns)
    users: Integers
    if not user:
        users, labels = np.arange(len(scores)), _row_labels(len(scores), table, roster)
    else:
        cells = table.labels(user)
        users, labels = cells.codes[:, 0], cells.distinct
        if (twice := np.bincount(users[(users >= 0) & ~table.left_out], minlength=1) > 1).any():
            fix = option("layout", "long"), ", or else pick one with ", option("where")
            raise cells.error(int(twice.argmax()), "has several rows; if each is a post, give ", *fix)
    table.log.note("Each row is a user, and each column a time.")
    return _from_grid(scores, users[:, None], labels, times[None, :], table)


def _timed_columns(table: SourceTable, columns: list[int]) -> tuple[list[int], Times]:
    """The columns of a wide table's scores, and their times: from their names, or else by their order."""
    if not (columns := (named := table.find("score", several=True)) or columns):
        raise table.log.error("there is no column of scores")
    names = {j: table.names[j] for j in columns if table.names and re.search(r"\d", table.names[j])}
    # A name is a time, or an item with one in it: "trust3", or "X2024.01.31" from R.
    parts = [["", x] if is_value(x) or kind_of(x) == "date" else STAMP.split(x) for x in names.values()]
    items = list(dict.fromkeys("*".join(x[::2]) or "*" for x in parts))
    stamps = max(zip(*(x[1::2] for x in parts), strict=False), key=lambda x: len(set(x)), default=())
    if len(items) != 1 or len(set(stamps)) < len(named or names):
        if table.names and not named:
            cause = "the columns are not one item at several times; list those that are, or give "
            raise table.column_error(cause, option("score", items[0] if items[1:] else None))
        return columns, np.arange(len(columns), dtype=np.float64)
    if others := [j for j in columns if j not in names]:
        table.log.note(f"Left out, as no time is in the name: {table.titles(*others, joint=', ')}.")
    return list(names), table.options.clock.read(_Header([[x] for x in stamps], table.log), [0])


class _Header(FrameTable):
    def place(self, row: int) -> str:
        return "header"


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


def _column_for_each_user(table: SourceTable) -> RawPosts:
    asked, time = table.options, _time_columns(table, words.TIME | {""})
    others = [j for j in table.used if j not in time and table.roles[j] not in TOPIC]
    scores = asked.scale.read(table, columns := table.find("score", several=True) or others)
    times = asked.clock.read(table, time) if time else np.arange(len(scores), dtype=np.float64)
    table.log.note("Each row is a time, and each column a user.")
    labels = objects(list(map(table.name, columns)))
    return _from_grid(scores, np.arange(len(columns))[None, :], labels, times[:, None], table)


def _from_grid(scores: Floats, users: Integers, labels: Labels, times: Times, table: SourceTable) -> RawPosts:
    """A post for each cell that is not empty. `users` and `times` broadcast to `scores`."""
    posted = scores == scores
    table.log.count("empty cells, read as silence", posted.size - np.count_nonzero(posted))
    grid = users, times, np.arange(len(scores))[:, None]
    who, when, rows = (np.broadcast_to(x, scores.shape)[posted] for x in grid)
    return RawPosts(table, who, labels, when, scores[posted][:, None], span=times[times == times], rows=rows)
