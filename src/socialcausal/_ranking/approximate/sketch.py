"""Products with |C|: the near pairs and the far field, plus every effect on a few targets that weigh most."""

from functools import partial
from itertools import product

import numpy as np

from socialcausal._base.memory import LANES
from socialcausal._base.threads import slices, spans
from socialcausal._base.types import Floats, Integers, Span
from socialcausal._core.linalg import logspace
from socialcausal._linalg.logspace import log_sum
from socialcausal._ranking.approximate.far_field import EVERYONE, PairEffects
from socialcausal._ranking.approximate.forward_push import BYTES_PER_PAIR, find_near_pairs

AGENT_CHUNK = 1 << 15  # in a task


class TargetColumns:
    """The effects of all sources on some targets, a row for each target."""

    def __init__(self, effects: PairEffects, targets: Integers) -> None:
        self.effects, self.targets = effects, targets
        self.visits, self.log_effects = np.empty((2, len(targets), effects.visits.size), np.float32)
        for start, stop in spans(len(targets), LANES):
            self.visits[start:stop] = effects.visits.of_targets(targets[start:stop])

    def evaluate(self, own: Floats, rows: slice, sources: slice | Integers) -> None:
        """Bring the effects of `sources` up to date with V[m, m]."""
        visits, targets = self.effects.visits, self.targets[rows]
        direct = visits.links[targets][:, sources].toarray() / visits.pivots[targets, None]
        shares = np.maximum(self.visits[rows, sources] / own[sources], direct)
        agents = np.arange(visits.size)[sources]
        logs = self.effects.log_effects(targets[:, None], agents[None], shares, own[sources])
        self.log_effects[rows, sources] = np.where(agents == targets[:, None], -np.inf, logs)


class Sketch:
    def __init__(self, effects: PairEffects, components: Integers, effort: float) -> None:
        self.effects, self.near = effects, find_near_pairs(effects, components, effort)
        self.size, self.compute = effects.visits.size, effects.visits.compute
        self.own = self.near.own.copy()
        self.targets = np.empty(0, np.intp)
        self.columns: list[TargetColumns] = []

    def add_targets(self, targets: Integers) -> None:
        """Solve for all effects on these agents. That gives their V[m, m], so cycles among them are exact."""
        new = TargetColumns(self.effects, targets)
        self.own[targets] = new.visits[np.arange(len(targets)), targets]
        for old in self.columns:
            old.evaluate(self.own, slice(None), targets)
        tiles = list(product(slices(len(targets), LANES), slices(self.size, AGENT_CHUNK // 2)))
        self.compute.map(lambda tile: new.evaluate(self.own, *tile), tiles)
        self.columns.append(new)
        self.targets = np.r_[self.targets, targets]

    def peak_bytes(self) -> int:
        return BYTES_PER_PAIR * self.near.pairs.nnz + sum(2 * block.visits.nbytes for block in self.columns)

    def log_product(self, log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        """log(|C|·weights), without the diagonal."""
        rest = log_weights.copy()
        rest[self.targets] = -np.inf
        totals = self.effects.log_product(self.near, rest, memory)

        def add_columns(span: Span) -> None:
            for block in self.columns:
                logspace.add_rows(block.log_effects, log_weights[block.targets], totals, *span)

        self.compute.map(add_columns, spans(self.size, AGENT_CHUNK))
        return totals


def exact_log_products(effects: PairEffects, sources: Integers, vectors: list[Floats]) -> Floats:
    """log(|C|·weights) from the whole rows of `sources`: a row for each vector of log-weights."""
    visits = effects.visits

    def sums(group: Integers, counts: Floats, row: int) -> list[Floats]:
        source = group[row]
        own = counts[row, source]
        logs = effects.log_effects(
            EVERYONE, group[row : row + 1], counts[row] / own, own * visits.pivots[source]
        )
        logs[source] = -np.inf
        return [log_sum(logs + log_weights) for log_weights in vectors]

    rows = []
    for start, stop in spans(len(sources), LANES):
        group = sources[start:stop]
        rows += visits.compute.map(partial(sums, group, visits.of_sources(group)), range(len(group)))
    return np.reshape(rows, (len(sources), len(vectors))).T
