"""The belief update, as one linear recursion.

Everyone's α + β is α₀ + β₀ + (1 − η)t, and a bot's α stays α₀. So z = (α − α₀) / (1 − η) says it all. It is 0
for bots, and for a regular agent it counts the positive signals that the agent holds:

    z ← (1 − η) z + η · (the mean z of its in-neighbours) + signal
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from socialcausal._base import checks
from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.recursion import Recursion
from socialcausal.bots._graph import Attack, BotGraph
from socialcausal.errors import InputError, argument

STRETCH_NUMBERS = 1 << 19  # of signals or states: more saves Python's time, and fewer stay in cache


class BotParameters(NamedTuple):
    theta: float
    eta: float
    steps: int
    prior: tuple[float, float]

    @classmethod
    def checked(cls, theta: float, eta: float, steps: int, prior: tuple[float, float] = (1, 1)) -> Self:
        pair = checks.finite(prior, "prior")
        if pair.shape != (2,) or (pair <= 0).any():
            cause = f" must be two positive numbers, (alpha, beta), not {prior!r}"
            raise InputError(argument("prior"), cause)
        return cls(
            checks.number(theta, "theta", "(0, 1)"),
            checks.number(eta, "eta", "(0, 1)"),
            checks.integer(steps, "steps", 1),
            (float(pair[0]), float(pair[1])),
        )

    def concentration(self, times: Integers | int) -> Floats | float:
        """α + β."""
        return sum(self.prior) + (1 - self.eta) * times

    def to_beliefs(self, counts: Floats, times: Integers) -> Floats:
        """Turn z into α / (α + β), in place."""
        counts *= 1 - self.eta
        counts += self.prior[0]
        counts /= self.concentration(times)
        return counts

    def mean_beliefs(self, sums: Floats, graph: BotGraph) -> Floats:
        """Turn the sums of z at every step into the regular agents' mean belief, in place."""
        sums /= graph.regular_count
        return self.to_beliefs(sums, np.arange(self.steps + 1))

    def belief_per_signal(self) -> float:
        """What one more signal adds to an expected belief at the horizon."""
        return float(self.theta * (1 - self.eta) / self.concentration(self.steps))

    def bot_free(self) -> Floats:
        times = np.arange(self.steps + 1)
        return self.to_beliefs(self.theta * times, times)

    def require_curves(self, count: int) -> None:
        size = 8 * (count + 3) * (self.steps + 1)
        require_memory(size, "the mean belief at every step", "take fewer steps")


def coefficients(attack: Attack, eta: float) -> dict[str, Any]:
    """The arguments of `Recursion` for z. `keep` has the model's self-loops, which the matrix lacks."""
    scale, loops = eta / attack.total_degrees, attack.self_loops
    keep = (1 - eta) + scale * loops if loops.any() else 1 - eta
    return {"scale": scale, "keep": keep, "pinned": attack.graph.accounts}


def forward(attack: Attack, eta: float, forcing: Floats | float, bar: Progress) -> Recursion:
    graph = attack.graph
    return Recursion(graph.matrix, graph.compute, forcing=forcing, bar=bar, **coefficients(attack, eta))


def follow(
    recursion: Recursion,
    steps: int,
    times: Integers,
    out: Floats,
    draw: Callable[[int], Floats] | None = None,
) -> Floats:
    """Write z at `times` into the zeros `out`, (columns, times, K). Return its sum over agents at every step.

    `draw(n)` gives the signals of the next n steps.
    """
    matrix, columns = recursion.matrix, len(out)
    sums, length = np.zeros((steps + 1, columns)), steps
    if draw or len(times) > 1:
        length = max(1, min(STRETCH_NUMBERS // recursion.state.size, matrix.steps_per_call(columns)))
    for first, last in spans(steps, length):
        start, stop = np.searchsorted(times, [first, last], "right")
        take_steps = recursion.trace if stop > start and times[start] < last else recursion.advance
        states = take_steps(last - first, draw(last - first) if draw else None, sums[first + 1 : last + 1])
        if stop > start:
            kept = recursion.state if states is None else states[times[start:stop] - first - 1]
            kept = kept.reshape(-1, matrix.size, columns)
            out[:, start:stop] = kept.take(matrix.places, 1).transpose(2, 0, 1)
    return sums.T


def expectation(
    attack: Attack, parameters: BotParameters, times: Integers, bar: Progress
) -> tuple[Floats, Floats]:
    """Every agent's expected belief at `times`, and the regular agents' mean at each step."""
    counts = np.zeros((1, len(times), attack.graph.size))
    sums = follow(forward(attack, parameters.eta, parameters.theta, bar), parameters.steps, times, counts)
    return parameters.to_beliefs(counts[0], times[:, None]), parameters.mean_beliefs(sums[0], attack.graph)


def mean_belief(attack: Attack, parameters: BotParameters, bar: Progress) -> Floats:
    return expectation(attack, parameters, np.zeros(0, int), bar)[1]
