"""Log-likelihoods that the caller supplies, as an array or as a stream."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError
from socialcausal.model.arguments import is_keyed, labelled_step
from socialcausal.simulation.likelihoods import Likelihood

NAME = "log-likelihoods"
NUMBERS_AT_ONCE = 1 << 22


class LogLikelihoods(Likelihood):
    """log L_k(ξ | θ) for observations that the caller has, in the order of the network's agents.

    `values` is (steps, K, H), or (replicates, steps, K, H). An array, which may be memory-mapped, is not
    copied. Any other iterable is a stream of single steps, (K, H), or of chunks, (n, K, H): it is read as
    needed, and a later run goes on where the last one stopped. `informativeness` is an array's sample mean.
    Single steps may be DataFrames or mappings, which are matched by label.
    """

    _family = kernel.SUPPLIED
    _feeds = True

    def __init__(self, values: Any) -> None:
        whole = (
            isinstance(values, Sequence) or hasattr(values, "__array__") or not isinstance(values, Iterable)
        )
        self._stream = None if whole else iter(values)
        self.replicates: int | None = None
        self.steps: int | None = None
        if self._stream is not None:
            if (first := next(self._stream, None)) is None:
                raise InputError(f"the stream of {NAME} is empty")
            self._take_labels(first, NAME)
            values = self._pending = self._as_chunk(first)
        else:
            if isinstance(values, Sequence) and any(map(is_keyed, values)):
                self._take_labels(values[0], NAME)
                values = [self._as_chunk(step)[0] for step in values]
            if not (isinstance(values, np.ndarray) and values.dtype.kind in "fiu"):
                values = checks.floats(values, NAME)
            if values.ndim not in (3, 4) or values.size == 0:
                raise InputError(
                    f"{NAME} must have shape (steps, agents, hypotheses), or (replicates, steps, agents, "
                    f"hypotheses), not {values.shape}"
                )
            self.replicates = len(values) if values.ndim == 4 else None
            self.steps = values.shape[-3]
            self._values = values if values.ndim == 4 else values[None]
        if not self._keyed:
            self.agents = np.arange(values.shape[-2])
        self.hypotheses = values.shape[-1]
        if self.hypotheses < 2:
            raise InputError(f"{NAME} need a column for each of at least 2 hypotheses, not {values.shape}")

    def _as_chunk(self, item: Any) -> Floats:
        if is_keyed(item) and not self._keyed:
            raise InputError(f"a later step of the {NAME} is keyed by label, so the first must be too")
        chunk = labelled_step(self, item, NAME) if is_keyed(item) else checks.floats(item, NAME)
        if chunk.ndim not in (2, 3):
            raise InputError(
                f"a stream of {NAME} must yield (agents, hypotheses) or (steps, agents, hypotheses), "
                f"not {chunk.shape}"
            )
        return chunk if chunk.ndim == 3 else chunk[None]

    def _extent(self, steps: int | None, replicates: int | None) -> tuple[int, int | None]:
        """The steps and replicates of a run, given those that the caller asked for."""
        if replicates not in (None, self.replicates):
            raise InputError(
                f"replicates is {replicates:,}, but the {NAME} hold {self.replicates or 'no'} replicates; "
                "give them as (replicates, steps, agents, hypotheses)"
            )
        if self.steps is None:
            return checks.integer(steps, "steps", 1), None
        return checks.integer(self.steps if steps is None else steps, "steps", 1, self.steps), self.replicates

    def _read(self, stream: Iterator[Any], steps: range) -> Floats:
        """Copies what it reads, since a stream may yield the same buffer again and again."""
        shape = (len(self.agents), self.hypotheses)
        values, filled = np.empty((len(steps), *shape)), 0
        left, self._pending = self._pending, self._pending[:0]
        for item in chain([left], stream):
            if type(item) is np.ndarray and item.shape == shape and item.dtype.kind == "f":
                values[filled] = item  # on a small network, the general way takes longer than the step
                filled += 1
            else:
                if (chunk := self._as_chunk(item)).shape[1:] != shape:
                    raise InputError(
                        f"the stream of {NAME} began with shape {shape} for each step, "
                        f"and changed to {chunk.shape[1:]}"
                    )
                taken, self._pending = chunk[: len(steps) - filled], chunk[len(steps) - filled :]
                values[filled : filled + len(taken)] = taken
                filled += len(taken)
            if filled == len(values):
                return values[None]
        raise InputError(
            f"the stream of {NAME} ended after {steps.start + filled:,} steps; ask for no more with steps="
        )

    def _feed(self, replicates: range, steps: range, *_: Any) -> Floats:
        if self._stream is not None:
            values = self._read(self._stream, steps)
        else:
            part = self._values[replicates.start : replicates.stop, steps.start : steps.stop]
            values = np.require(part, np.float64, "A")
        if not np.isfinite(values).all():
            replicate, step, agent, hypothesis = place = tuple(np.argwhere(~np.isfinite(values))[0])
            where = [replicates[replicate]] * bool(self.replicates) + [steps[step], agent, hypothesis]
            raise InputError(
                f"{NAME} must be finite, but hold {values[place]} at {list(map(int, where))}; "
                "give an agent who observes nothing 0 for every hypothesis"
            )
        return values

    def _divergences(self, truth: int) -> Floats:
        if self.steps is None:
            raise InputError(f"a stream's informativeness is not known; give the {NAME} as an array")
        count, total = len(self._values), np.zeros(self._values.shape[2:])
        for span in spans(self.steps, max(1, NUMBERS_AT_ONCE // (count * total.size))):
            total += self._feed(range(count), range(*span)).sum(axis=(0, 1))
        return log_ratios(total / (count * self.steps), truth)

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        return np.zeros((0, 0, self.hypotheses - 1)), np.zeros((0, 0, 0))
