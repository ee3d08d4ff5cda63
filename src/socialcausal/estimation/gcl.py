"""Graph Causality Learning: the paper's Algorithm 2."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.result import Result
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._core.estimation.gcl_sums import tally
from socialcausal._linalg.logspace import log_ratios
from socialcausal.errors import InputError
from socialcausal.estimation import _shared
from socialcausal.model import Model
from socialcausal.network import Network

if TYPE_CHECKING:
    import pandas as pd

# A tile's running values stay in the second-level cache, and a tile takes a few milliseconds.
TILE_COLUMNS = 4096
TILE_VALUES = 1 << 22
ROUNDING = 1e-9  # of the largest estimate
SMALLEST_NORMAL = np.finfo(np.float64).tiny


@dataclass(frozen=True, eq=False, repr=False)
class GclEstimate(Result):
    """What Algorithm 2 found. Ask `model` for influence and ranks."""

    agents: Labels
    model: Model
    steps: int
    posts: Integers
    """The number of steps at which each agent posted."""
    silent: Labels
    """The agents that never posted."""
    constant: Labels
    """The agents whose posts never changed."""
    clipped: int
    """The number of posts that held a probability of 0."""

    @property
    def informativeness(self) -> Floats:
        """(128), with a column for each hypothesis but the true one."""
        return self.model.informativeness

    @property
    def truth(self) -> int:
        return self.model.truth

    @property
    def negative(self) -> int:
        """How many estimates are below 0, as no divergence is, by more than rounding."""
        return int(np.count_nonzero(self.informativeness < -ROUNDING * np.abs(self.informativeness).max()))

    def summary(self) -> str:
        model = self.model
        lines = [
            f"Algorithm 2 on {len(self.agents):,} agents and {self.steps:,} steps, with the network's own "
            f"weights, δ = {np.max(model.delta):g} and β = {model.beta:g}. True state: {self.truth}.",
            f"{self.negative:,} of {self.informativeness.size:,} estimates of informativeness are negative.",
        ]
        if not np.any(model.delta) and model.network.is_strongly_connected and not model.learns_truth:
            lines.append("With these estimates the network would not learn the truth, as its effects assume.")
        lines.append("This estimator assumes that there is influence; `fit` tests for it.")
        return "\n".join(lines + _shared.account_notes(self.silent, self.constant, self.clipped))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = informativeness_columns(self.model) | {"posts": self.posts}
        return pd.DataFrame(columns, index=label_index(self.agents))


def informativeness_columns(model: Model) -> dict[str, Any]:
    others = [h for h in range(model.hypotheses) if h != model.truth]
    names = ["informativeness"] if len(others) == 1 else [f"informativeness_{h}" for h in others]
    return dict(zip(names, model.informativeness.T, strict=True))


def gcl(
    net: Network,
    shared: Any = None,
    delta: float | None = None,
    beta: float = 1.0,
    truth: int | None = None,
    *,
    log_shared: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> GclEstimate:
    """Estimate informativeness as D = Σ_i (Λ_i − (1 − δ) AᵀΛ_(i−1)) / (βM), the paper's (128).

    `shared` holds the beliefs ψ in the shape (M + 1, K, H): an array, which may be memory-mapped, a
    simulation's run, the result of `read_posts`, or an iterable of chunks or single steps, which may be
    keyed by label. `log_shared` takes their logs instead. NaN is silence: the last post stands, and before
    the first an agent is undecided. `delta` must be given, and is 0 for NBSL. `truth` is (124)'s by default.

    >>> net = Network([[0.5, 0.5], [0.5, 0.5]])
    >>> gcl(net, [[[0.5, 0.5], [0.5, 0.5]], [[0.8, 0.2], [0.5, 0.5]]], delta=0).informativeness.round(3)
    array([[1.386],
           [0.   ]])
    """
    if delta is None:
        raise InputError("gcl needs delta: 0 for NBSL, or the rate at which agents forget for ASL")
    delta, beta = checks.number(delta, "delta", "[0, 1)"), checks.number(beta, "beta", "(0, inf)")
    sums = None
    for chunk in _shared.chunks(net, shared, log_shared):
        if sums is None:
            sums = _Sums(net.agents, chunk.values.shape[2])
            if truth is not None:
                truth = checks.integer(truth, "truth", 0, chunk.values.shape[2] - 1)
        sums.add(chunk, threads, progress)
    if sums is None or sums.steps < 2 or not sums.posts.any():
        raise InputError("gcl needs shared beliefs for at least two steps, and at least one post")

    if truth is None:
        beliefs = np.exp(sums.last - sums.last.max(axis=1, keepdims=True))
        truth = int(np.argmax((beliefs / beliefs.sum(axis=1, keepdims=True)).sum(axis=0)))
    total, first, last = (log_ratios(logs, truth) for logs in (sums.total, sums.first, sums.last))
    informativeness = mean_innovation(net, delta, total, first, last, sums.steps) / beta
    model = Model(net, informativeness, delta, beta, truth, assume_learning=True)
    posted, unchanged = sums.posts > 0, (sums.low == sums.high).all(axis=1)
    silent, constant = net.agents[~posted], net.agents[unchanged]
    return GclEstimate(net.agents, model, sums.steps, sums.posts, silent, constant, sums.clipped)


def mean_innovation(
    net: Network, delta: float, total: Floats, first: Floats, last: Floats, steps: int
) -> Floats:
    """βD. The sum in (128) telescopes, and needs only the total, the first and the last of the Λ_i."""
    return ((total - first) - (1 - delta) * (net.listening @ (total - last))) / (steps - 1)


class _Sums:
    """All that Algorithm 2 keeps of the steps so far: logs, of shape (K, H), and counts."""

    def __init__(self, agents: Labels, hypotheses: int) -> None:
        self.agents, self.steps, self.clipped = agents, 0, 0
        self.total, self.first, self.last = np.zeros((3, len(agents), hypotheses))
        self.low, self.high = np.full_like(self.total, np.inf), np.full_like(self.total, -np.inf)
        self.posts = np.zeros(len(agents), np.int64)

    def add(self, chunk: _shared.Chunk, threads: int | None, progress: bool | None) -> None:
        steps, size, hypotheses = chunk.values.shape
        width = min(size, max(1, TILE_COLUMNS // hypotheses))
        tiles = [
            (slice(*rows), slice(*agents))
            for rows in spans(steps, max(1, TILE_VALUES // (width * hypotheses)))
            for agents in spans(size, width)
        ]
        tallies = Compute(threads, progress).spread(_tally_tile, chunk, tiles, "Summing beliefs")
        for (rows, agents), tallied in zip(tiles, tallies, strict=True):
            if self.steps == rows.start == 0:
                first, _ = _shared.finite_logs(chunk.tile(slice(1), agents), chunk.logs, self.agents[agents])
                self.first[agents] = np.nan_to_num(first[0])
            if tallied is None:
                tile = chunk.tile(rows, agents)
                logs, clipped = _shared.finite_logs(tile, chunk.logs, self.agents[agents], self.last[agents])
                self.clipped += clipped
                tallied = _tally(logs, logs=True)
            self._append(agents, *tallied)
        self.steps += steps

    def _append(
        self,
        agents: slice,
        total: Floats,
        last: Floats,
        posts: Floats,
        waits: Floats,
        low: Floats,
        high: Floats,
    ) -> None:
        if (uneven := posts != posts[:, :1]).any():
            raise _shared.partly_missing(self.agents[agents][uneven.any(axis=1)])
        self.total[agents] += total + waits * self.last[agents]
        np.copyto(self.last[agents], last, where=posts > 0)
        self.posts[agents] += posts[:, 0].astype(np.int64)
        np.fmin(self.low[agents], low, out=self.low[agents])
        np.fmax(self.high[agents], high, out=self.high[agents])


def _tally(tile: Floats, logs: bool) -> Floats:
    out = np.empty((8, tile[0].size))
    tally(tile.reshape(len(tile), -1), logs, out)
    return out[:6].reshape(6, *tile.shape[1:])


def _tally_tile(chunk: _shared.Chunk, place: tuple[slice, slice]) -> Floats | None:
    """A tile's tally in logs, or None if it holds values that must be clipped or refused first."""
    tallied = _tally(chunk.tile(*place), chunk.logs)
    _, last, posts, _, low, high = tallied
    if chunk.logs:
        return tallied if low.min() > -np.inf and high.max() < np.inf else None
    if low.min() < SMALLEST_NORMAL or high.max() > 1 + checks.SUM_TOLERANCE:
        return None
    for row in (last, low, high):
        np.log(row, out=row, where=posts > 0)
    return tallied
