"""From posts to the beliefs that agents shared at each step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_index
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, Result
from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError
from socialcausal.network import Network
from socialcausal.network.origin import Origin
from socialcausal.readers._files.log import Log
from socialcausal.readers._files.opening import FileOptions
from socialcausal.readers._posts import beliefs
from socialcausal.readers._posts import times as _times
from socialcausal.readers._posts.layouts import Entries, Request, entries
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.cells import Cells
from socialcausal.readers._tables.matching import Roster
from socialcausal.readers._tables.table import Column, Table, as_list

if TYPE_CHECKING:
    import pandas as pd

LONG_GAP = 100
LIKELY_NAME = "post|tweet|opinion|belief|score"


@dataclass(frozen=True, eq=False, repr=False)
class Posts(Result):
    """What each agent said at each step. `fit` and `gcl` take it as it is."""

    agents: Labels
    times: Any
    """When each step starts, (M+1,): numbers, or datetime64 in UTC."""
    hypotheses: tuple[str, ...]
    """Their names. A single score is the belief in the first."""
    log_shared: Floats
    """log ψ, (M+1, K, H), with NaN for silence."""
    post_counts: Integers
    silent: Labels
    """The agents with no post."""
    constant: Labels
    """The agents who posted, but whose score never changes."""
    unknown: Labels
    """The users who are not in the network."""
    origin: Origin

    def summary(self) -> str:
        steps, size, _ = self.log_shared.shape
        silence = np.isnan(self.log_shared[:, :, 0]).mean()
        first, last = map(_shown, self.times[[0, -1]])
        lines = [
            f"{self.post_counts.sum():,} posts by {size - len(self.silent):,} of {size:,} agents, in "
            f"{steps:,} steps from {first} to {last}. Agents are silent at {silence:.0%} of their steps.",
            self.origin.summary(),
        ]
        named = {
            "Never posted": self.silent,
            "Never changed score": self.constant,
            "Not in the network": self.unknown,
        }
        return "\n".join(lines + [f"{what}: {some_labels(who)}." for what, who in named.items() if len(who)])

    def to_frame(self) -> "pd.DataFrame":
        """A row for each agent and step that has a post, with the belief in each hypothesis."""
        return self._rows(None)

    def _preview(self) -> "pd.DataFrame":
        return self._rows(PREVIEW_ROWS)

    def _rows(self, most: int | None) -> "pd.DataFrame":
        import pandas as pd

        steps, agents = (x[:most] for x in np.nonzero(~np.isnan(self.log_shared[:, :, 0])))
        index = pd.MultiIndex.from_arrays(
            [label_index(self.agents[agents]), self.times[steps]], names=["agent", "time"]
        )
        return pd.DataFrame(np.exp(self.log_shared[steps, agents]), index, list(self.hypotheses))


def read_posts(
    source: Any,
    net: Network,
    *,
    layout: str | None = None,
    user: Column | None = None,
    time: Column | None = None,
    score: Column | Sequence[Column] | None = None,
    text: Column | None = None,
    model: Any = None,
    scale: str | None = None,
    bin: Any = None,
    clip: float = 0.001,
    repeats: str = "posts",
    dayfirst: bool | None = None,
    progress: bool | None = None,
    **file: Unpack[FileOptions],
) -> Posts:
    """Read time-stamped opinions as the beliefs that the agents of `net` shared.

    The "long" `layout` has a row for each post. `user`, `time` and `score` name its columns, where the
    header does not; `score` may name one for each hypothesis. A `text` column is scored by `score_texts`
    with `model`. The "wide" layout has a row for each user and a column for each time, or the reverse.

    `scale` is "probability", "log-odds" or "signed" (−1 to 1). No belief is left below `clip`. A step is
    `bin` long: by default a day for dates, and 1 for integers. An agent's posts in one step are averaged in
    log-odds. With `repeats="silence"`, a score that repeats the agent's last one is no post, nor is a neutral
    first one. `dayfirst` settles dates such as 01/02/2024. The other options are those of `read_network`.

    >>> net = sc.Network.from_edges(["ann"], ["bo"], "both")
    >>> posts = sc.read_posts([("ann", 0, 0.8), ("bo", 0, 0.5), ("ann", 1, 1.0)], net)
    >>> np.exp(posts.log_shared[:, :, 0]).round(3).tolist()
    [[0.8, 0.5], [0.999, nan]]
    """
    roster, clip, bin = Roster(net), checks.number(clip, "clip", "[0, 0.5)"), _times.checked_bin(bin)
    checks.choice(repeats, "repeats", ("posts", "silence"))
    for value, name, options in ((layout, "layout", ("long", "wide")), (scale, "scale", beliefs.RANGES)):
        if value is not None:
            checks.choice(value, name, options)
    columns = [user, time, text, *as_list(score)]
    table = sources.open_table(sources.open_source(source, file, LIKELY_NAME), file, columns)
    found, log = entries(table, roster, Request(layout, user, time, score, text, bin, dayfirst)), table.log

    places = roster.positions(found.labels, log)
    agents = np.append(places, -1)[found.users]
    kept = _usable(found, agents, table, net)
    if found.texts is not None:
        if scale not in (None, "probability"):
            raise InputError("texts are scored as probabilities, so scale= does not apply")
        found.scores = _scored(found.texts, kept, model, file.get("threads"), progress, log)
    elif model is not None:
        raise log.error(
            "the table has scores, so model= would go unused; name the column to score with text="
        )
    unscored = kept & np.isnan(found.scores).any(axis=1)
    table.drop(unscored, "rows without a score" if found.texts is None else "rows without a text")
    rows = np.flatnonzero(kept & ~unscored)
    if not len(rows):
        raise log.error("no row has a user in the network, a time and a score")

    def complain(post: int, problem: str) -> InputError:
        return found.complain(rows[post], problem)

    agents, times, scores = agents[rows], found.times[rows], found.scores[rows]
    scale = scale or found.scale or "probability"
    beliefs.require_scale(scores, scale, complain)
    log.note(f'Scores were read with scale="{scale}".')
    steps, starts = _steps(times, found.span, bin, len(net), len(found.hypotheses), log)
    if repeats == "silence":
        new = ~beliefs.repeated(agents, times, scores, scale)
        log.count("repeats, read as silence", len(new) - np.count_nonzero(new))
        rows, agents, steps, scores = rows[new], agents[new], steps[new], scores[new]
    elif found.span is not None and beliefs.repeated(agents, times, scores, scale).mean() > 0.5:
        log.note('Most scores repeat the one before; if that means no post, give repeats="silence".')

    ratios, clipped = beliefs.log_ratios(scores, scale, clip, complain)
    logs, spoken = beliefs.binned(steps * len(net) + agents, ratios, len(starts) * len(net))
    log.count("scores clipped", clipped)
    log.count("posts averaged with another in their step", len(rows) - spoken)
    _count_gaps(steps, starts, log)
    counts = np.bincount(agents, minlength=len(net))
    return Posts(
        agents=net.agents,
        times=starts,
        hypotheses=found.hypotheses,
        log_shared=logs.reshape(len(starts), len(net), -1),
        post_counts=counts,
        silent=net.agents[counts == 0],
        constant=net.agents[(counts > 0) & ~beliefs.varying(agents, ratios, len(net))],
        unknown=found.labels[places < 0],
        origin=log.origin({"rows" if found.span is None else "scores": len(found.users)}),
    )


def _usable(found: Entries, agents: Integers, table: Table, net: Network) -> Flags:
    """The posts that have a time and a user in the network. Counts the rest."""
    incomplete = (found.users < 0) | (found.times != found.times)
    if found.span is None:
        table.drop(incomplete, "rows without a user or a time")
    else:
        table.log.count("cells without a user or a time", np.count_nonzero(incomplete))
    if len(found.users) and len(found.labels) and (agents < 0).all():
        raise table.log.error(
            f"none of its users, such as {some_labels(found.labels[:3])}, is in the network, whose labels "
            f"look like {some_labels(net.agents[:3])}; check user="
        )
    table.log.count("posts by users who are not in the network", np.count_nonzero((agents < 0) & ~incomplete))
    return (agents >= 0) & ~incomplete


def _scored(
    cells: Cells, kept: Flags, model: Any, threads: int | None, progress: bool | None, log: Log
) -> Floats:
    """Score each distinct text of the posts that are kept."""
    from socialcausal.readers import text

    model = text.DEFAULT_MODEL if model is None else model
    needed = np.unique(cells.codes[kept[:, None] & (cells.codes >= 0)])
    scores = np.full(len(cells.distinct), np.nan)
    scores[needed] = text.score_texts(
        list(map(str, cells.distinct[needed])), model, threads=threads, progress=progress
    )
    log.note(f"Texts were scored by the model {model}.")
    return cells.spread(scores, np.nan)


def _steps(times: Any, span: Any, bin: Any, size: int, hypotheses: int, log: Log) -> tuple[Integers, Any]:
    """Each post's step, and when each step starts. The steps cover `span` too."""
    steps, start, width = _times.steps_of(times if span is None else np.r_[times, span], bin, log)
    count = int(steps.max()) + 1
    what = f"{log.source}, with {count:,} steps from {_shown(start)} to {_shown(times.max())},"
    require_memory(8.0 * count * size * (hypotheses + 3), what, "give a longer bin=, or correct a stray time")
    starts = start + width * np.arange(count)
    whole = starts.dtype.kind == "f" and width % 1 == 0 and np.abs(starts).max() < 2**53
    return steps[: len(times)].astype(np.intp), starts.astype(np.int64) if whole else starts


def _count_gaps(steps: Integers, starts: Any, log: Log) -> None:
    busy = np.flatnonzero(np.bincount(steps))
    log.count("steps with no post", len(starts) - len(busy))
    if (gaps := np.diff(busy)).max(initial=0) > max(LONG_GAP, len(starts) / 2):
        before, after = map(_shown, starts[busy[gaps.argmax() :][:2]])
        log.note(f"Nobody posts between {before} and {after}, which is most of the steps; is a time wrong?")


def _shown(time: Any) -> str:
    return np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else f"{time:.15g}"
