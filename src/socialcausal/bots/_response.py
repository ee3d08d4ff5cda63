"""How the true mean belief at the horizon answers to the bots that each agent hears.

With signals of 1 the recursion is u ← Mu + 1, and u counts the steps that a lazy random walk lasts before
a bot absorbs it. At agent k a move avoids the bots with probability q = d / (d + bots). The adjoint gives
the slope of Σu in every q at once. One bot is no small change, though: a walk that comes back to k, with
probability ρ, runs the risk again, so that Σu = constant + a·q / (1 − ρq). The slope then fixes a.
"""

from itertools import pairwise

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats
from socialcausal._linalg.recursion import Recursion
from socialcausal.bots._dynamics import Setting, coefficients, forward
from socialcausal.bots._graph import Attack

# The slope is a sum over time. Up to this many steps it is exact; beyond, it is summed in as many blocks,
# each at its middle step, so that memory does not follow the horizon.
BLOCKS = 16


class Response:
    """`held` is the regular agents' mean u at the horizon. The mean belief rises linearly with it."""

    def __init__(self, attack: Attack, setting: Setting, progress: Progress) -> None:
        self.attack, self._eta, self._progress = attack, setting.eta, progress
        graph, eta, steps = attack.graph, setting.eta, setting.steps
        require_memory(8 * graph.size * 2 * BLOCKS, "the adjoint", "use a smaller part of the network")
        self.survival = attack.in_degrees / attack.voices
        # The horizon ends a walk too. This chance of lasting a move matches it for one that stays put.
        self.patience = min(1 / (1 + 2 / (eta * steps)), 1 - 1e-12)
        self._blocks = list(pairwise([*range(0, steps, -(-steps // BLOCKS) | 1), steps]))

        recursion, now = forward(attack, eta, 1.0, progress), 0
        self._heard = []  # in each block, η · the mean u of the regular agents that each one hears
        for start, stop in self._blocks:
            middle = (start + stop) // 2
            recursion.advance(middle - now)
            before = recursion.values()
            recursion.advance(1)
            now, heard = middle + 1, eta * before
            received = recursion.values() - 1 - (1 - eta) * before
            self._heard.append(np.divide(received, self.survival, out=heard, where=graph.speakers > 0))
        recursion.advance(steps - now)
        self.held = float(recursion.state.sum()) / graph.regular_count

    @cached_property
    def slopes(self) -> Floats:
        """∂held / ∂q for each agent."""
        graph, terms = self.attack.graph, coefficients(self.attack, self._eta)
        # The visits U ← MᵀU + 1, times `scale`, follow a recursion of the same form on the reversed links.
        adjoint = Recursion(
            graph.reverse_links, Compute(graph.threads), bar=self._progress, forcing=terms["scale"], **terms
        )
        slopes = np.zeros(graph.size)
        earlier = adjoint.values()
        for start, stop in reversed(self._blocks):
            adjoint.advance(stop - start)
            visits = adjoint.values()
            slopes += (visits - earlier) * self._heard.pop()
            earlier = visits
        return np.maximum(slopes / terms["scale"], 0) / graph.regular_count

    @cached_property
    def returns(self) -> Floats:
        """An estimate of ρ, from the walks that come back in one move or two."""
        graph = self.attack.graph
        there_and_back = graph.mutual_links @ (graph.regular / self.attack.voices)
        two_moves = self.patience**2 * there_and_back / np.maximum(graph.speakers, 1)
        return np.where(graph.speakers == 0, self.patience, two_moves)

    def amplitudes(self, returns: Floats) -> Floats:
        return self.slopes * (1 - returns * self.survival) ** 2

    def worth(self, attached: Floats, accounts_heard: Floats) -> Floats:
        """Each agent's term of `held`, if it alone heard these bots instead. Only differences count."""
        degrees = self.attack.graph.degrees(accounts_heard)
        survival = degrees / np.maximum(degrees + attached + accounts_heard, 1)
        return self.amplitudes(self.returns) * survival / (1 - self.returns * survival)

    def shield_gains(self, attack: Attack) -> Floats:
        """What each agent adds to `held` by hearing no bots in place of those of `attack`."""
        nothing = np.zeros(attack.graph.size)
        return self.worth(nothing, nothing) - self.worth(attack.attached, attack.accounts_heard)
