"""The pairs that are close enough for a push to find, a few agents at a time, so that none need be kept."""

from typing import NamedTuple

import numpy as np

from socialcausal._base.memory import ScratchPool
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers, Sparse
from socialcausal._core.linalg import forward_push as kernel
from socialcausal._linalg.bicgstab import BiCGSTAB

TASK_MASS = 1 << 16  # a task's pairs stay in cache
LEAST_MASS = 0.25  # of a unit: a pair that got less is not listed


class Neighbourhoods(NamedTuple):
    """For each pair, the place of its origin, the other agent, and F. For each origin, V[m, m] as pushed."""

    places: Integers
    others: Integers
    shares: Floats
    own: Floats


class NearSearch:
    """Pushes from targets to those that they hear or, `from_sources`, from sources to their audience.

    `own` estimates V[m, m]; see `_linalg/forward_push.py`. `typical` is each source's mean F, of which a
    pair gets the part that its push missed. The work for each origin follows its `mass`.
    """

    def __init__(
        self, krylov: BiCGSTAB, own: Floats, typical: Floats, from_sources: bool, max_mass: float
    ) -> None:
        self.walks = (krylov.links, krylov.transposed_links)[:: -1 if from_sources else 1]
        self.own, self.typical, self.from_sources, self.max_mass = own, typical, from_sources, max_mass
        self.pivots, self._ones = krylov.pivots.copy(), np.ones(len(own), np.float32)
        self._scratch: ScratchPool[kernel.Pusher] = ScratchPool()

    def block(self, agent: int) -> None:
        """Let no push go on from this agent, as it is pinned."""
        self.pivots[agent] = np.inf

    def tasks(self, mass: float, origins: Integers | None = None) -> list[Integers]:
        """The `origins` in pieces. By default everyone, with neighbours side by side to share the work."""
        if origins is None:
            origins = kernel.batch_order(self.walks[0].indptr, self.walks[0].indices)
        step = kernel.BATCH * max(1, int(TASK_MASS / kernel.BATCH / mass))
        return [origins[part] for part in slices(len(origins), step)]

    def around(self, origins: Integers, mass: float) -> Neighbourhoods:
        with self._scratch.borrow(self._new_pusher) as pusher:
            places, others, visits, found = _push(pusher, self.walks[0], origins, mass, self._ones)
        count, own = len(origins), 1 + found[:, 0]
        # Mass on the frontier, which has a minus sign, is yet to return to the agent that it has reached.
        shares = np.where(visits < 0, -visits * self.own[others], visits)
        if self.from_sources:
            shares *= (self.pivots[origins] / own)[places] / self.pivots[others]
            missed = self.typical[origins] - np.bincount(places, shares, count) / len(self.own)
            shares += (1 - shares) * np.maximum(missed, 0)[places]
        else:
            shares = shares / self.own[others] + found[places, 1] * self.typical[others]
        return Neighbourhoods(places, others, np.minimum(shares, 1), own)

    def _new_pusher(self) -> kernel.Pusher:
        return kernel.Pusher(self.walks[0], self.walks[1], self.pivots, 1.001 * kernel.BATCH * self.max_mass)


def _push(
    pusher: kernel.Pusher, links: Sparse, origins: Integers, mass: float, ones: Floats
) -> tuple[Integers, Integers, Floats, Floats]:
    """For each pair, the place of its origin, the other agent and the visits; and the kernel's measures."""
    # Each lane may list every agent that its batch can reach, so that no hub crowds out the rest.
    count, degrees = len(origins), links.indptr[origins + 1] - links.indptr[origins]
    reached = count * (kernel.OVERRUN * mass + 1) + int(degrees.sum())
    room = int(min(kernel.BATCH * reached, count * len(ones))) + kernel.BATCH
    found, pairs = np.empty((count, 3)), np.empty((room, 2), np.int32)
    visits, masses = np.empty(len(pairs), np.float32), np.full(count, float(mass))
    kept = pusher.push(
        origins.astype(np.int32), masses, found, pairs, visits, ones, LEAST_MASS / mass, len(ones) / mass + 1
    )
    order, (others, theirs) = origins.argsort(), pairs[:kept].T
    return order[origins[order].searchsorted(theirs)], others.astype(np.intp), visits[:kept], found
