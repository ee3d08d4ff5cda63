"""What changes during a run: the true state, and who is pinned. Times count the steps already taken."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_array
from socialcausal._base.types import Floats, Integers, Label
from socialcausal._base.wording import some_labels
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError
from socialcausal.model.arguments import is_keyed
from socialcausal.network import Network


@dataclass(frozen=True)
class Pin:
    """Holds an agent's belief, both shared and combined, at `belief` from time `start` until time `stop`.

    Those are rows `start:stop` of a full recording. Afterwards the agent learns on from `belief`.
    """

    agent: Label
    belief: Any
    start: int = 0
    stop: int | None = None


class Truths:
    """The true state as a step function of time, over the steps of one call."""

    def __init__(self, truth: Any, before: int, steps: range, hypotheses: int) -> None:
        if isinstance(truth, Mapping):
            changes = {checks.integer(time, "a time in truth"): state for time, state in truth.items()}
            changes.setdefault(0, before)
            self._times = np.array(sorted(changes))
            states = [changes[time] for time in self._times]
        elif np.ndim(truth):
            if np.shape(truth) != (len(steps),):
                raise InputError(
                    f"truth needs a state for each of {len(steps):,} steps, not shape {np.shape(truth)}; "
                    "or map each time of change to its state, as in {0: 0, 500: 1}"
                )
            given = checks.finite(truth, "truth")
            places = np.flatnonzero(np.diff(given, prepend=np.nan))
            self._times, states = steps.start + places, given[places]  # type: ignore[assignment]
        else:
            self._times, states = np.zeros(1, int), [before if truth is None else truth]
        for state in np.unique(states).tolist() if isinstance(states, np.ndarray) else states:
            checks.integer(state, "truth", 0, hypotheses - 1)
        self._states = np.array(states, np.intp)
        self.last = int(self.at(np.array(steps[-1])))

    def at(self, times: Integers) -> Integers:
        """The state in the steps that begin at `times`."""
        return self._states[np.searchsorted(self._times, times, "right") - 1]

    def during(self, steps: range) -> Integers:
        """`at` for consecutive steps, without a search for each."""
        first, last = np.searchsorted(self._times, [steps[0], steps[-1]], "right")
        lengths = np.diff([steps.start, *self._times[first:last].tolist(), steps.stop])
        return np.repeat(self._states[first - 1 : last], lengths)


class Pins:
    """The caller's pins as arrays, by position in the network."""

    _agents: Integers
    _doses: Floats

    def __init__(self, pinned: Any, net: Network, hypotheses: int, reference: int) -> None:
        if hasattr(pinned, "iterrows"):
            pinned = [Pin(*item) for item in zip(pinned.index, pinned.to_numpy(), strict=True)]
        elif is_keyed(pinned):
            pinned = [Pin(*item) for item in pinned.items()]
        pins = [] if pinned is None else list(pinned) if isinstance(pinned, Iterable) else [pinned]
        if not all(isinstance(pin, Pin) for pin in pins):
            raise InputError(
                "pinned must map labels to beliefs, or be a list of sc.Pin(agent, belief, start, stop)"
            )

        self._starts = np.array([checks.integer(pin.start, "a pin's start") for pin in pins], float)
        self._stops = np.array(
            [
                math.inf if p.stop is None else checks.integer(p.stop, "a pin's stop", p.start + 1)
                for p in pins
            ]
        )
        self._agents, self._doses = np.zeros(0, np.intp), np.zeros((0, hypotheses - 1))
        if not pins:
            return
        self._agents = net.positions(label_array(pin.agent for pin in pins), "pinned")
        beliefs = checks.probabilities([pin.belief for pin in pins], "a pinned belief", hypotheses)
        if beliefs.ndim != 2:
            raise InputError(f"a pinned belief must be a list of {hypotheses} probabilities")
        self._doses = log_ratios(np.log(beliefs), reference)

        order = np.lexsort((self._starts, self._agents))
        agents, starts, stops = self._agents[order], self._starts[order], self._stops[order]
        if (clash := (agents[1:] == agents[:-1]) & (starts[1:] < stops[:-1])).any():
            raise InputError(
                f"pinned holds {some_labels(net.agents[agents[1:][clash]])} twice at the same time; "
                "stop one pin before the next starts"
            )

    def stretches(self, steps: range) -> Iterator[tuple[range, Integers, Floats]]:
        """Cut `steps` wherever the pins change: (steps, the pinned agents, their log-ratios)."""
        changes = np.concatenate([self._starts, self._stops])
        inside = changes[(changes > steps.start) & (changes < steps.stop)]
        for start, stop in pairwise([steps.start, *sorted(set(map(int, inside))), steps.stop]):
            held = (self._starts <= start) & (start < self._stops)
            yield range(start, stop), self._agents[held], self._doses[held]
