"""Graph Causality Learning (GCL): Algorithm 2 of Kayaalp and Sayed, in one pass over time."""

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import InactiveAgents
from socialcausal._base.result import result_class
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Labels
from socialcausal._core.estimation.gcl_sums import column_sums
from socialcausal._linalg.logspace import log_ratios, softmax
from socialcausal.errors import Argument, InputError, Message, argument
from socialcausal.estimation import _beliefs
from socialcausal.estimation._beliefs import SharedBeliefs
from socialcausal.estimation.estimate import Estimate
from socialcausal.model.model import Model
from socialcausal.network.network import Network

# A tile's running values stay in the second-level cache, and a tile takes a few milliseconds.
TILE_COLUMNS = 4096
TILE_VALUES = 1 << 22
MIN_NEGATIVE = 1e-9  # of the largest estimate; anything nearer to 0 is rounding
MIN_NORMAL = np.finfo(np.float64).tiny


@result_class
class GclEstimate(Estimate):
    """The estimate from `gcl`. Its table has each agent's informativeness and number of posts.

    Attributes
    ----------
    model : Model
        The network as given, with the estimates. Ask it for influence and ranks.
    agents : ndarray
        The labels.
    steps : int
        How many steps were read.
    posts : ndarray of int
        The number of steps at which each agent posted.
    silent, constant : ndarray
        The labels of the agents who never posted, and of those whose posts never changed.
    clipped : int
        How many posts held a probability of 0, which became 0.001.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.examples.network()
    >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
    >>> estimate = sc.gcl(net, run, delta=0.2)
    >>> estimate.truth, estimate.informativeness.shape
    (0, (11, 1))
    """

    model: Model

    @property
    def negative(self) -> int:
        """How many estimates are below 0, as no divergence is, by more than rounding."""
        estimates = self.informativeness
        return int(np.count_nonzero(estimates < -MIN_NEGATIVE * np.abs(estimates).max()))

    def details(self) -> str:
        model, fit = self.model, Argument("`fit`", "estimator", "fit")
        lines = [
            f"Algorithm 2 on {len(self.agents):,} agents and {self.steps:,} steps, with the network's own "
            f"weights, delta = {np.max(model.delta):g} and beta = {model.beta:g}. True state: {self.truth}.",
            f"{self.negative:,} of {self.informativeness.size:,} estimates of informativeness are negative.",
        ]
        if not np.any(model.delta) and model.network.is_strongly_connected and not model.learns_truth:
            lines.append("With these estimates the network would not learn the truth, as its effects assume.")
        lines.append(Message("This estimator assumes that there is influence; ", fit, " tests for it."))
        return self._with_notes(lines)


def gcl(
    net: Network,
    shared: SharedBeliefs | None = None,
    delta: float | None = None,
    beta: float = 1.0,
    truth: int | None = None,
    *,
    log_shared: SharedBeliefs | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> GclEstimate:
    """Estimate each agent's informativeness by Graph Causality Learning, given the weights and `delta`.

    With Λ_i the log-ratios of the beliefs shared at step i of 0 to M, and A the combination matrix, the
    estimate is Σ_i (Λ_i − (1 − δ) AᵀΛ_(i−1)) / (βM). It takes one pass, in memory that does not grow with M.
    Through silence an agent's last post stands, and before its first it is undecided.

    It finds influence in any data. `fit` tests whether there is some, and learns the weights and δ too.

    Parameters
    ----------
    net : Network
        Who hears whom, and how much.
    shared : array_like, Run, Posts or iterable, optional
        The shared beliefs, of shape (steps, K, H) in the order of `net.agents`, with NaN for silence. It may
        be memory-mapped. An iterable gives chunks of steps, or single steps, which may be keyed by label.
    delta : float in [0, 1)
        How fast agents forget: 0 for NBSL. It must be given.
    beta : float, default 1
        The weight of new observations.
    truth : int, optional
        The index of the true hypothesis. By default, that with the most belief in all agents' last posts.
    log_shared : array_like or iterable, optional
        Their logs in the same forms, in place of `shared`. Use it where beliefs round to 0, as under NBSL.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    GclEstimate
        The estimates, and a model that holds them.

    References
    ----------
    Kayaalp and Sayed, "Causal Influences over Social Learning Networks", arXiv:2307.09575.
    Algorithm 2, with equation (128) for the estimate and (124) for the true hypothesis.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network([[0.5, 0.5], [0.5, 0.5]])
    >>> sc.gcl(net, [[[0.5, 0.5], [0.5, 0.5]], [[0.8, 0.2], [0.5, 0.5]]], delta=0).informativeness.round(3)
    array([[1.386],
           [0.   ]])
    """
    compute, sums = Compute.checked(threads, progress), None
    if delta is None:
        remedy = ": 0 for NBSL, or the rate at which agents forget for ASL"
        raise InputError("gcl needs ", argument("delta"), remedy)
    delta, beta = checks.number(delta, "delta", "[0, 1)"), checks.number(beta, "beta", "(0, inf)")
    for chunk in _beliefs.chunks(net, shared, log_shared):
        if sums is None:
            sums = _RunningSums(net.agents, chunk.values.shape[2])
            truth = None if truth is None else checks.integer(truth, "truth", 0, chunk.values.shape[2] - 1)
        sums.add(chunk, compute)
    if sums is None or sums.steps < 2 or not sums.posts.any():
        raise InputError("gcl needs shared beliefs for at least two steps, and at least one post")

    if truth is None:  # NumPy reduces short rows several times as fast in column-major order
        truth = int(softmax(np.asfortranarray(sums.last)).sum(axis=0).argmax())
    total, first, last = log_ratios(sums.logs, truth)
    informativeness = mean_forcing(net, delta, total, first, last, sums.steps) / beta
    model = Model(net, informativeness, delta, beta, truth, assume_learning=True)
    inactive = InactiveAgents.of(net.agents, sums.posts, np.asarray((sums.low < sums.high).any(1)))
    return GclEstimate(
        model=model, agents=net.agents, steps=sums.steps, posts=sums.posts, clipped=sums.clipped,
        **inactive._asdict(),
    )  # fmt: skip


def mean_forcing(
    net: Network, delta: float, total: Floats, first: Floats, last: Floats, steps: int
) -> Floats:
    """β times the estimate. Its sum telescopes, and needs only the total, first and last log-ratios."""
    return ((total - first) - (1 - delta) * (net.listening @ (total - last))) / (steps - 1)


class _RunningSums:
    """All that GCL keeps of the steps so far: logs, of shape (K, H), and counts."""

    def __init__(self, agents: Labels, hypotheses: int) -> None:
        self.agents, self.steps, self.clipped = agents, 0, 0
        self.total, self.first, self.last = self.logs = np.zeros((3, len(agents), hypotheses))
        self.low, self.high = np.full_like(self.total, np.inf), np.full_like(self.total, -np.inf)
        self.posts = np.zeros(len(agents), np.int64)

    def add(self, chunk: _beliefs.Chunk, compute: Compute) -> None:
        steps, size, hypotheses = chunk.values.shape
        width = min(size, max(1, TILE_COLUMNS // hypotheses))
        height = max(1, TILE_VALUES // (width * hypotheses))
        tiles = [(rows, agents) for rows in slices(steps, height) for agents in slices(size, width)]
        found = compute.spread(_sums_if_regular, chunk, tiles, "Summing beliefs")
        for (rows, agents), sums in zip(tiles, found, strict=True):
            labels = self.agents[agents]
            if self.steps == rows.start == 0:
                first, _ = _beliefs.finite_logs(chunk.tile(slice(1), agents), chunk.logs, labels)
                self.first[agents] = np.where(np.isnan(first[0]), 0, first[0])
            if sums is None:
                tile = chunk.tile(rows, agents)
                logs, clipped = _beliefs.finite_logs(tile, chunk.logs, labels, self.last[agents])
                self.clipped, sums = self.clipped + clipped, _tile_sums(logs, logs=True)
            self._append(agents, sums)
        self.steps += steps

    def _append(self, agents: slice, sums: Floats) -> None:
        total, last, posts, leading, low, high = sums
        if (uneven := posts != posts[:, :1]).any():
            raise _beliefs.partly_missing(self.agents[agents][uneven.any(axis=1)])
        self.total[agents] += total + leading * self.last[agents]
        np.copyto(self.last[agents], last, where=posts > 0)
        self.posts[agents] += posts[:, 0].astype(np.int64)
        np.fmin(self.low[agents], low, out=self.low[agents])
        np.fmax(self.high[agents], high, out=self.high[agents])


def _tile_sums(tile: Floats, logs: bool) -> Floats:
    """The six results of `column_sums`, each of shape (agents, H)."""
    out = np.empty((8, tile[0].size))
    column_sums(tile.reshape(len(tile), -1), logs, out)
    return out[:6].reshape(6, *tile.shape[1:])


def _sums_if_regular(chunk: _beliefs.Chunk, place: tuple[slice, slice]) -> Floats | None:
    """A tile's sums in logs, or None if it holds values that must be clipped or refused first."""
    _, last, posts, _, low, high = sums = _tile_sums(chunk.tile(*place), chunk.logs)
    if chunk.logs:
        return sums if low.min() > -np.inf and high.max() < np.inf else None
    if low.min() < MIN_NORMAL or high.max() > 1 + checks.SUM_TOLERANCE:
        return None
    for row in (last, low, high):
        np.log(row, out=row, where=posts > 0)
    return sums
