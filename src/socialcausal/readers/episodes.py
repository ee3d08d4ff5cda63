"""Reading episodes: groups that each answer a question over a few rounds."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_array, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Flags, Floats, Integers, Label, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError, argument, option
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.readers._files.log import ReadLog, listed
from socialcausal.readers._files.opening import FileOptions, ReadOptions
from socialcausal.readers._posts.beliefs import SCALE_RANGES, require_scale
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.cells import text_of
from socialcausal.readers._tables.sources import TableLike
from socialcausal.readers._tables.table import Column, Columns, SourceTable, as_list

EpisodeScale: TypeAlias = str | tuple[float, float] | Mapping[str, float]

# The names by which a column is found where the caller does not name it.
ROLES = {
    "user": ("user", "agent", "subject", "participant", "player", "person"),
    "episode": ("episode",),
    "round": ("round",),
    "score": ("score", "answer", "response", "estimate"),
}


class Answers(NamedTuple):
    """Answers that have found their seats, and are yet to be checked against their scale."""

    labels: Labels
    agents: Labels
    starts: Integers
    sitters: Integers
    scores: Floats
    controls: Flags
    options: tuple[str, ...]
    error_at: Callable[..., InputError]  # from a position in the flattened rounds and seats


def read_episodes(
    source: TableLike,
    *,
    user: Columns | Sequence[Label] | None = None,
    episode: Columns | Sequence[Label] | None = None,
    score: Columns | Sequence[Sequence[Column]] | None = None,
    round: Column | None = None,
    scale: EpisodeScale | None = None,
    control: Mapping[Column, object] | None = None,
    where: Mapping[Column, object] | None = None,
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
        to within a factor, and counts any that is not above 0 as no answer. A pair bounds ratings, and a
        mapping gives words their ratings. "probability" is the default for several options, and "log-odds"
        and "signed" are as in `read_posts`.
    control : mapping, optional
        The episodes in which nobody is heard, as a column and its value or values: `{"condition": "solo"}`.
    where : mapping, optional
        Keep only the rows with these values, given in the same way.
    **file
        How a file is written and read, as in `read_network`: `separator`, `decimal`, `encoding`, `header`,
        `member` and `threads`.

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
    options = ReadOptions.checked(file, None)
    name, bounds = _checked_scale(scale)
    source = sources.open_source(source, options, "")
    if getattr(source, "kind", None) in ("npy", "npz"):
        log, source = source.log, sources.load_array(source)
    else:
        log = ReadLog("the array", "array")
    if is_array := _is_array(source):
        tabular = {"score": score, "round": round, "control": control, "where": where}
        if given := [keyword for keyword, value in tabular.items() if value is not None]:
            raise InputError(option(given[0]), " names a table's columns, and an array has none")
        answers = _from_array(source, user, episode, log)
    else:
        named = [
            *as_list(user),
            *as_list(episode),
            *(x for each in as_list(score) for x in as_list(each)),
            round,
        ]
        table = sources.open_table(source, options, named)
        log, answers = table.log, _from_table(table, user, episode, score, round, scale, control, where)

    name = name or ("probability" if answers.options else "linear")
    bounds = bounds or SCALE_RANGES[name]
    _require_answers(answers, name, bounds, log)
    fields = {key: value for key, value in answers._asdict().items() if key != "error_at"}
    notes = log.origin({}).summary().splitlines()
    return Episodes(
        **fields, named=user is not None or not is_array, scale=name, bounds=bounds, notes=tuple(notes)
    )


def _checked_scale(scale: EpisodeScale | None) -> tuple[str | None, tuple[float, float] | None]:
    if scale is None or isinstance(scale, str):
        return scale and checks.choice(scale, "scale", SCALE_RANGES), None
    ends = checks.finite(list(scale.values()) if isinstance(scale, Mapping) else scale, "scale")
    ends = np.sort(ends)[[0, -1]] if isinstance(scale, Mapping) and len(ends) else ends
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise InputError(argument("scale"), f" needs a lowest rating and a higher one, not {scale!r}")
    return "rating", (float(ends[0]), float(ends[1]))


def _is_array(source: object) -> bool:
    """Whether it has three axes or more, which no table has."""
    depth = 0
    while isinstance(source, list | tuple) and source:
        source, depth = source[0], depth + 1
    return depth + getattr(source, "ndim", 0) >= 3


def _from_array(source: object, user: object, episode: object, log: ReadLog) -> Answers:
    array = checks.floats(np.ma.filled(source, np.nan) if np.ma.isMA(source) else source, "the array")
    if array.ndim > 4 or not array.size:
        raise log.error(
            f"its shape must be (episodes, rounds, agents), and perhaps options, not {array.shape}"
        )
    count, rounds, size = array.shape[:3]
    scores = np.array(array.swapaxes(0, 1), order="C").reshape(rounds, count * size, -1)
    seats = np.flatnonzero(~np.isnan(scores).all(axis=(0, 2)))
    if not len(seats):
        raise log.error("it holds no answer")
    sizes = np.bincount(seats // size, minlength=count)
    log.count("episodes without an answer", np.count_nonzero(sizes == 0))

    def error_at(place: int, *problem: str) -> InputError:
        step, seat = divmod(place, len(seats))
        return log.error(*problem, place=f"at [{seats[seat] // size}, {step}, {seats[seat] % size}]")

    return Answers(
        _given_labels(episode, count, "episode")[sizes > 0],
        _given_labels(user, size, "user"),
        np.r_[0, np.cumsum(sizes[sizes > 0])],
        seats % size,
        scores if len(seats) == count * size else scores[:, seats],
        np.zeros(np.count_nonzero(sizes), bool),
        tuple(map(str, range(scores.shape[2]))) if scores.shape[2] > 1 else (),
        error_at,
    )


def _given_labels(given: object, count: int, keyword: str) -> Labels:
    labels = np.arange(count) if given is None else label_array(as_list(given))
    if len(labels) != count or (given is not None and not label_index(labels).is_unique):
        raise InputError(
            argument(keyword), f" must be {count:,} distinct labels for this array, not {some_labels(labels)}"
        )
    return labels


def _from_table(
    table: SourceTable,
    user: object,
    episode: object,
    score: object,
    round: Column | None,
    scale: EpisodeScale | None,
    control: Mapping[Column, object] | None,
    where: Mapping[Column, object] | None,
) -> Answers:
    user_columns, episode_columns = _columns(table, user, "user"), _columns(table, episode, "episode")
    is_wide = round is None and (len(as_list(score)) > 1 or not table.having(ROLES["round"]))
    by_round = [_columns(table, x, "score") for x in (as_list(score) or [None] if is_wide else [score])]
    score_columns = [column for columns in by_round for column in columns]
    if len({len(columns) for columns in by_round}) > 1 or len(set(score_columns)) < len(score_columns):
        raise InputError(argument("score"), " must name distinct columns, and as many for each round")
    values = (
        _ratings(table, score_columns, scale)
        if isinstance(scale, Mapping)
        else table.numbers(score_columns, "a score")
    )
    values = values.reshape(len(values), len(by_round), -1)
    numbers = (
        np.zeros(len(values)) if is_wide else table.numbers(_columns(table, round, "round"), "a round")[:, 0]
    )

    people, episodes = table.labels(user_columns), table.labels(episode_columns)
    kept = np.ones(len(values), bool) if where is None else _matching(table, where, "where")
    table.log.count("rows that were not asked for", np.count_nonzero(~kept))
    incomplete = kept & (
        (people.codes < 0).any(axis=1) | (episodes.codes < 0).any(axis=1) | np.isnan(numbers)
    )
    table.drop(incomplete, "rows without a user, an episode or a round")
    if not len(rows := np.flatnonzero(kept & ~incomplete)):
        raise table.log.error("no row has a user, an episode and a round")
    (sitters, agents), (within, labels) = (_combined(x.codes[rows], x.distinct) for x in (people, episodes))

    keys, seats = np.unique(within * len(agents) + sitters, return_inverse=True)
    steps = _steps(numbers[rows], within, len(labels))
    rounds = int(steps.max()) + len(by_round)
    what = f"{table.log.source}, with {rounds:,} rounds of {len(keys):,} seats,"
    require_memory(16.0 * rounds * len(keys) * (values.shape[2] + 1), what, "check ", option("round"))
    origins = np.zeros((rounds, len(keys)), np.int64)  # the row of each answer
    scores = np.full((rounds, len(keys), values.shape[2]), np.nan)
    places = steps[:, None] + np.arange(len(by_round)), seats[:, None]
    origins[places], scores[places] = rows[:, None], values[rows]
    if (repeats := origins[steps, seats] != rows).any():
        same = np.isclose(scores[places][repeats], values[rows[repeats]], 0, 0, equal_nan=True).all(
            axis=(1, 2)
        )
        if not same.all():
            first = np.flatnonzero(repeats)[same.argmin()]
            cause = (
                f"{some_labels(agents[sitters[[first]]])} has another answer in the same round of episode "
                f"{some_labels(labels[within[[first]]])}, "
                f"at {table.place(origins[steps[first], seats[first]])}"
            )
            fix = "; name every column that tells them apart in ", option("episode"), ", ", option("user")
            raise table.error(rows[first], cause, *fix, " or ", option("round"))
        table.log.count("repeated rows", len(same))

    controls = np.zeros(len(labels), bool)
    if control is not None:
        marked = _matching(table, control, "control")[rows]
        controls[within[marked]] = True
        if (mixed := controls[within] & ~marked).any():
            cause = f"only some rows of episode {some_labels(labels[within[mixed][:1]])} match "
            raise table.error(
                int(rows[mixed.argmax()]), cause, option("control"), "; add its column to ", option("episode")
            )

    def error_at(place: int, *problem: str) -> InputError:
        return table.error(int(origins.flat[place]), *problem)

    starts = np.searchsorted(keys, np.arange(len(labels) + 1) * len(agents))
    options = (
        tuple(table.names[j] if table.names else str(j) for j in by_round[0]) if values.shape[2] > 1 else ()
    )
    return Answers(labels, agents, starts, keys % len(agents), scores, controls, options, error_at)


def _columns(table: SourceTable, wanted: object, keyword: str) -> list[int]:
    if wanted is not None:
        return table.columns(as_list(wanted), keyword)
    if (found := table.find(ROLES[keyword], keyword)) is None:
        raise table.column_error(
            f"cannot tell which column has the {keyword}; name it with ", option(keyword)
        )
    return [found]


def _ratings(table: SourceTable, columns: list[int], scale: Mapping[str, float]) -> Floats:
    cells, known = table.labels(columns), {text_of(word).casefold(): value for word, value in scale.items()}
    values = [known.get(text_of(word).casefold()) for word in cells.distinct.tolist()]
    if None in values:
        raise cells.error(values.index(None), f"is none of {listed(scale)}; add it to ", option("scale"))
    return cells.spread(np.array(values, float), np.nan)


def _matching(table: SourceTable, wanted: Mapping[Column, object], keyword: str) -> Flags:
    if not (isinstance(wanted, Mapping) and wanted):
        raise InputError(argument(keyword), f" must map columns to values, not {wanted!r}")
    flags = []
    for column, values in wanted.items():
        cells = table.labels([table.column(column, keyword)])
        texts, asked = [text_of(x) for x in cells.distinct.tolist()], [text_of(x) for x in as_list(values)]
        if absent := [x for x in asked if x not in texts]:
            raise table.log.error(
                argument(keyword), f": no row has {listed(absent)}; that column has {listed(texts)}"
            )
        flags.append(cells.spread(np.isin(texts, asked), False)[:, 0])
    return np.all(flags, axis=0)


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


def _require_answers(answers: Answers, scale: str, bounds: tuple[float, float], log: ReadLog) -> None:
    """Refuse what is outside the scale, and blank what has no log."""
    scores = answers.scores.reshape(-1, answers.scores.shape[2])
    missing = np.isnan(scores)
    if (partial := missing.any(axis=1) & ~missing.all(axis=1)).any():
        raise answers.error_at(
            int(partial.argmax()), "this answer lacks some options; give all of them, or none"
        )
    given = ~missing[:, 0]
    if scale == "log" and (unusable := given & (scores[:, 0] <= 0)).any():
        if 2 * unusable.sum() > given.sum():
            raise log.error("most scores are not above 0, and have no log; give ", option("scale", "linear"))
        log.count("scores not above 0, taken as no answer", unusable.sum())
        scores[unusable], given = np.nan, given & ~unusable
    if not len(places := np.flatnonzero(given)):
        raise log.error("it holds no answer")
    scores = scores[places]
    if scale == "rating" and (outside := (scores < bounds[0]) | (scores > bounds[1])).any():
        cause = f"the score {scores[outside][0]:g} is not between {bounds[0]:g} and {bounds[1]:g}"
        raise answers.error_at(places[outside.any(axis=1).argmax()], cause, "; correct or empty it")
    require_scale(
        scores, "linear" if scale == "rating" else scale, lambda i, *x: answers.error_at(places[i], *x)
    )
