"""Products with |C|: the near pairs and the far field, plus every effect on a few targets that weigh most."""

from itertools import product

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.memory import LANES
from socialcausal._base.threads import slices, spans
from socialcausal._base.types import Floats, Integers, Span
from socialcausal._core.linalg import logspace
from socialcausal._linalg.forward_push import ForwardPush
from socialcausal._linalg.logspace import log_sum
from socialcausal._ranking.approximate.far_field import Memory, PairEffects
from socialcausal._ranking.approximate.near_pairs import BYTES_PER_PAIR, find_near_pairs

AGENT_CHUNK = 1 << 15  # in a task
MAX_RETURNED = 0.9


class TargetColumns:
    """The effects of all sources on some targets, a row for each target."""

    def __init__(self, effects: PairEffects, targets: Integers, tolerance: float, compute: Compute) -> None:
        self.effects, self.targets = effects, targets
        self.visits, self.log_effects = np.empty((2, len(targets), effects.visits.size), np.float32)
        for start, stop in spans(len(targets), LANES):
            self.visits[start:stop] = effects.visits.of_targets(targets[start:stop], tolerance, compute)

    def evaluate(self, own: Floats, rows: slice, sources: slice | Integers) -> None:
        """Bring the effects of `sources` up to date with V[m, m]."""
        visits, targets = self.effects.visits, self.targets[rows]
        direct = visits.links[targets][:, sources].toarray() / visits.pivots[targets, None]
        shares = np.maximum(self.visits[rows, sources] / own[sources], direct)
        agents = np.arange(visits.size)[sources]
        logs = self.effects.log_effects(targets[:, None], agents[None], shares, own[sources])
        self.log_effects[rows, sources] = np.where(agents == targets[:, None], -np.inf, logs)


class Sketch:
    def __init__(self, effects: PairEffects, push: ForwardPush, effort: float) -> None:
        self.effects, self.near = effects, find_near_pairs(effects, push, effort)
        self.size, self.compute = push.size, push.compute
        self.own = 1 + self.near.returns
        self.targets = np.empty(0, np.intp)
        self.columns: list[TargetColumns] = []

    def add_targets(self, targets: Integers, tolerance: float) -> None:
        """Solve for all effects on these agents. That gives their V[m, m], so cycles among them are exact."""
        new = TargetColumns(self.effects, targets, tolerance, self.compute)
        self.own[targets] = new.visits[np.arange(len(targets)), targets]
        for old in self.columns:
            old.evaluate(self.own, slice(None), targets)
        tiles = list(product(slices(len(targets), LANES), slices(self.size, AGENT_CHUNK // 2)))
        self.compute.map(lambda tile: new.evaluate(self.own, *tile), tiles)
        self.columns.append(new)
        self.targets = np.r_[self.targets, targets]

    def peak_bytes(self) -> int:
        return BYTES_PER_PAIR * self.near.pairs.nnz + sum(2 * block.visits.nbytes for block in self.columns)

    def log_product(self, log_weights: Floats, memory: Memory, tolerance: float) -> Floats:
        """log(|C|·weights), without the diagonal."""
        rest = log_weights.copy()
        rest[self.targets] = -np.inf
        totals = self.effects.log_product(self.near, rest, memory, tolerance, self.compute)

        def add_columns(span: Span) -> None:
            for block in self.columns:
                logspace.add_rows(block.log_effects, log_weights[block.targets], totals, *span)

        if self.columns:
            self.compute.map(add_columns, spans(self.size, AGENT_CHUNK))
        return totals


def exact_log_products(
    vectors: list[tuple[Floats, Memory]],
    tolerance: float,
    compute: Compute,
    effects: PairEffects,
    task: tuple[Integers, Floats],
) -> Floats:
    """log(|C|·weights) from the whole rows of a task's sources: a row for each vector of log-weights.

    Each comes with the memory of its last product, whose one solve has the linear part of every row to more
    digits than this solve of many need have. The result is scaled to agree with that.
    """
    sources, floors = task
    columns = effects.visits.of_sources(sources, tolerance, floors, compute)
    own = columns[sources, np.arange(len(sources))].astype(float)[:, None]
    columns[sources, np.arange(len(sources))] = 0

    slopes = [memory.slopes for _, memory in vectors if memory.slopes is not None]

    def sums(targets: Integers) -> tuple[list[Floats], list[Floats]]:
        visits = columns[targets].T.astype(float, order="C")
        logs = effects.log_effects(targets, sources[:, None], visits / own, own)
        logs[targets == sources[:, None]] = -np.inf
        linear = [visits @ each.take(targets, 1).sum(axis=0) for each in slopes]
        return [logspace.products(logs, log_weights[targets]) for log_weights, _ in vectors], linear

    moved = effects.moved(columns)
    parts = [moved[part] for part in slices(len(moved), AGENT_CHUNK // 8)] or [moved]
    log_sums, linear_sums = zip(*compute.map(sums, parts), strict=True)
    totals, linear_parts = log_sum(np.array(log_sums), 0), iter(np.sum(linear_sums, 0))
    for row, (_, memory) in zip(totals, vectors, strict=True):
        if memory.slopes is not None and memory.visits is not None:
            ours, theirs = next(linear_parts), memory.visits[sources].sum(axis=1)
            returned = memory.slopes[:, sources].sum(axis=0) * (own[:, 0] - 1)
            # Where the source's own weight dominates, its returns leave too few digits of the rest.
            sound = (ours > 0) & (returned < MAX_RETURNED * theirs)
            row[sound] += np.log((theirs - returned)[sound] / ours[sound])
    return totals
