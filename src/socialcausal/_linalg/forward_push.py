"""The diagonal of the inverse and its large entries, by a forward push from every agent.

Let a walk start at k and step to in-neighbours, ending with probability δ at each step. V[k, m] counts its
visits to m, leaving out steps from an agent to itself, so that V = G·diag(pivots). A push follows the likely
walks exactly. Of the returns that it misses, those from afar are taken to fall like anyone's visits, and
those from nearby are extrapolated from a few much deeper pushes.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.memory import ScratchPool
from socialcausal._base.threads import balanced_spans
from socialcausal._base.types import MAX_LINKS, Floats, Integers, Sparse
from socialcausal._core.linalg import forward_push as kernel
from socialcausal._linalg.bicgstab import BiCGSTAB
from socialcausal.errors import TooLargeError

TASK_MASS, REMOTE_TASK_MASS = 1 << 19, 1 << 22  # enough to outweigh a task's overhead
# The deep pushes have this many times the mass, and start from one agent in this many, within these limits.
DEPTH, DEEP_ONE_IN, FEWEST_DEEP, MOST_DEEP = 64, 512, 32, 256
TRIAL_BATCHES, TRIAL_DEPTH = 16, 16
FAINT_ECHO = 1e-6  # is not extrapolated from
ARRIVAL_TOLERANCE = 1e-2  # they only enter a small correction


class PairFilter(NamedTuple):
    """Which pairs to keep: those whose visits times their source's shift pass `least_shift`."""

    shifts: Floats
    least_shift: float
    kept_share: float  # of the mass: the most pairs


class Pushed(NamedTuple):
    returns: Floats  # V[m, m] − 1
    residuals: Floats  # the share of each agent's mass that could have gone further
    pairs: Sparse | None  # at [m, k], the chance that a walk from k reaches m


class _Found(NamedTuple):
    """What the kernel gives for some origins."""

    measures: Floats
    pairs: Integers
    visits: Floats
    firsts: Floats


class _Pushes(NamedTuple):
    """All that a worker needs to push from any agents."""

    links: Sparse
    back: Sparse
    pivots: Floats
    max_mass: float
    wanted: PairFilter | None
    scratch: ScratchPool[kernel.Pusher]

    def run(self, task: tuple[Integers, Floats]) -> _Found:
        origins, masses = task
        shifts, least_shift, kept_share = self.wanted or (None, 0, 0)
        room = int(kept_share * masses.sum()) + 2
        found = np.empty((len(origins), 3))
        pairs, (visits, firsts) = np.empty((room, 2), np.int32), np.empty((2, room), np.float32)
        with self.scratch.borrow(lambda: kernel.Pusher(*self[:4])) as pusher:
            kept = pusher.push(origins, masses, found, pairs, visits, shifts, least_shift, kept_share, firsts)
        return _Found(found, pairs[:kept].copy(), visits[:kept].copy(), firsts[:kept].copy())


class ForwardPush:
    """`arrivals` is Σ_k V[k, m] − 1 for each m, if that is at hand."""

    def __init__(self, krylov: BiCGSTAB, compute: Compute, arrivals: Floats | None = None) -> None:
        self.krylov, self.compute, self.size = krylov, compute, len(krylov.pivots)
        self.order = kernel.batch_order(krylov.links.indptr, krylov.links.indices)
        if arrivals is None:
            arrivals = count_arrivals(krylov, ARRIVAL_TOLERANCE, compute)
        # What a push from k missed of V[k, m] is about residuals[k]·typical[m].
        self.typical = arrivals / self.size

    def run(self, effort: float, boost: Floats | float = 1, wanted: PairFilter | None = None) -> Pushed:
        """Each agent's mass is about `effort` times its degree and its `boost`. The work is in proportion."""
        masses = self._masses(effort) * boost
        parts, found = self._push(self.order, masses[self.order], wanted), np.empty((self.size, 3))
        found[self.order] = np.concatenate([part.measures for part in parts])
        returns, echoes = self._returns(found, slice(None))

        count = int(np.clip(self.size // DEEP_ONE_IN, FEWEST_DEEP, MOST_DEEP))
        sample = np.random.default_rng(0).choice(self.size, min(count, self.size), replace=False)
        deep_returns, deep_echoes = self._returns(self._measures(sample, DEPTH * masses[sample]), sample)
        lost, gained = np.array([echoes[sample] - deep_echoes, deep_returns - returns[sample]]) / (
            1 + deep_returns
        )
        gain = max(0.0, float(lost @ gained / (lost @ lost + len(lost) * FAINT_ECHO**2)))
        returns, residuals = returns + gain * echoes, found[:, 1].copy()
        return Pushed(returns, residuals, self._shares(parts, 1 + returns, residuals) if wanted else None)

    def trial(self, effort: float) -> tuple[float, float]:
        """From a few batches: the share of V[m, m] that a push misses, and of its mass that is left."""
        batches = self.order[: self.size - self.size % kernel.BATCH].reshape(-1, kernel.BATCH)
        sample = np.random.default_rng(0).choice(batches, TRIAL_BATCHES).ravel()
        found = [self._measures(sample, depth * self._masses(effort)[sample]) for depth in (1, TRIAL_DEPTH)]
        shallow, deep = (self._returns(each, sample)[0] for each in found)
        return float(np.abs((deep - shallow) / (1 + deep)).mean()), float(found[0][:, 1].mean())

    def _masses(self, effort: float) -> Floats:
        degrees = np.diff(self.krylov.links.indptr)
        return effort * (degrees + degrees.mean() + 1) / 2

    def _measures(self, agents: Integers, masses: Floats) -> Floats:
        return np.concatenate([part.measures for part in self._push(agents.astype(np.int32), masses)])

    def _returns(self, found: Floats, agents: Integers | slice) -> tuple[Floats, Floats]:
        """The returns, and what those that were missed nearby are in proportion to.

        Where links go both ways, mass comes back from the frontier as readily as it went there.
        """
        returns, residuals, echoes = found.T
        return returns + residuals * self.typical[agents], echoes * returns / (1 + returns)

    def _push(self, origins: Integers, masses: Floats, wanted: PairFilter | None = None) -> list[_Found]:
        krylov, batches = self.krylov, np.add.reduceat(masses, np.arange(0, len(masses), kernel.BATCH))
        walks = (krylov.links, krylov.transposed_links, krylov.pivots)
        job = _Pushes(*walks, 1.001 * batches.max(), wanted, ScratchPool())
        cuts = balanced_spans(
            np.r_[0, batches.cumsum()], REMOTE_TASK_MASS if self.compute.workers else TASK_MASS
        )
        parts = [slice(kernel.BATCH * start, kernel.BATCH * stop) for start, stop in cuts]
        compute = self.compute if len(parts) > 1 else self.compute.local  # one task is not worth sending
        return compute.gather(_Pushes.run, job, [(origins[part], masses[part]) for part in parts])

    def _shares(self, parts: list[_Found], own: Floats, residuals: Floats) -> Sparse:
        """Uses up `parts`, so that two whole copies are never held."""
        if (count := sum(len(part.visits) for part in parts)) > MAX_LINKS:
            raise TooLargeError(
                f"the approximate ranking needs over {MAX_LINKS:,} pairs; use a larger tolerance"
            )

        def to_shares(part: _Found) -> None:
            # A push may miss more returns to a source than the source's own did. First visits need none.
            sources, targets = part.pairs.T
            missed, counts = residuals[targets] * self.typical[sources], own[sources]
            part.visits[:] = np.maximum(part.firsts, part.visits / counts) + missed / counts

        self.compute.map(to_shares, parts)
        starts = np.zeros(self.size + 1, np.int32)
        for part in parts:
            np.add.at(starts[1:], part.pairs[:, 0], np.int32(1))
        starts.cumsum(out=starts)
        cursors, targets, values = starts.copy(), np.empty(count, np.int32), np.empty(count, np.float32)
        while parts:
            kernel.sort_pairs(*parts.pop()[1:3], cursors, targets, values)
        return sparse.csr_array((values, targets, starts), (self.size, self.size))


def count_arrivals(krylov: BiCGSTAB, tolerance: float, compute: Compute) -> Floats:
    """Σ_k V[k, m] − 1, without the subtraction: the visits of walks from everyone, after their first step."""
    first_steps = krylov.transposed_links @ (1 / krylov.pivots)
    return krylov.pivots * krylov.solve(
        first_steps, compute, transpose=True, tolerance=tolerance, relative=True
    )
