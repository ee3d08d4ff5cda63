"""Tables of posts: which layout they have, and which column is which."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import InputError, Message, option
from socialcausal.readers._files.log import as_list, listed, quoted
from socialcausal.readers._posts.scales import ROUNDED_SUM_TOLERANCE, Scale, varying
from socialcausal.readers._posts.times import Clock, Times
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import is_value, kind_of, number_in, objects
from socialcausal.readers._tables.frames import FrameTable
from socialcausal.readers._tables.matching import Roster
from socialcausal.readers._tables.table import Cells, Rows, SourceTable

# A table without a header that has this many columns has one for each time.
MIN_WIDE_COLUMNS = 10
VERDICT = re.compile(r"pos(itive)?|neg(ative)?|neu(tral)?|label_\d|\d stars?", re.I)
CLASS = re.compile(r"(pred(icted|iction)?|sentiment|stance)?(label|class)|pred(icted|iction)?")
TOPIC = {"topic", "issue", "question", "item", "claim", "theme"}
SCORE_OR_TEXT = Message(option("score"), " or ", option("text"))


class PostOptions(NamedTuple):
    """What the caller said about the table, as in `read_posts`."""

    layout: str | None
    user: Any
    time: Any
    score: Any
    text: Any
    scale: Scale | None
    clock: Clock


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
        self.log, self.left_out = self.table.log, self.table.left_out
        if self.rows is not None and self.left_out.ndim:
            self.left_out = self.left_out[self.rows]

    def place(self, row: int) -> str:
        return self.table.place(row if self.rows is None else self.rows[row])

    def refuse_topics(self) -> None:
        """Opinions of different things are no one series."""
        table = self.table
        chosen = [table.column(name, "where") for name in self.log.options.where or ()]
        for j in sorted(set(table.having(TOPIC)) - set(chosen)):
            cells, rows = table.cells([j]), np.flatnonzero(~self.left_out)
            codes = np.unique(cells.codes[rows if self.rows is None else self.rows[rows]])
            if len(topics := cells.distinct[codes[codes >= 0]]) > 1 and table.names:
                fix = (
                    option("where", {table.names[j]: str(topics[0])}),
                    ", or average them with ",
                    option("pool", True),
                )
                raise self.log.error(f"{table.title(j)} holds {listed(topics)}; pick one, as in ", *fix)


def raw_posts(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    if (asked.layout or _layout(table, roster, asked)) == "long":
        return _long(table, roster, asked)
    if asked.text is not None:
        raise InputError("every cell of a wide table is a score, so ", option("text"), " does not apply")
    return (_column_for_each_user if _users_across(table, roster, asked) else _row_for_each_user)(
        table, roster, asked
    )


def _layout(table: SourceTable, roster: Roster, asked: PostOptions) -> str:
    timed = asked.time is not None or table.having(words.TIME | {"year", "month"})
    if asked.score is not None or asked.text is not None:
        return "wide" if "*" in str(asked.score) and not timed else "long"
    if table.names is not None:
        times = sum(bool(name) and is_value(name.removeprefix("X")) for name in table.names)
        return (
            "wide"
            if _users_across(table, roster, asked) or (not timed and 2 * times >= table.width > 2)
            else "long"
        )
    if not timed and len(table.used) >= MIN_WIDE_COLUMNS:
        return "wide"
    if timed or len(table.used) <= 3 or _sum_to_one(table, table.used[2:]):
        return "long"
    long = option("user"), ", ", option("time"), " and ", option("score"), " as positions from 0, or "
    raise table.column_error("give ", *long, option("layout", "wide"), " if each row is a user")


def _users_across(table: SourceTable, roster: Roster, asked: PostOptions) -> bool:
    """Whether the header names users, so that each row is a time."""
    if table.names is None or asked.user is not None or table.having(words.USER):
        return False
    agents = [table.names[j] for j in table.used if table.names[j] in roster]
    timed = asked.time is not None or bool(table.having(words.TIME))
    return 2 * len(agents) >= len(table.used) and (timed or not all(map(is_value, agents)))


def _sum_to_one(table: SourceTable, columns: list[int]) -> bool:
    sums = np.array(
        [[number_in(row[j].replace(",", ".")) for j in columns] for row in table.head], float
    ).sum(axis=1)
    return len(columns) > 1 and 2 * np.sum(np.abs(sums - 1) <= ROUNDED_SUM_TOLERANCE) > np.sum(sums == sums)


def _user_column(table: SourceTable, roster: Roster, asked: PostOptions) -> int | None:
    if asked.user is not None:
        return table.column(asked.user, "user")
    for names in (words.USER, words.SOURCE | words.ANY_NAME):
        if found := table.having(names):
            # Of user_id and user_name, say, take the one that the network uses.
            known = [j for j in found if any(x in roster for x in table.sample(j))]
            return known[0] if len(known) == 1 else table.find(names, "user")
    return None


def _time_columns(table: SourceTable, asked: PostOptions, roles: frozenset[str] = words.TIME) -> list[int]:
    """One column, or those that make a time together."""
    found = table.having(roles) if asked.time is None else table.columns(asked.time, "time")
    days = [
        j
        for j in table.having(words.TIME)
        if table.kinds(j) == {"date"} and ":" not in "".join(table.sample(j)).replace(" 00:00:00", "")
    ]
    hours = [j for j in found if table.kinds(j) == {"clock"}]
    if len(days) == len(hours) == 1 and set(found) <= {*days, *hours}:
        return days + hours
    if asked.time is not None:
        return found
    parts = [j for part in ("year", "month", "day") for j in table.having({part})]
    if table.having({"year", "month"}) and set(found) <= set(parts):
        if [table.roles[j] for j in parts] in (["year", "month"], ["year", "month", "day"]) or len(
            parts
        ) == 1:
            return parts
        raise table.column_error(f"{table.titles(parts)} make no whole date; give ", option("time"))
    return as_list(table.find(roles, "time"))


def _long(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    user, time = _user_column(table, roster, asked), _time_columns(table, asked)
    text = None if asked.text is None else table.column(asked.text, "text")
    scores = [] if asked.score is None else table.columns(asked.score, "score")
    if text is not None and scores:
        raise InputError("give ", SCORE_OR_TEXT, ", not both")
    free = [j for j in table.used if j not in (user, *time, text, *scores)]
    if table.names is None:
        user = free.pop(0) if user is None and free else user
        time = time or [free.pop(0) for _ in free[:1]]
    if user is None or not time:
        role = "user" if user is None else "time"
        raise table.column_error(f"no column is known to hold the {role}, so give ", option(role))
    if text is None and not scores:
        scores, text = _score_columns(table, free, asked.scale)
    what = f"text in {table.title(text)}" if text is not None else f"score in {table.titles(scores, ', ')}"
    table.log.note(f"Each row is a post: user in {table.title(user)}, time in {table.titles(time)}, {what}.")

    users, times = table.labels([user]), asked.clock.read(table, time)
    if asked.time is None and (others := [j for j in free if table.kinds(j) == {"date"}]):
        who = users.codes[:, 0] + 1
        if (
            len(who) > len(users.distinct)
            and not varying(who, times[:, None].view(np.int64), who.max() + 1).any()
        ):
            cause = (
                f"{table.titles(time)} is the same in all of a user's posts, unlike {table.title(others[0])}"
            )
            raise table.log.error(cause, ", perhaps; give ", option("time"))
    values = (
        (asked.scale or Scale("probability")).read(table, scores) if scores else np.zeros((len(times), 1))
    )
    found = RawPosts(table, users.codes[:, 0], users.distinct, times, values)
    if text is not None:
        found.texts = table.cells([text])
    elif len(scores) > 1:
        found.hypotheses = tuple(table.names[j] if table.names else str(i) for i, j in enumerate(scores))
    elif table.names:
        found.scale = words.SCALES.get(table.roles[scores[0]], found.scale)
    return found


def _score_columns(table: SourceTable, free: list[int], scale: Scale | None) -> tuple[list[int], int | None]:
    """The columns of scores, or else the column of text."""
    samples, taken = {j: table.sample(j) for j in free}, set(range(table.width)) - set(free)
    worded = [
        j for j in free if scale and scale.words and scale.words.keys() & {x.casefold() for x in samples[j]}
    ]
    if len(worded) == 1:
        return worded, None
    numeric = [j for j in free if table.is_numeric(j)]
    for j in free if numeric else ():
        # A classifier's confidence in "negative" would pass for a high score.
        is_class = table.names and CLASS.fullmatch(table.roles[j]) and len(free) > 1
        if samples[j] and (is_class or all(map(VERDICT.fullmatch, samples[j]))):
            cause = f"{table.title(j)} holds classes such as {quoted(min(samples[j]))}, so a score may be "
            raise table.column_error(
                cause, "a classifier's confidence and not a belief; give ", SCORE_OR_TEXT
            )
    shares = [
        j
        for j in numeric
        if not table.names
        or (
            np.mean([0 <= (number_in(x.replace(",", ".")) or 0) <= 1 for x in samples[j]]) > 0.5
            and table.kinds(j) != {"date"}
        )
    ]
    ids = {j for j, name in enumerate(table.names or []) if words.plain(name).endswith(("id", "idstr"))}
    if (score := table.find(words.SCORE | set(words.SCALES), "score", taken)) is not None:
        return [score], None
    if _sum_to_one(table, shares):
        return shares, None
    if (text := table.find(words.TEXT, "text", taken | set(numeric) | ids)) is not None:
        return [], text
    if (
        not table.names
        and len(free) == 1
        and not numeric
        and np.mean([" " in x for x in samples[free[0]]] or 0) > 0.5
    ):
        return [], free[0]
    # Whole numbers under an unknown name are more often a count or a flag.
    if len(free) == 1 and (not table.names or scale or "fraction" in table.kinds(free[0])):
        return free, None
    raise table.column_error("no column is known to hold the score, so give ", SCORE_OR_TEXT)


def _row_for_each_user(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    user, first = _user_column(table, roster, asked), 0 if table.names else table.used[0]
    if user is None:
        firsts = [row[first] for row in table.head]
        are_agents = len(set(firsts)) == len(firsts) and 2 * sum(x in roster for x in firsts) > len(firsts)
        holds_labels = (
            not re.search(r"\d", table.names[0]) if table.names else are_agents or not table.is_numeric(first)
        )
        user = first if holds_labels else None
    columns, times = _timed_columns(table, [j for j in table.used if j != user], asked)
    scores = (asked.scale or Scale("probability")).read(table, columns)
    users: Integers
    if user is None:
        users, labels = np.arange(len(scores)), _row_labels(len(scores), table, roster)
    else:
        cells = table.labels([user])
        users, labels = cells.codes[:, 0], cells.distinct
        if (twice := np.bincount(users[(users >= 0) & ~table.left_out], minlength=1) > 1).any():
            fix = option("layout", "long"), ", or else pick one with ", option("where")
            raise cells.error(int(twice.argmax()), "has several rows; if each is a post, give ", *fix)
    table.log.note("Each row is a user, and each column a time.")
    return _from_grid(scores, users[:, None], labels, times[None, :], table)


def _timed_columns(table: SourceTable, columns: list[int], asked: PostOptions) -> tuple[list[int], Times]:
    """The columns of a wide table's scores, and their times: from their names, or else by their order."""
    columns = columns if asked.score is None else table.columns(asked.score, "score")
    if not columns:
        raise table.log.error("there is no column of scores")
    # R puts an X before a name that is a number or a date.
    names = {j: re.sub(r"^X(?=\d)", "", table.names[j]) for j in columns} if table.names else {}
    patterns = {
        j: "*" if is_value(x) or kind_of(x) == "date" else re.sub(r"\d+([-/.]\d+)*", "*", x)
        for j, x in names.items()
        if re.search(r"\d", x)
    }
    if len(kinds := list(dict.fromkeys(patterns.values()))) != 1 or (
        asked.score is not None and len(patterns) < len(columns)
    ):
        if names and asked.score is None:
            fix = option("score", kinds[0] if kinds else None)
            raise table.column_error(
                "the columns are not one item at several times; list them in order, or give ", fix
            )
        return columns, np.arange(len(columns), dtype=np.float64)
    if others := [j for j in columns if j not in patterns]:
        table.log.note(f"No time is in the name of {table.titles(others, ', ')}, which was left out.")
    stamps = [names[j] for j in patterns]
    if kinds != ["*"]:
        parts = zip(*(re.findall(r"\d+(?:[-/.]\d+)*", x) for x in stamps), strict=True)
        stamps = list(max(parts, key=lambda part: len(set(part))))
    if len(set(stamps)) < len(stamps):
        raise table.column_error("two columns have the same time; pick one item's with ", option("score"))
    header = FrameTable([[x] for x in stamps], table.log)
    header.place = lambda _: "header"  # type: ignore[method-assign, assignment]
    return list(patterns), asked.clock.read(header, [0])


def _row_labels(count: int, table: SourceTable, roster: Roster) -> Labels:
    """Rows without names belong to agents that are numbered, from 0 or from 1."""
    if table.row_labels is not None:
        return table.row_labels
    choices = [objects(list(map(str, range(first, first + count)))) for first in (0, 1)]
    fits = count in (len(roster.agents), roster.full_size)
    if (
        len(
            whole := [
                x for x in choices if fits and sum(label in roster for label in x) == len(roster.agents)
            ]
        )
        != 1
    ):
        cause = f"its {count:,} rows have no names, and do not match the agents in number and numbering"
        raise table.log.error(cause, "; put each user's label in a first column")
    table.log.note(f"The rows have no names, so the first is agent {quoted(whole[0][0])}, and so on.")
    return whole[0]


def _column_for_each_user(table: SourceTable, roster: Roster, asked: PostOptions) -> RawPosts:
    time = _time_columns(table, asked, words.TIME | {""})
    others = [j for j in table.used if j not in time and table.roles[j] not in TOPIC]
    columns = others if asked.score is None else table.columns(asked.score, "score")
    scores = (asked.scale or Scale("probability")).read(table, columns)
    times = asked.clock.read(table, time) if time else np.arange(len(scores), dtype=np.float64)
    table.log.note("Each row is a time, and each column a user.")
    labels = objects([(table.names or [])[j] for j in columns])
    return _from_grid(scores, np.arange(len(columns))[None, :], labels, times[:, None], table)


def _from_grid(scores: Floats, users: Integers, labels: Labels, times: Times, table: SourceTable) -> RawPosts:
    """A post for each cell that is not empty. `users` and `times` broadcast to `scores`."""
    posted = scores == scores
    table.log.count("empty cells, read as silence", posted.size - np.count_nonzero(posted))
    who, when, rows = (
        np.broadcast_to(x, scores.shape)[posted] for x in (users, times, np.arange(len(scores))[:, None])
    )
    return RawPosts(table, who, labels, when, scores[posted][:, None], span=times[times == times], rows=rows)
