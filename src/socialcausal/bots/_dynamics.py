"""The belief update, as one linear recursion.

Everyone's α + β is α₀ + β₀ + (1 − η)t, and a bot's α stays α₀. So z = (α − α₀) / (1 − η) says it all. It is 0
for bots, and for a regular agent it counts the positive signals that the agent holds:

    z ← (1 − η) z + η · (the mean z of all that it hears) + signal
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.recursion import Recursion
from socialcausal.bots._graph import Attack
from socialcausal.errors import InputError

NUMBERS_AT_ONCE = 1 << 19  # a stretch of signals or states that stays in cache


@dataclass(frozen=True)
class Setting:
    theta: float
    eta: float
    steps: int
    prior: tuple[float, float]

    @classmethod
    def checked(cls, theta: Any, eta: Any, steps: Any, prior: Any = (1, 1)) -> Self:
        pair = checks.finite(prior, "prior")
        if pair.shape != (2,) or (pair <= 0).any():
            raise InputError(f"prior must be two positive numbers, (α₀, β₀), not {prior!r}")
        return cls(
            checks.number(theta, "theta", "(0, 1)"),
            checks.number(eta, "eta", "(0, 1)"),
            checks.integer(steps, "steps", 1),
            (float(pair[0]), float(pair[1])),
        )

    def strength(self, times: Any) -> Any:
        """α + β."""
        return sum(self.prior) + (1 - self.eta) * times

    def to_beliefs(self, counts: Floats, times: Any) -> Floats:
        """Turn z into α / (α + β), in place."""
        counts *= 1 - self.eta
        counts += self.prior[0]
        counts /= self.strength(times)
        return counts

    def belief_per_signal(self) -> float:
        """What one more signal adds to an expected belief at the horizon."""
        return self.theta * (1 - self.eta) / self.strength(self.steps)

    def bot_free(self) -> Floats:
        times = np.arange(self.steps + 1)
        return self.to_beliefs(self.theta * times, times)

    def require_curves(self, count: int) -> None:
        require_memory(
            8 * (count + 3) * (self.steps + 1), "the mean belief at every step", "take fewer steps"
        )


def coefficients(attack: Attack, eta: float) -> dict[str, Any]:
    """The arguments of `Recursion` for z. `keep` swaps the network's self-loops for the model's."""
    scale = eta / attack.voices
    keep = (1 - eta) + scale * (attack.self_loops - attack.graph.looped)
    return {"scale": scale, "keep": keep, "pinned": attack.graph.accounts}


def forward(attack: Attack, eta: float, forcing: Any, bar: Progress) -> Recursion:
    return Recursion(
        attack.graph.links,
        Compute(attack.graph.threads),
        forcing=forcing,
        bar=bar,
        **coefficients(attack, eta),
    )


def follow(
    recursion: Recursion,
    steps: int,
    times: Integers,
    draw: Callable[[int], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """z at `times`, as (columns, times, K); and its sum over agents at every step.

    `draw(n)` gives the signals of the next n steps.
    """
    links = recursion.matrix
    columns = recursion.state.size // links.size
    counts, sums = np.zeros((columns, len(times), links.size)), np.zeros((steps + 1, columns))
    length = steps
    if draw or len(times) > 1:
        length = max(1, min(NUMBERS_AT_ONCE // recursion.state.size, links.steps_per_call(columns)))
    for first, last in spans(steps, length):
        start, stop = np.searchsorted(times, [first, last], "right")
        traced = stop > start and times[start] < last
        states = (recursion.trace if traced else recursion.advance)(
            last - first,
            draw(last - first) if draw else None,
            sums=sums[first + 1 : last + 1],
        )
        if stop > start:
            kept = recursion.state if states is None else states[times[start:stop] - first - 1]
            counts[:, start:stop] = (
                kept.reshape(-1, links.size, columns).take(links.places, 1).transpose(2, 0, 1)
            )
    return counts, sums.T


def expectation(
    attack: Attack, setting: Setting, times: Integers, progress: Progress
) -> tuple[Floats, Floats]:
    """Every agent's expected belief at `times`, and the regular agents' mean at each step."""
    graph = attack.graph
    recursion = forward(attack, setting.eta, setting.theta, progress)
    counts, sums = follow(recursion, setting.steps, times)
    return (
        setting.to_beliefs(counts[0], times[:, None]),
        setting.to_beliefs(sums[0] / graph.regular_count, np.arange(setting.steps + 1)),
    )


def mean_belief(attack: Attack, setting: Setting, progress: Progress) -> Floats:
    return expectation(attack, setting, np.zeros(0, int), progress)[1]
