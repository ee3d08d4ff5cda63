"""From posts to the beliefs or opinions that agents shared at each step."""

from datetime import date, timedelta, tzinfo
from typing import Any, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import InactiveAgents, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, Result, result_class
from socialcausal._base.types import FilePath, Floats, Integers, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError, joined, option
from socialcausal.network.network import Network
from socialcausal.network.origin import Origin
from socialcausal.readers._files import DAMAGED, Source
from socialcausal.readers._log import FileOptions, Options, ReadLog
from socialcausal.readers._posts import scales
from socialcausal.readers._posts.layouts import RawPosts, raw_posts
from socialcausal.readers._posts.times import Clock, Times, outside
from socialcausal.readers._roster import Roster
from socialcausal.readers._tables.sources import TableLike, open_table
from socialcausal.readers._tables.table import Column, Columns

# A shorter silence is not pointed out, even if it is most of the steps.
MIN_GAP_STEPS = 100
PERIOD = option("since"), " and ", option("until")
POSTS_NAME = "post|tweet|opinion|belief|score"


@result_class
class Posts(Result):
    """What each agent said at each step, from `read_posts`. `fit` and `gcl` take it as it is.

    Its table has a row for each agent and step that has a post, with the belief in each hypothesis.

    Attributes
    ----------
    agents : ndarray
        The network's labels. Arrays are in their order.
    times : ndarray of shape (steps,)
        When each step starts: numbers, or datetime64 in UTC.
    hypotheses : tuple of str
        Their names. A single score is the belief in the first.
    scale : {"probability", "linear", "log"}
        "probability" for beliefs, on whatever scale they were written. The others are plain numbers.
    post_counts : ndarray of int
        How many posts of each agent were used.
    silent : ndarray
        The agents with no post.
    constant : ndarray
        The agents who posted, but whose score never changes.
    unknown : ndarray
        The users who are not in the network.
    origin : Origin
        What was read, assumed and left out.

    Examples
    --------
    >>> import socialcausal as sc
    >>> posts = sc.read_posts([(0, 1, 0.8), (0, 2, 0.6), (7, 1, 0.5)], sc.Network.ring(2))
    >>> posts.post_counts, posts.silent, posts.unknown
    (array([2, 0]), array([1]), array([7]))
    """

    agents: Labels
    times: Times
    hypotheses: tuple[str, ...]
    scale: str
    _means: Floats
    post_counts: Integers
    silent: Labels
    constant: Labels
    unknown: Labels
    origin: Origin

    @property
    def log_shared(self) -> Floats:
        """The logs of the shared beliefs, of shape (steps, K, H), with NaN for silence."""
        if self.scale in scales.PLAIN:
            raise InputError("posts read with ", option("scale", self.scale), " are numbers, not beliefs")
        return self._means

    @property
    def values(self) -> Floats:
        """One number for each step and agent, of shape (steps, K), with NaN for silence.

        It is the mean post for the scale "linear", the mean of their logs for "log", and for beliefs the
        probability of the first hypothesis.
        """
        return self._means[:, :, 0] if self.scale in scales.PLAIN else np.exp(self._means[:, :, 0])

    def summary(self) -> str:
        steps, size, _ = self._means.shape
        silence = np.isnan(self._means[:, :, 0]).mean()
        first, last = map(_shown, self.times[[0, -1]])
        lines = [
            f"{self.post_counts.sum():,} posts by {size - len(self.silent):,} of {size:,} agents, in "
            f"{steps:,} steps from {first} to {last}. Agents are silent at {silence:.0%} of their steps.",
            self.origin.summary(),
            *InactiveAgents(self.silent, self.constant).notes(),
        ]
        lines += [f"Not in the network: {some_labels(self.unknown)}."] * bool(len(self.unknown))
        return joined("\n", lines)

    def to_frame(self) -> "pd.DataFrame":
        return self._rows(None)

    def _preview(self) -> "pd.DataFrame":
        return self._rows(PREVIEW_ROWS)

    def _rows(self, most: int | None) -> "pd.DataFrame":
        steps, agents = (x[:most] for x in np.nonzero(~np.isnan(self._means[:, :, 0])))
        levels = [label_index(self.agents[agents]), self.times[steps]]
        index = pd.MultiIndex.from_arrays(levels, names=["agent", "time"])
        means = self._means[steps, agents]
        return pd.DataFrame(means if self.scale == "linear" else np.exp(means), index, list(self.hypotheses))


def read_posts(
    source: TableLike,
    net: Network,
    *,
    layout: str | None = None,
    user: Column | None = None,
    time: Columns | None = None,
    score: Columns | None = None,
    text: Column | None = None,
    model: FilePath | None = None,
    scale: scales.ScaleLike | None = None,
    bin: str | float | timedelta | np.timedelta64 | None = None,
    clip: float = 0.001,
    repeats: str = "posts",
    dayfirst: bool | None = None,
    timezone: str | tzinfo | None = None,
    since: str | float | date | np.datetime64 | None = None,
    until: str | float | date | np.datetime64 | None = None,
    pool: bool = False,
    progress: bool | None = None,
    **file: Unpack[FileOptions],
) -> Posts:
    """Read time-stamped opinions as the beliefs that a network's agents shared.

    An agent's posts in one step are averaged in log-odds, and a step without one is silence. Rows that lack a
    user, a time or a score, and those of users who are not in the network, are left out and counted.

    Parameters
    ----------
    source : path, open file, data frame or list of rows
        The table of posts.
    net : Network
        Whose agents posted.
    layout : {"long", "wide"}, optional
        Long has a row for each post. Wide has a row for each user and a column for each time, or the reverse.
        By default it is told from the table.
    user, time : str or int, optional
        Their columns, by name or by position from 0, where the header does not tell. A list of columns,
        such as a date and an hour, makes one time.
    score : str, int or a sequence of them, optional
        The column of the belief in the first of two hypotheses, or a column for each hypothesis. In a wide
        table, a column for each time. In a name, "*" stands for anything.
    text : str or int, optional
        A column of texts for `score_texts` to score, in place of `score`. This needs the `text` extra.
    model : str or path, optional
        The model that scores them, as in `score_texts`.
    scale : {"probability", "log-odds", "signed", "linear", "log"}, (low, high) or mapping, optional
        What the scores are; signed ones run from −1 to 1. By default probabilities, unless their column has a
        name such as "logit" or "polarity". "linear" and "log" are plain numbers, averaged as they are or in
        logs. A rating from low to high becomes 0 to 1, and a mapping gives each word a probability.
    bin : str, float or timedelta, optional
        The length of a step, such as "6h" or "month". By default a day for dates, and 1 for whole numbers.
    clip : float in [0, 0.5), default 0.001
        No posted belief is left below this, since a certainty has infinite log-odds.
    repeats : {"posts", "silence"}, default "posts"
        With "silence", a score that repeats the agent's last one is no post, nor is a neutral first one.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. It is needed where the dates do not tell.
    timezone : str or tzinfo, optional
        The zone of times that state none or an ambiguous one, such as "Asia/Kolkata" or "+05:30".
    since, until : str, date or float, optional
        The first and the last time to use, in UTC. `until` takes in the whole of a day that it names.
    pool : bool, default False
        Whether to average posts on several topics. Otherwise `where` must pick one.
    progress : bool, optional
        Whether to show a bar while texts are scored. By default, on a terminal once that proves slow.
    **file
        How a file is written and read, as in `read_network`, with `where` and `bad_rows` among them.

    Returns
    -------
    Posts
        The beliefs at each step, and a record of what was assumed.

    Raises
    ------
    InputError
        If the table is malformed or ambiguous, or no post is usable.
    TooLargeError
        If the steps would not fit in memory.

    Examples
    --------
    >>> import numpy as np
    >>> import socialcausal as sc
    >>> net = sc.Network.from_edges(["ann"], ["bo"], "both")
    >>> posts = sc.read_posts([("ann", 0, 0.8), ("bo", 0, 0.5), ("ann", 1, 1.0)], net)
    >>> np.exp(posts.log_shared[:, :, 0]).round(3).tolist()
    [[0.8, 0.5], [0.999, nan]]
    """
    clip, clock = checks.number(clip, "clip", "[0, 0.5)"), Clock.checked(bin, dayfirst, timezone)
    own = dict(layout=layout, user=user, time=time, score=score, text=text, repeats=repeats)
    options = Options(file, **own, scale=scales.Scale.checked(scale), clock=clock, progress=progress)
    roster, table = Roster(net), open_table(Source(source, options, POSTS_NAME))
    found, log = raw_posts(table, roster), table.log

    places = roster.positions(found.labels, log)
    agents, unit = np.append(places, -1)[found.users], "rows" if found.span is None else "cells"
    if len(places) and (places < 0).all():
        raise log.error(roster.mismatch(found.labels, option("user")))
    found.drop((found.users < 0) | (found.times != found.times), f"{unit} without a user or a time")
    found.drop(agents < 0, "posts by users who are not in the network", noted=False)
    found.drop(outside(found.times, since, until), "posts outside the period", noted=False)
    if not pool:
        found.refuse_topics()
    _score_texts(found, scale, model)
    found.drop(np.isnan(found.scores).any(axis=1), f"rows without a {'text' if found.texts else 'score'}")
    how = scales.Scale.checked(found.scale if scale is None else scale)
    scores = how.applied(found.scores, found)
    if not len(rows := np.flatnonzero(~found.left_out)):
        raise log.error("no row has a user in the network, a time in the period and a score")
    log.note("Scores were read with ", option("scale", found.scale if scale is None else scale), ".")

    agents, times, scores = agents[rows], found.times[rows], scores[rows]
    span = None if found.span is None else found.span[~outside(found.span, since, until)]
    steps, starts = _steps(times, span, clock, 8 * len(net) * (len(found.hypotheses) + 3), log)
    if repeats == "silence":
        new = ~scales.repeated(agents, times, scores, how.name)
        log.count("repeats, read as silence", len(new) - np.count_nonzero(new))
        rows, agents, steps, scores = rows[new], agents[new], steps[new], scores[new]
    elif span is not None and scales.repeated(agents, times, scores, how.name).mean() > 0.5:
        log.note("Most scores repeat the last; if that is no post, give ", option("repeats", "silence"), ".")

    values, clipped = scales.linearized(scores, how.name, clip)
    if clip == 0 and (certain := ~np.isfinite(values).all(axis=1)).any():
        raise found.error(rows[certain][0], "this score is a certainty; set ", option("clip"), " above 0")
    means, occupied = scales.binned(steps * len(net) + agents, values, len(starts) * len(net), how.name)
    log.count("scores clipped", clipped)
    log.count("posts averaged with another in their step", len(rows) - occupied)
    _count_gaps(steps, starts, log)
    counts, is_plain = np.bincount(agents, minlength=len(net)), how.name in scales.PLAIN
    return Posts(
        agents=net.agents,
        times=starts,
        hypotheses=("opinion",) if is_plain else found.hypotheses,
        scale=how.name if is_plain else "probability",
        _means=means.reshape(len(starts), len(net), -1),
        post_counts=counts,
        **InactiveAgents.of(net.agents, counts, scales.varying(agents, values, len(net)))._asdict(),
        unknown=found.labels[places < 0],
        origin=log.origin({"rows" if span is None else "scores": len(found.users)}),
    )


def _score_texts(found: RawPosts, scale: object, model: FilePath | None) -> None:
    """Score each distinct text of the posts that are kept, if there are texts."""
    if (cells := found.texts) is None:
        if model is not None:
            raise found.log.error("it has scores, so ", option("model"), " needs ", option("text"))
        return
    if scale not in (None, "probability"):
        raise InputError("texts are scored as probabilities, so ", option("scale"), " does not apply")
    from socialcausal.readers import text

    model, compute = text.DEFAULT_MODEL if model is None else model, found.options.compute
    needed = np.unique(cells.codes[~found.left_out & (cells.codes[:, 0] >= 0)])
    texts, scores = cells.joined.replace(DAMAGED, "").split("\0")[1:-1], np.full(len(cells.distinct), np.nan)
    scores[needed] = text.score_texts([texts[code] for code in needed], model, **compute.options)
    found.log.note(f"Texts were scored by the model {model}.")
    found.scores = cells.spread(scores, np.nan)


def _steps(times: Times, span: Times | None, clock: Clock, size: int, log: ReadLog) -> tuple[Integers, Times]:
    """Each post's step, and when each step starts. They cover `span` too, and take `size` bytes each."""
    steps, start, width = clock.steps(times if span is None else np.r_[times, span], log)
    count = int(steps.max()) + 1
    what = f"{log.source}, with {count:,} steps from {_shown(start)} to {_shown(times.max())},"
    require_memory(float(count) * size, what, "give a longer ", option("bin"), ", or ", *PERIOD)
    starts = start + width * np.arange(count)
    whole = starts.dtype.kind == "f" and width % 1 == 0 and np.abs(starts).max() < 2**53
    kind = "M8[us]" if starts.dtype.kind == "M" else "i8" if whole else "f8"
    return steps[: len(times)].astype(np.intp), starts.astype(kind)


def _count_gaps(steps: Integers, starts: Times, log: ReadLog) -> None:
    busy = np.flatnonzero(np.bincount(steps))
    log.count("steps with no post", len(starts) - len(busy))
    if (gaps := np.diff(busy)).max(initial=0) > max(MIN_GAP_STEPS, len(starts) / 2):
        before, after = map(_shown, starts[busy[gaps.argmax() :][:2]])
        log.note(f"Nobody posts between {before} and {after}, which is most of the steps; see ", *PERIOD, ".")


def _shown(time: Any) -> str:
    return np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else f"{time:.15g}"
