"""The sensitivity of the true mean belief at the horizon to each agent's bots, by the adjoint method.

With signals of 1 the recursion is u ← Mu + 1, and u counts the steps that a lazy random walk lasts before
a bot absorbs it. At agent k a move avoids the bots with probability q = d / (d + bots). The adjoint gives
the slope of Σu in every q at once. One bot is no small change, though: a walk that comes back to k, with
probability ρ, runs the risk again, so that Σu = constant + a·q / (1 − ρq). The slope then fixes a.
"""

from itertools import pairwise

import numpy as np

from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats
from socialcausal._linalg.recursion import Recursion
from socialcausal.bots._dynamics import BotParameters, coefficients, forward
from socialcausal.bots._graph import Attack

# The slope is a sum over time. Up to this many steps it is exact; beyond, it is summed in as many blocks,
# each at its middle step, so that memory does not follow the horizon.
TIME_BLOCKS = 16


class AdjointSensitivity:
    """`lifetime` is the regular agents' mean u at the horizon. The mean belief rises linearly with it."""

    def __init__(self, attack: Attack, parameters: BotParameters, bar: Progress) -> None:
        self.attack, self._eta, self._bar = attack, parameters.eta, bar
        graph, eta, steps = attack.graph, parameters.eta, parameters.steps
        require_memory(8 * graph.size * 2 * TIME_BLOCKS, "the adjoint", "use a smaller part of the network")
        self.survival = attack.in_degrees / attack.total_degrees
        # The horizon ends a walk too. This chance of lasting a move matches it for one that stays put.
        self.discount = min(1 / (1 + 2 / (eta * steps)), 1 - 1e-12)
        self._blocks = list(pairwise([*range(0, steps, -(-steps // TIME_BLOCKS) | 1), steps]))

        recursion, now = forward(attack, eta, 1.0, bar), 0
        self._inflows = []  # in each block, η · the mean u of each agent's regular in-neighbours
        for start, stop in self._blocks:
            middle = (start + stop) // 2
            recursion.advance(middle - now)
            before = recursion.values()
            recursion.advance(1)
            now, inflow = middle + 1, eta * before
            received = recursion.values() - 1 - (1 - eta) * before
            np.divide(received, self.survival, out=inflow, where=graph.in_neighbours > 0)
            self._inflows.append(inflow)
        recursion.advance(steps - now)
        self.lifetime = float(recursion.state.sum()) / graph.regular_count

    @cached_property
    def slopes(self) -> Floats:
        """∂lifetime / ∂q for each agent."""
        graph, terms = self.attack.graph, coefficients(self.attack, self._eta)
        # The visits U ← MᵀU + 1, times `scale`, follow a recursion of the same form on the reversed links.
        adjoint = Recursion(graph.transpose, graph.compute, bar=self._bar, forcing=terms["scale"], **terms)
        slopes = np.zeros(graph.size)
        earlier = adjoint.values()
        for start, stop in reversed(self._blocks):
            adjoint.advance(stop - start)
            visits = adjoint.values()
            slopes += (visits - earlier) * self._inflows.pop()
            earlier = visits
        return np.maximum(slopes / terms["scale"], 0) / graph.regular_count

    @cached_property
    def return_chances(self) -> Floats:
        """An estimate of ρ, from the walks that come back in one move or two."""
        graph = self.attack.graph
        there_and_back = graph.reciprocal @ (graph.regular / self.attack.total_degrees)
        two_moves = self.discount**2 * there_and_back / np.maximum(graph.in_neighbours, 1)
        return np.where(graph.in_neighbours == 0, self.discount, two_moves)

    def amplitudes(self, return_chances: Floats) -> Floats:
        """Each agent's a, given its ρ."""
        return self.slopes * (1 - return_chances * self.survival) ** 2

    def contributions(self, attached: Floats, account_degrees: Floats) -> Floats:
        """Each agent's term a·q / (1 − ρq) of `lifetime`, if its bots alone were changed to these."""
        other = Attack(self.attack.graph, attached, account_degrees)
        survival = other.in_degrees / other.total_degrees
        return self.amplitudes(self.return_chances) * survival / (1 - self.return_chances * survival)

    def shield_gains(self, attack: Attack) -> Floats:
        """What each agent adds to `lifetime` by losing all the bots that `attack` gives it."""
        nothing = np.zeros(attack.graph.size)
        shielded = self.contributions(nothing, nothing)
        return shielded - self.contributions(attack.attached, attack.account_degrees)
