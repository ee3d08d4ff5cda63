"""Reading episodes: groups that each answer a question over a few rounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_array, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Flags, Floats, Integers, Label, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.readers._files import Source
from socialcausal.readers._log import FileOptions, Options, ReadLog, Rows, as_list, quoted
from socialcausal.readers._posts.scales import Scale, ScaleLike
from socialcausal.readers._tables.sources import TableLike, loaded, open_table
from socialcausal.readers._tables.table import Column, Columns, SourceTable

# The names by which a column is found where the caller does not name it.
ROLES = {
    "user": ("user", "agent", "subject", "participant", "player", "person"),
    "episode": ("episode",),
    "round": ("round",),
    "score": ("score", "answer", "response", "estimate"),
}


@dataclass
class SeatedAnswers(Rows):
    """The arrays of `Episodes`, yet to be checked against their scale. A row is one seat in one round."""

    log: ReadLog
    locate: Callable[[int, int], str]  # from a round and a seat to where the user will find the answer
    labels: Labels
    agents: Labels
    starts: Integers
    sitters: Integers
    scores: Floats
    choices: tuple[str, ...]
    controls: Flags

    def __post_init__(self) -> None:
        super().__init__(self.log)

    def place(self, row: int) -> str:
        return self.locate(*divmod(row, len(self.sitters)))


def read_episodes(
    source: TableLike,
    *,
    user: Columns | Sequence[Label] | None = None,
    episode: Columns | Sequence[Label] | None = None,
    score: Columns | Sequence[Sequence[Column]] | None = None,
    round: Column | None = None,
    scale: ScaleLike | None = None,
    control: Mapping[Column, object] | None = None,
    **file: Unpack[FileOptions],
) -> Episodes:
    """Read the answers of groups that each took a question through a few rounds.

    An empty score is no answer. Rows without a user, an episode or a round are left out and counted.

    Parameters
    ----------
    source : path, open file, data frame, list of rows or array
        A long table, with a row for each answer; a wide one, with a column for each round; or an array of
        shape (episodes, rounds, agents), which may have a last axis of options, and has NaN for no answer.
    user, episode : str, int or a sequence of them, optional
        The columns that together name a person, and an episode. They are needed unless the header has those
        words. For an array they are the labels, and without `user` its agents are in a network's order.
    score : str, int or a sequence, optional
        With `round`, the column of the answer, or one for each option's probability. Without it, a column
        for each round, or for each round a list of its options' columns.
    round : str or int, optional
        The column that numbers the rounds of a long table. An episode begins at its lowest number.
    scale : str, (low, high) or mapping, optional
        "linear" is plain numbers, and the default for one column. "log" is for quantities that are guessed
        to within a factor, and counts any that is not above 0 as no answer. A pair bounds ratings, "signed"
        is (-1, 1), and a mapping gives words their ratings from 0 to 1. "probability" is the default for
        several options, and "log-odds" is the same in logs.
    control : mapping, optional
        The episodes in which nobody is heard, as a column and its value or values: `{"condition": "solo"}`.
    **file
        How a file is written and which rows to use, as in `read_network`: `separator`, `decimal`, `encoding`,
        `header`, `member`, `missing`, `where`, `bad_rows` and `threads`.

    Returns
    -------
    Episodes
        The answers, and a record of what was counted.

    Raises
    ------
    InputError
        If the table is malformed, a score is outside its scale, or someone has two answers in one round.

    Examples
    --------
    >>> import pandas as pd
    >>> import socialcausal as sc
    >>> table = pd.DataFrame({"who": ["ann", "bo"], "task": 1, "first": [10, 40], "second": [20, 35]})
    >>> episodes = sc.read_episodes(table, user="who", episode="task", score=["first", "second"], scale="log")
    >>> len(episodes), episodes.rounds
    (1, 2)
    """
    options = Options(file, user=user, episode=episode, score=score, round=round, control=control)
    checked, given = Scale.checked("linear" if scale is None else scale), Source(source, options)
    if is_array := _is_array(loaded(given)):
        found = _from_array(given.data, given.log)
    else:
        found = _from_table(open_table(given), checked)

    if scale is None and found.choices:
        checked, scale = Scale.checked("probability"), "probability"
    _blank_unusable(found, checked)
    is_bounded = checked.name == "probability"
    is_rating = is_bounded and not (isinstance(scale, str) and scale == "probability")
    return Episodes(
        labels=found.labels,
        agents=found.agents,
        named=user is not None or not is_array,
        starts=found.starts,
        sitters=found.sitters,
        scores=found.scores,
        options=found.choices,
        scale="rating" if is_rating else checked.name,
        bounds=(float(min(checked.ends)), float(max(checked.ends))) if is_bounded else (-np.inf, np.inf),
        controls=found.controls,
        origin=found.log.origin({"answers": int(np.count_nonzero(~found.left_out))}),
    )


def _is_array(source: object) -> bool:
    """Whether it has three axes or more, which no table has."""
    depth = 0
    while isinstance(source, list | tuple) and source:
        source, depth = source[0], depth + 1
    return depth + getattr(source, "ndim", 0) >= 3


def _from_array(source: Any, log: ReadLog) -> SeatedAnswers:
    for keyword in ("score", "round", "control", "where"):
        if getattr(log.options, keyword) is not None:
            raise InputError(option(keyword), " names a table's columns, and an array has none")
    array = checks.floats(np.ma.filled(source * 1.0, np.nan) if np.ma.isMA(source) else source, "the array")
    if array.ndim > 4 or not array.size:
        raise log.error(f"it must be (episodes, rounds, agents), and perhaps options, not {array.shape}")
    count, rounds, size = array.shape[:3]
    scores = np.array(array.swapaxes(0, 1), order="C").reshape(rounds, count * size, -1)
    scores[np.isin(scores, checks.floats(as_list(log.options.missing), "missing"))] = np.nan
    seats = np.flatnonzero(~np.isnan(scores).all(axis=(0, 2)))
    sizes = np.bincount(seats // size, minlength=count)
    log.count("episodes without an answer", np.count_nonzero(sizes == 0))
    return SeatedAnswers(
        log,
        lambda step, seat: f"entry [{seats[seat] // size}, {step}, {seats[seat] % size}]",
        _given_labels(log.options.episode, count, "episode")[sizes > 0],
        _given_labels(log.options.user, size, "user"),
        np.r_[0, np.cumsum(sizes[sizes > 0])],
        seats % size,
        scores if len(seats) == count * size else scores.take(seats, axis=1),
        tuple(map(str, range(scores.shape[2]))) if scores.shape[2] > 1 else (),
        np.zeros(np.count_nonzero(sizes), bool),
    )


def _given_labels(given: object, count: int, keyword: str) -> Labels:
    labels = np.arange(count) if given is None else label_array(as_list(given))
    if len(labels) != count or (given is not None and not label_index(labels).is_unique):
        need = f" must be {count:,} distinct labels for this array, not {some_labels(labels)}"
        raise InputError(argument(keyword), need)
    return labels


def _from_table(table: SourceTable, scale: Scale) -> SeatedAnswers:
    keys = _columns(table, "user"), _columns(table, "episode")
    by_round, clock = _layout(table, taken=keys[0] + keys[1])
    values = scale.read(table, by_round.ravel().tolist()).reshape(-1, *by_round.shape)
    numbers = table.numbers(clock, "a round")[:, 0] if clock else np.zeros(len(values))
    people, episodes = map(table.labels, keys)
    for cells in (people, episodes):
        for code, first in list(cells.lookalikes().items())[:1]:
            pair = f"{quoted(cells.distinct[code])} and {quoted(first)}"
            table.log.note(f"Labels such as {pair} are kept apart; if they are one, spell them alike.")
    lacking = (people.codes < 0).any(axis=1) | (episodes.codes < 0).any(axis=1) | np.isnan(numbers)
    table.drop(lacking, "rows without a user, an episode or a round")
    if not len(rows := np.flatnonzero(~table.left_out)):
        raise table.log.error("no row has a user, an episode and a round")
    (sitters, agents), (within, labels) = (_combined(x.codes[rows], x.distinct) for x in (people, episodes))
    pairs, seats = np.unique(within * len(agents) + sitters, return_inverse=True)
    scores, origins = _placed(table, rows, values, _steps(numbers[rows], within, len(labels)), seats)
    return SeatedAnswers(
        table.log,
        lambda step, seat: table.place(int(origins[step, seat])),
        labels,
        agents,
        np.searchsorted(pairs, np.arange(len(labels) + 1) * len(agents)),
        pairs % len(agents),
        scores,
        tuple(str(table.name(j)) for j in by_round[0]) * (by_round.shape[1] > 1),
        _controls(table, table.options.control, rows, within),
    )


def _columns(table: SourceTable, role: str) -> list[int]:
    if not (found := table.find(role, ROLES[role], several=True)):
        raise table.column_error(f"cannot tell which column has the {role}; name it with ", option(role))
    return found


def _layout(table: SourceTable, taken: list[int]) -> tuple[Integers, list[int]]:
    """The columns of scores, as (rounds in a row, options), and the column, if any, of the rounds."""
    named, clock = as_list(table.options.score), table.find("round")
    if any(isinstance(each, list | tuple) for each in named):
        by_round = [table.columns(each, "score") for each in named]
        if clock or len(set(map(len, by_round))) > 1:
            rule = " as lists needs as many columns in each, and no "
            raise InputError(argument("score"), rule, option("round"))
        return np.array(by_round), []
    if len(columns := np.array(_columns(table, "score"))) > 1 and not clock:
        return columns[:, None], []
    return columns[None], table.find("round", ROLES["round"], taken)


def _combined(codes: Integers, distinct: Labels) -> tuple[Integers, Labels]:
    """A number for each row's cells taken together, and the label of each number."""
    numbers = np.zeros(len(codes), np.int64)
    for column in codes.T:
        numbers = pd.factorize(numbers * len(distinct) + column)[0]
    examples = np.empty(numbers.max() + 1, np.int64)
    examples[numbers] = np.arange(len(numbers))
    cells = distinct[codes[examples]]
    return numbers, cells[:, 0] if codes.shape[1] == 1 else label_array(map(tuple, cells.tolist()))


def _steps(numbers: Floats, within: Integers, count: int) -> Integers:
    """Rounds from 0 in each episode. A number that only other episodes have is a silent round."""
    steps = pd.factorize(numbers, sort=True)[0]
    firsts = np.full(count, len(steps))
    np.minimum.at(firsts, within, steps)
    return steps - firsts[within]


def _placed(
    table: SourceTable, rows: Integers, values: Floats, steps: Integers, seats: Integers
) -> tuple[Floats, Integers]:
    """The scores by round and seat, and the row that each came from. A row's first answer is at its step."""
    shape = int(steps.max()) + values.shape[1], int(seats.max()) + 1
    what = f"{table.log.source}, with {shape[0]:,} rounds of {shape[1]:,} seats,"
    require_memory(16.0 * shape[0] * shape[1] * (values.shape[2] + 1), what, "check ", option("round"))
    scores, origins = np.full((*shape, values.shape[2]), np.nan), np.zeros(shape, np.int64)
    places = steps[:, None] + np.arange(values.shape[1]), seats[:, None]
    origins[places] = rows[:, None]
    kept = origins[steps, seats]
    scores[places] = values[kept]
    if len(repeats := np.flatnonzero(kept != rows)):
        same = np.isclose(values[rows[repeats]], values[kept[repeats]], 0, 0, equal_nan=True).all(axis=(1, 2))
        if not same.all():
            first = repeats[same.argmin()]
            cause = f"this user has another answer in this episode and round, at {table.place(kept[first])}"
            keys = Message(option("user"), ", ", option("episode"), " or ", option("round"))
            raise table.error(rows[first], cause, "; name the column that tells them apart in ", keys)
        table.log.count("repeated rows", len(repeats))
    return scores, origins


def _controls(table: SourceTable, control: object, rows: Integers, within: Integers) -> Flags:
    controls = np.zeros(within.max() + 1, bool)
    if control is None:
        return controls
    if not (isinstance(control, Mapping) and control):
        raise InputError(argument("control"), f" must be {{column: value}}, not {control!r}")
    marked = table.rows_with(control, "control")[rows]
    controls[within[marked]] = True
    if (mixed := controls[within] & ~marked).any():
        cause = "only some rows of this episode match ", option("control")
        raise table.error(rows[mixed.argmax()], *cause, "; add its column to ", option("episode"))
    return controls


def _blank_unusable(found: SeatedAnswers, scale: Scale) -> None:
    """Refuse or skip what is off the scale. What has no log is counted, as people do guess 0."""
    scores = found.scores.reshape(-1, found.scores.shape[2])
    missing = np.isnan(scores)
    found.left_out = missing.all(axis=1)
    found.reject(missing.any(axis=1), lambda _: "this answer lacks some options; give all of them, or none")
    if scale.name == "log":
        if 2 * np.count_nonzero(unusable := scores[:, 0] <= 0) > np.count_nonzero(~found.left_out):
            fix = option("scale", "linear")
            raise found.log.error("most scores are not above 0, and have no log; give ", fix)
        found.drop(unusable, "scores that are not above 0")
    scale.applied(scores, found)
    if found.left_out.all():
        raise found.log.error("it holds no answer")
    scores[found.left_out] = np.nan
