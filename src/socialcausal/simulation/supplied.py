"""Log-likelihoods that the caller supplies, as an array or as a stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.simulation import learning as kernel
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError, argument, option
from socialcausal.model.arguments import is_keyed, labelled_step
from socialcausal.simulation.likelihoods import Likelihood, Supplier

NAME = "log-likelihoods"
AVERAGED_AT_ONCE = 1 << 22  # numbers: more saves Python's time, and fewer saves memory


class LogLikelihoods(Likelihood):
    """The log-likelihoods log L_k(ξ | θ) of observations that you have, in place of random draws.

    Each run reads an array from its start, and a stream from where the last run stopped. An agent who
    observes nothing has 0 for every hypothesis.

    Parameters
    ----------
    values : array_like or iterable
        An array of shape (steps, K, H) or (replicates, steps, K, H), in the order of the network's agents. It
        may be memory-mapped, and is not copied. Any other iterable is a stream of single steps, (K, H), or of
        chunks, (n, K, H), which is read as needed. Single steps that are DataFrames or mappings are matched
        by label.

    Attributes
    ----------
    agents : ndarray
        The labels of the first step, or 0 to K − 1 if it has none.
    hypotheses : int
    steps, replicates : int or None
        The length of each of these axes, where an array has it.

    Examples
    --------
    >>> import socialcausal as sc
    >>> evidence = sc.LogLikelihoods([[[0, -1], [0, 0]]] * 5)
    >>> sc.simulate(sc.Network.ring(2), evidence, delta=0).final_log_ratios
    array([[2.5],
           [2.5]])
    """

    _family = kernel.SUPPLIED

    def __init__(self, values: ArrayLike | Iterable[ArrayLike | Mapping[Any, ArrayLike]]) -> None:
        self.replicates: int | None = None
        self.steps: int | None = None
        self._stream: Iterator[object] | None = None
        is_array = isinstance(values, Sequence) or hasattr(values, "__array__")
        if isinstance(values, Iterable) and not is_array:
            self._stream = iter(values)
            if (first := next(self._stream, None)) is None:
                raise InputError(f"the stream of {NAME} is empty")
            self._take_labels(first, NAME)
            array = self._pending = self._as_chunk(first)
        else:
            if isinstance(values, Sequence) and any(map(is_keyed, values)):
                self._take_labels(values[0], NAME)
                values = [self._as_chunk(step)[0] for step in values]
            if isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
                array = values
            else:
                array = checks.floats(values, NAME)
            if array.ndim not in (3, 4) or array.size == 0:
                shapes = "(steps, agents, hypotheses), or (replicates, steps, agents, hypotheses)"
                raise InputError(f"{NAME} must have shape {shapes}, not {array.shape}")
            self.replicates, self.steps = len(array) if array.ndim == 4 else None, array.shape[-3]
            self._values = array if array.ndim == 4 else array[None]
        if not self._keyed:
            self.agents = np.arange(array.shape[-2])
        self.hypotheses = array.shape[-1]
        if self.hypotheses < 2:
            raise InputError(f"{NAME} need a column for each of at least 2 hypotheses, not {array.shape}")

    def _as_chunk(self, item: object) -> Floats:
        if is_keyed(item) and not self._keyed:
            raise InputError(f"a later step of the {NAME} is keyed by label, so the first must be too")
        chunk = labelled_step(self, item, NAME) if is_keyed(item) else checks.floats(item, NAME)
        if chunk.ndim not in (2, 3):
            shapes = "(agents, hypotheses) or (steps, agents, hypotheses)"
            raise InputError(f"a stream of {NAME} must yield {shapes}, not {chunk.shape}")
        return chunk if chunk.ndim == 3 else chunk[None]

    def _read(self, stream: Iterator[object], steps: range) -> Floats:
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
                    cause = f"the stream of {NAME} began with shape {shape} for each step"
                    raise InputError(f"{cause}, and changed to {chunk.shape[1:]}")
                taken, self._pending = chunk[: len(steps) - filled], chunk[len(steps) - filled :]
                values[filled : filled + len(taken)] = taken
                filled += len(taken)
            if filled == len(values):
                return values[None]
        cause = f"the stream of {NAME} ended after {steps.start + filled:,} steps"
        raise InputError(f"{cause}; ask for no more with ", option("steps"))

    def _supplier(self) -> Supplier:
        return self._finite_values

    def _finite_values(self, replicates: range, steps: range, *_: object) -> Floats:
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
        for span in spans(self.steps, max(1, AVERAGED_AT_ONCE // (count * total.size))):
            total += self._finite_values(range(count), range(*span)).sum(axis=(0, 1))
        return log_ratios(total / (count * self.steps), truth)

    def _tables(self, rows: Integers, reference: int) -> tuple[Floats, Floats]:
        return np.zeros((0, 0, self.hypotheses - 1)), np.zeros((0, 0, 0))


def run_extent(supplied: LogLikelihoods, steps: int | None, replicates: int | None) -> tuple[int, int | None]:
    """The steps and replicates of a run, given those that the caller asked for."""
    if replicates not in (None, supplied.replicates):
        cause = f" is {replicates:,}, but the {NAME} hold {supplied.replicates or 'no'} replicates"
        remedy = "give them as (replicates, steps, agents, hypotheses)"
        raise InputError(argument("replicates"), f"{cause}; {remedy}")
    steps = supplied.steps if steps is None else steps
    return checks.integer(steps, "steps", 1, supplied.steps or np.inf), supplied.replicates
