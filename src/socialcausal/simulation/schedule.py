"""What changes during a run: the true state, and who is pinned. Times count the steps already taken."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.labels import label_array
from socialcausal._base.lazy import pd
from socialcausal._base.types import Floats, Integers, Label
from socialcausal._base.wording import some_labels
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import is_keyed
from socialcausal.network.network import Network

TruthLike: TypeAlias = ArrayLike | Mapping[int, int] | None
PinsLike: TypeAlias = "Mapping[Any, ArrayLike] | pd.DataFrame | Pin | Iterable[Pin] | None"


@dataclass(frozen=True)
class Pin:
    """An intervention for `simulate`: hold an agent's belief, both shared and combined, for a window of time.

    The window is rows `start:stop` of a full recording. Afterwards the agent learns on from `belief`.

    Parameters
    ----------
    agent : label
        Whom to pin.
    belief : array_like
        A probability for each hypothesis, none of them 0.
    start : int, default 0
        How many steps are taken before the pin holds.
    stop : int, optional
        How many have been taken when it lets go. By default, it never does.

    Examples
    --------
    >>> import socialcausal as sc
    >>> pin = sc.Pin(0, [0.1, 0.9], start=5, stop=8)
    >>> run = sc.simulate(sc.Network.ring(3), sc.Gaussian([[0, 1]] * 3), 10, delta=0.1, pinned=pin, rng=0)
    >>> run.beliefs[5:8, 0, 1]
    array([0.9, 0.9, 0.9])
    """

    agent: Label
    belief: ArrayLike
    start: int = 0
    stop: int | None = None


class TruthSchedule:
    """The true state as a step function of time, over the steps of one call."""

    def __init__(self, truth: Any, before: int, steps: range, hypotheses: int) -> None:
        if isinstance(truth, Mapping):
            changes = {checks.integer(time, "a time in truth"): state for time, state in truth.items()}
            changes.setdefault(0, before)
            self._times = np.array(sorted(changes))
            states = [changes[time] for time in self._times]
        elif np.ndim(truth):
            if np.shape(truth) != (len(steps),):
                cause = f" needs a state for each of {len(steps):,} steps, not shape {np.shape(truth)}"
                remedy = "or map each time of change to its state, as in {0: 0, 500: 1}"
                raise InputError(argument("truth"), f"{cause}; {remedy}")
            given = checks.finite(truth, "truth")
            places = np.flatnonzero(np.diff(given, prepend=np.nan))
            self._times, states = steps.start + places, given[places]  # type: ignore[assignment]
        else:
            self._times, states = np.zeros(1, int), [before if truth is None else truth]
        for state in np.unique(states).tolist() if isinstance(states, np.ndarray) else states:
            checks.integer(state, "truth", 0, hypotheses - 1)
        self._states = np.array(states, np.intp)
        self.last = int(self.at(steps[-1]))

    def at(self, times: Integers | int) -> Integers:
        """The state in the steps that begin at `times`."""
        return self._states[self._times.searchsorted(times, "right") - 1]

    def during(self, steps: range) -> Integers:
        """`at` for consecutive steps, without a search for each."""
        first, last = self._times.searchsorted((steps[0], steps[-1]), "right").tolist()
        cuts = np.array([steps.start, *self._times[first:last].tolist(), steps.stop])
        return self._states[first - 1 : last].repeat(cuts[1:] - cuts[:-1])


class PinSchedule:
    """The caller's pins as arrays, by position in the network."""

    _agents: Integers
    _ratios: Floats

    def __init__(self, pinned: Any, net: Network, hypotheses: int, reference: int) -> None:
        if hasattr(pinned, "iterrows"):
            pinned = [Pin(*item) for item in zip(pinned.index, pinned.to_numpy(), strict=True)]
        elif is_keyed(pinned):
            pinned = [Pin(*item) for item in pinned.items()]
        pins = [] if pinned is None else list(pinned) if isinstance(pinned, Iterable) else [pinned]
        if not all(isinstance(pin, Pin) for pin in pins):
            kinds = "map labels to beliefs, or be a list of sc.Pin(agent, belief, start, stop)"
            raise InputError(argument("pinned"), f" must {kinds}")

        self._starts = np.array([checks.integer(pin.start, "a pin's start") for pin in pins], float)
        self._stops = np.array([_stop(pin) for pin in pins])
        self._agents, self._ratios = np.zeros(0, np.intp), np.zeros((0, hypotheses - 1))
        if not pins:
            return
        self._agents = net.positions(label_array(pin.agent for pin in pins), "pinned")
        beliefs = checks.probabilities([pin.belief for pin in pins], "a pinned belief", hypotheses)
        if beliefs.ndim != 2:
            raise InputError(f"a pinned belief must be a list of {hypotheses} probabilities")
        self._ratios = log_ratios(np.log(beliefs), reference)

        order = np.lexsort((self._starts, self._agents))
        agents, starts, stops = self._agents[order], self._starts[order], self._stops[order]
        if (clash := (agents[1:] == agents[:-1]) & (starts[1:] < stops[:-1])).any():
            cause = f" holds {some_labels(net.agents[agents[1:][clash]])} twice at the same time"
            raise InputError(argument("pinned"), f"{cause}; stop one pin before the next starts")

    def stretches(self, steps: range) -> Iterator[tuple[range, Integers, Floats]]:
        """Cut `steps` wherever the pins change: (steps, the pinned agents, their log-ratios)."""
        changes = {*self._starts.tolist(), *self._stops.tolist()}
        inside = sorted(int(time) for time in changes if steps.start < time < steps.stop)
        for start, stop in pairwise([steps.start, *inside, steps.stop]):
            active = (self._starts <= start) & (start < self._stops)
            yield range(start, stop), self._agents[active], self._ratios[active]


def _stop(pin: Pin) -> float:
    return math.inf if pin.stop is None else checks.integer(pin.stop, "a pin's stop", pin.start + 1)
