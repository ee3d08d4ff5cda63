"""From scores on any scale to log-ratios or plain numbers, and their means in each step."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Flags, Floats, Integers
from socialcausal._core.linalg.logspace import normalize
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError, Message, argument, joined, option
from socialcausal.readers._log import Rows
from socialcausal.readers._posts.times import Times
from socialcausal.readers._tables.cells import NUMBER_WORDS, text_of
from socialcausal.readers._tables.table import SourceTable

ScaleLike: TypeAlias = str | tuple[float, float] | Mapping[Any, float | None]
# Probabilities that were rounded to two decimals still sum to 1 within this.
ROUNDED_SUM_TOLERANCE = 0.02
# More scores than this share, of several values, outside their range show a wrong scale and not bad rows.
MAX_SKIPPED_SHARE = 0.05
RANGES = {"probability": (0, 1), "signed": (-1, 1)}
NEUTRAL_SCORES = {"probability": 0.5, "log-odds": 0}
# What to suggest for scores that are off their scale, and the range that each takes.
OTHER_SCALES = {(1, 7): (1, 7), "signed": (-1, 1)} | dict.fromkeys(("linear", "log-odds"), (-np.inf, np.inf))
WORDS_EXAMPLE = option("scale", {"positive": 1, "neutral": 0.5, "negative": 0})
PLAIN = ("linear", "log")


class Scale(NamedTuple):
    """`name` is "probability" for what `ends` or `words` map to 0..1, or "log-odds", or one of `PLAIN`."""

    name: str
    ends: tuple[float, float] = (0, 1)
    words: dict[str, float] | None = None
    is_given: bool = True

    @classmethod
    def checked(cls, scale: Any) -> "Scale":
        if isinstance(scale, Mapping):
            shares = [np.nan if x is None else checks.number(x, "scale", "[0, 1]") for x in scale.values()]
            return cls("probability", words=dict(zip(map(_word, scale), shares, strict=True)))
        if isinstance(scale, str):
            checks.choice(scale, "scale", (*RANGES, "log-odds", *PLAIN))
            return cls("probability", RANGES[scale]) if scale in RANGES else cls(scale)
        if scale is None:
            return cls("probability", is_given=False)
        if (ends := checks.finite(scale, "scale")).shape != (2,) or ends[0] == ends[1]:
            raise InputError(argument("scale"), f" must be a name, two ends or a mapping, not {scale!r}")
        return cls("probability", (ends[0], ends[1]))

    def read(self, table: SourceTable, columns: list[int]) -> Floats:
        if self.words is None:
            return table.numbers(columns, "a score", option("missing"), ", or for words ", WORDS_EXAMPLE)
        cells, known = table.cells(columns), {k: x for k, x in NUMBER_WORDS.items() if x != x} | self.words
        scores = [known.get(_word(cell)) for cell in cells.distinct]
        cells.reject([i for i, x in enumerate(scores) if x is None], "is not a word of ", option("scale"))
        return cells.spread(np.array(scores, float), np.nan)

    def applied(self, scores: Floats, posts: Rows) -> Floats:
        """The scores as probabilities, log-odds or plain numbers. Rejects posts that are off the scale."""
        (low, high), several = self.ends, scores.shape[1] > 1
        if several and (self.name in PLAIN or (low, high) != (0, 1)):
            raise InputError(option("scale"), " takes one column; several are probabilities or log-odds")
        if is_bounded := self.name == "probability":
            off = (scores < min(low, high)) | (scores > max(low, high))
        else:
            off = (np.isinf(scores) & (self.name in PLAIN)) | ((scores <= 0) & (self.name == "log"))
            off |= np.isinf(scores.max(axis=1, keepdims=True)) & several
        if (bad := off.any(axis=1) & ~posts.left_out).any():
            score = scores[bad][off[bad]][0]
            fits = [option("scale", x) for x, ends in OTHER_SCALES.items() if ends[0] <= score <= ends[1]]
            bounds = f"between {low:g} and {high:g}; give ", joined(", ", fits), " or ", option("missing")
            rule = bounds if is_bounded else ["finite and above 0" if self.name == "log" else "finite"]
            problem = Message(f"the score {score:g} must be ", *rule)
            if is_bounded and bad.mean() > MAX_SKIPPED_SHARE and scores[off].min() < scores[off].max():
                raise posts.error(bad.argmax(), problem)
            posts.reject(bad, lambda _: problem)
        if several and is_bounded:
            off = np.abs((sums := scores.sum(axis=1)) - 1) > ROUNDED_SUM_TOLERANCE
            posts.reject(off, lambda i: f"the probabilities sum to {sums[i]:g}; each hypothesis needs one")
        return scores if (low, high) == (0, 1) else (scores - low) / (high - low)


def _word(cell: object) -> str:
    return text_of(cell).casefold().removesuffix(".0")


def linearized(scores: Floats, scale: str, clip: float) -> tuple[Floats, int]:
    """What is averaged, and how many posts were clipped. For beliefs it is log(ψ(0) / ψ(θ)) for θ from 1."""
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if scale in PLAIN:
            return np.log(scores) if scale == "log" else scores, 0
        if scores.shape[1] > 1:
            normalize(logs := np.log(scores, order="C") if scale == "probability" else scores.copy())
            return log_ratios(np.maximum(logs, np.log(clip)), 0), (logs < np.log(clip)).any(axis=1).sum()
        if scale == "log-odds":
            limit = np.log1p(-clip) - np.log(clip)
            return np.clip(scores, -limit, limit), int(np.count_nonzero(np.abs(scores) > limit))
        ratios = np.log(np.clip(scores, clip, 1 - clip) / np.clip(1 - scores, clip, 1 - clip))
        return ratios, int(np.count_nonzero((scores < clip) | (scores > 1 - clip)))


def repeated(agents: Integers, times: Times, scores: Floats, scale: str) -> Flags:
    """The posts that repeat the same agent's last one, or that open with no opinion at all."""
    same_agent = agents[1:] == agents[:-1]
    is_grouped = np.count_nonzero(~same_agent) < np.count_nonzero(np.bincount(agents))
    in_order = is_grouped and np.all(~same_agent | (times[1:] >= times[:-1]))
    order: slice | Integers = slice(None) if in_order else np.lexsort((times, agents))
    agents, scores = agents[order], scores[order]
    neutral = scores[:, :1] if scores.shape[1] > 1 else NEUTRAL_SCORES.get(scale, np.nan)
    same = (scores == neutral).all(axis=1)
    same[1:] = np.where(agents[1:] == agents[:-1], (scores[1:] == scores[:-1]).all(axis=1), same[1:])
    flags = np.empty_like(same)
    flags[order] = same
    return flags


def binned(cells: Integers, values: Floats, size: int, scale: str) -> tuple[Floats, int]:
    """The mean of each cell's posts, as log-beliefs or one plain number, and how many cells have any."""
    counts = np.bincount(cells, minlength=size)
    occupied = np.flatnonzero(counts > 0)
    means = np.zeros((len(occupied), values.shape[1] + 1))
    for hypothesis, column in enumerate(values.T, 1):
        np.divide(np.bincount(cells, column, size)[occupied], -counts[occupied], out=means[:, hypothesis])
    if scale in PLAIN:
        means = 0 - means[:, 1:]
    else:
        normalize(means)
    found = np.full((size, means.shape[1]), np.nan)
    for hypothesis, column in enumerate(means.T):  # quicker than scattering short rows
        found[:, hypothesis][occupied] = column
    return found, len(occupied)


def varying(agents: Integers, values: Floats, size: int) -> Flags:
    """For each agent, whether any two of its posts differ."""
    some = np.zeros((size, values.shape[1]), values.dtype)
    some[agents] = values
    return np.bincount(agents[(values != some[agents]).any(axis=1)], minlength=size) > 0
