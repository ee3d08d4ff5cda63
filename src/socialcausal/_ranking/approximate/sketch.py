"""Products with |C|: the near pairs and the far field, plus every effect on a few targets that weigh most."""

from functools import partial
from itertools import product

import numpy as np

from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Integers
from socialcausal._core.ranking import sparse_log_matvec
from socialcausal._linalg.bicgstab import LANES
from socialcausal._ranking.approximate.far_field import EVERYONE, Effects
from socialcausal._ranking.approximate.forward_push import BYTES_A_PAIR, NearPairs
from socialcausal._ranking.approximate.logs import log_sum

CHUNK = 1 << 15  # agents


class Columns:
    """The effects of all sources on some targets, a row for each target."""

    def __init__(self, effects: Effects, targets: Integers) -> None:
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
    def __init__(self, effects: Effects, components: Integers, effort: float) -> None:
        self.effects, self.near = effects, NearPairs(effects, components, effort)
        self.size, self.threads = effects.visits.size, effects.visits.threads
        self.own = self.near.own.copy()
        self.targets = np.empty(0, np.intp)
        self.columns: list[Columns] = []

    def add_targets(self, targets: Integers) -> None:
        """Solve for all effects on these agents. That gives their V[m, m], so cycles among them are exact."""
        new = Columns(self.effects, targets)
        self.own[targets] = new.visits[np.arange(len(targets)), targets]
        for old in self.columns:
            old.evaluate(self.own, slice(None), targets)
        tiles = list(product(spans(len(targets), LANES), spans(self.size, CHUNK // 2)))
        run_tasks(lambda tile: new.evaluate(self.own, slice(*tile[0]), slice(*tile[1])), tiles, self.threads)
        self.columns.append(new)
        self.targets = np.r_[self.targets, targets]

    def peak_bytes(self) -> int:
        return BYTES_A_PAIR * self.near.pairs.nnz + sum(2 * block.visits.nbytes for block in self.columns)

    def log_product(self, log_weights: Floats, memory: dict[str, Floats]) -> Floats:
        """log(|C|·weights), without the diagonal."""
        rest = log_weights.copy()
        rest[self.targets] = -np.inf
        totals = self.effects.log_product(self.near, rest, memory)

        def add_columns(span: tuple[int, int]) -> None:
            for block in self.columns:
                sparse_log_matvec.add_rows(block.log_effects, log_weights[block.targets], totals, *span)

        run_tasks(add_columns, spans(self.size, CHUNK), self.threads)
        return totals


def exact_log_products(effects: Effects, sources: Integers, vectors: list[Floats]) -> Floats:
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
        rows += run_tasks(partial(sums, group, visits.of_sources(group)), range(len(group)), visits.threads)
    return np.reshape(rows, (len(sources), len(vectors))).T
