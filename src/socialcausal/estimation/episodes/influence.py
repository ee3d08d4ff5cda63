"""Who moves whom over the fitted rounds: how far an agent's last answer moves for each unit of another's."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PerAgentResult, RankedResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, Integers, Labels, Sparse
from socialcausal._base.wording import counted, some_labels
from socialcausal.estimation.episodes._dynamics import CROWD, EARLIER_CROWD, EARLIER_GAP, GAP, MOMENTUM
from socialcausal.estimation.episodes._seating import Seating
from socialcausal.estimation.results import VerdictResult

BYTES_PER_PAIR = 80  # an effect in three rounds, and the terms of their sum


@result_class
class EpisodeRanking(VerdictResult, PerAgentResult):
    """The ranking from `EpisodeFit.rank`. Arrays are in the order of `agents`, and its table is best first.

    Attributes
    ----------
    agents : ndarray
        The labels.
    scores : ndarray
        How far the others in an agent's episodes move by the last round, on average, for each unit that the
        agent is moved and held.
    ranks, group_ranks : ndarray of int
        From 1, among everyone and within the agent's group. Equal scores share a rank.
    groups : ndarray of int
        Each agent's group, from 0.
    rounds : int
        How many rounds the scores are over.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> sc.fit_episodes(net, sc.read_episodes(answers)).rank().top(2).columns.tolist()
    ['rank', 'score', 'group', 'group_rank']
    """

    agents: Labels
    scores: Floats
    groups: Integers
    rounds: int

    @cached_property
    def ranks(self) -> Integers:
        """From 1, among everyone."""
        return _ranks(self.scores, np.zeros_like(self.groups))

    @cached_property
    def group_ranks(self) -> Integers:
        """From 1, within each group."""
        return _ranks(self.scores, self.groups)

    def _columns(self) -> dict[str, NDArray[np.generic]]:
        return {
            "rank": self.ranks,
            "score": self.scores,
            "group": self.groups,
            "group_rank": self.group_ranks,
        }

    def finding(self) -> str:
        leaders = self.agents[self.ranks == 1]
        who = (
            f"{counted(len(leaders))} tie for first"
            if len(leaders) > 1
            else f"Agent {some_labels(leaders)} leads"
        )
        return (
            f"{who}. For each unit that it is moved, the others in its episodes move by "
            f"{self.scores.max():.3g} on average, over {self.rounds} rounds. The median agent's figure is "
            f"{np.median(self.scores):.3g}."
        )


@result_class
class EpisodeInfluence(VerdictResult, RankedResult):
    """The effects from `EpisodeFit.influence`, the strongest first. Pairs without any are left out.

    Attributes
    ----------
    agents : ndarray
        The labels.
    sources, targets : ndarray of int
        Each pair, as positions in `agents`.
    effects : ndarray
        How far the target moves by the last round for each unit that the source is moved and held, on
        average over the episodes that they share.
    rounds : int
        How many rounds the effects are over.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> sc.fit_episodes(net, sc.read_episodes(answers)).influence().top(2).index.names
    FrozenList(['source', 'target'])
    """

    agents: Labels
    sources: Integers
    targets: Integers
    effects: Floats
    rounds: int

    def _head(self, n: int) -> "pd.DataFrame":
        levels, codes = [label_index(self.agents)] * 2, [self.sources[:n], self.targets[:n]]
        pairs = pd.MultiIndex(levels, codes, names=["source", "target"], verify_integrity=False)
        return pd.DataFrame({"effect": self.effects[:n]}, pairs)

    def to_frame(self) -> "pd.DataFrame":
        return self._head(len(self.effects))

    def finding(self) -> str:
        if not len(self.effects):
            return "Nobody moves anyone."
        source, target = (some_labels(self.agents[x[:1]]) for x in (self.sources, self.targets))
        return (
            f"The strongest of {counted(len(self.effects), 'effect')} over {self.rounds} rounds: for each "
            f"unit that {source} is moved, {target} moves by {self.effects[0]:.3g}."
        )


def seat_effects(seating: Seating, slopes: Floats, voices: Floats, openness: Floats, rounds: int) -> Sparse:
    """Entry [k, m] is the change in seat k's last answer for each unit by which seat m is held higher.

    This is the forecast's recursion, on changes and with a column for each m. The crowd stays where it was.
    """
    pairs = np.square(np.diff(seating.starts), dtype=float)
    complete = pairs[seating.everyone.any(axis=0)].sum()
    now = before = sparse.eye_array(len(voices), format="csr")
    earlier_gaps = sparse.csr_array(now.shape)
    for step in range(rounds - 1):
        ends = seating.link_starts[min(step, len(seating.link_starts) - 1)]
        reached = np.diff(now.indptr)[seating.sources[ends[0] : ends[-1]]].sum(dtype=float)
        _require_pairs(min(pairs.sum(), complete + reached))
        totals = seating.heard(step, sparse.csr_array(voices[:, None])).toarray()[:, 0]
        hears = totals > 0
        means = _scaled(seating.heard(step, _scaled(now, voices)), hears / np.where(hears, totals, 1))
        gaps = means - _scaled(now, hears)
        moves = slopes[GAP] * gaps
        if step:  # until then, only the held seats themselves have changed
            moves += (slopes[MOMENTUM] - slopes[CROWD]) * now + slopes[EARLIER_GAP] * earlier_gaps
            moves -= (slopes[MOMENTUM] + slopes[EARLIER_CROWD]) * before
        now, before, earlier_gaps = now + _off_diagonal(_scaled(moves, openness)), now, gaps
    return _off_diagonal(now)


def mean_effects(effects: Sparse, attendance: Sparse) -> Floats:
    """For each person, the mean over its episodes of the mean effect on the others.

    `attendance` is episodes × people, with an entry for each seat, which is 0 if it gave no answer.
    """
    others = attendance.data * np.repeat(attendance.sum(axis=1) - 1, np.diff(attendance.indptr))
    sitters, size = attendance.indices, attendance.shape[1]
    totals = np.bincount(sitters, effects.sum(axis=0) / np.maximum(others, 1), size)
    return totals / np.maximum(1, np.bincount(sitters, others > 0, size))


def pair_effects(effects: Sparse, attendance: Sparse) -> tuple[Integers, Integers, Floats]:
    """Sources, targets and mean effects over the episodes that they share, the strongest first."""
    seats, sitters, attended = effects.tocoo(), attendance.indices, attendance.T.tocsr()
    places = sitters[seats.col], sitters[seats.row]
    pairs = sparse.csr_array((seats.data, places), (attended.shape[0],) * 2).tocoo()
    # Count the meetings of everyone, or of these pairs alone, whichever is less work.
    work = np.square(np.diff(attendance.indptr), dtype=float).sum(), np.diff(attended.indptr)[pairs.row].sum()
    _require_pairs(min(work) / 2)
    if work[0] <= work[1]:
        means = pairs.multiply((attended @ attendance).power(-1)).tocoo()
        sources, targets, sizes = means.row, means.col, means.data
    else:
        sources, targets = pairs.row, pairs.col
        sizes = pairs.data / attended[sources].multiply(attended[targets]).sum(axis=1)
    order = np.argsort(-np.abs(sizes), kind="stable")
    return sources[order], targets[order], sizes[order]


def _scaled(matrix: Sparse, factors: Floats | Flags) -> Sparse:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape, copy=True)


def _off_diagonal(matrix: Sparse) -> Sparse:
    return matrix - sparse.diags_array(matrix.diagonal(), format="csr")


def _require_pairs(count: float) -> None:
    remedy = "ask a forecast for the effect of the agents that matter, by pinning them"
    require_memory(BYTES_PER_PAIR * count, f"following up to {count:,.0f} pairs through the rounds", remedy)


def _ranks(scores: Floats, groups: Integers) -> Integers:
    ranks = pd.Series(scores.round(12)).groupby(groups).rank(method="min", ascending=False)
    return ranks.to_numpy(np.int64)
