"""Who moves whom over the fitted rounds: how far an agent's last answer moves for each unit of another's."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PerAgentResult, RankedResult, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers, Labels, Sparse
from socialcausal._base.wording import counted, some_labels
from socialcausal.estimation.episodes._dynamics import CROWD, EARLIER_CROWD, EARLIER_GAP, GAP, MOMENTUM
from socialcausal.estimation.episodes._seating import Seating
from socialcausal.estimation.episodes.results import EpisodeResult

BYTES_PER_PAIR = 80  # an effect in three rounds, and the terms of their sum


@result_class
class EpisodeRanking(EpisodeResult, PerAgentResult):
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
class EpisodeInfluence(EpisodeResult, RankedResult):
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
    sizes = np.diff(seating.starts).astype(float)
    _require_pairs(np.square(sizes[seating.everyone.any(axis=0)]).sum())
    held = sparse.eye_array(len(voices), format="csr")
    now, before, earlier_gaps = held, held, held * 0
    for step in range(rounds - 1):
        if step < len(seating.everyone):
            gap = _gap_operator(seating.links(step), voices)
        _require_pairs(min(np.square(sizes).sum(), np.diff(now.indptr)[gap.indices].sum(dtype=float)))
        gaps = gap @ now if step else gap
        moves = slopes[GAP] * gaps + (slopes[MOMENTUM] - slopes[CROWD]) * now
        moves += slopes[EARLIER_GAP] * earlier_gaps - (slopes[MOMENTUM] + slopes[EARLIER_CROWD]) * before
        moves.data *= np.repeat(openness, np.diff(moves.indptr))
        now, before, earlier_gaps = now + _off_diagonal(moves), now, gaps
    return _off_diagonal(now)


def mean_effects(effects: Sparse, starts: Integers, sitters: Integers, size: int) -> Floats:
    """For each person, the mean over its episodes of the mean effect on the others."""
    others = np.repeat(np.diff(starts) - 1, np.diff(starts))
    totals = np.bincount(sitters, effects.sum(axis=0) / np.maximum(others, 1), size)
    return totals / np.maximum(1, np.bincount(sitters, others > 0, size))


def pair_effects(
    effects: Sparse, starts: Integers, sitters: Integers, size: int
) -> tuple[Integers, Integers, Floats]:
    """Sources, targets and mean effects over the episodes that they share, the strongest first."""
    seats = effects.tocoo()
    pairs = sparse.csr_array((seats.data, (sitters[seats.col], sitters[seats.row])), (size, size)).tocoo()
    attended = sparse.csr_array((np.ones(len(sitters)), sitters, starts), (len(starts) - 1, size)).T.tocsr()
    _require_pairs(np.diff(attended.indptr)[pairs.row].sum() / 2)
    means = pairs.data / attended[pairs.row].multiply(attended[pairs.col]).sum(axis=1)
    order = np.argsort(-np.abs(means), kind="stable")
    return pairs.row[order], pairs.col[order], means[order]


def _gap_operator(links: Sparse, voices: Floats) -> Sparse:
    heard = sparse.csr_array((links.data * voices[links.indices], links.indices, links.indptr), links.shape)
    totals = heard.sum(axis=1)
    heard.data /= np.repeat(totals, np.diff(heard.indptr))
    return heard - sparse.diags_array((totals > 0).astype(float), format="csr")


def _off_diagonal(matrix: Sparse) -> Sparse:
    return matrix - sparse.diags_array(matrix.diagonal(), format="csr")


def _require_pairs(count: float) -> None:
    remedy = "ask a forecast for the effect of the agents that matter, by pinning them"
    require_memory(BYTES_PER_PAIR * count, f"following up to {count:,.0f} pairs through the rounds", remedy)


def _ranks(scores: Floats, groups: Integers) -> Integers:
    ranks = pd.Series(scores.round(12)).groupby(groups).rank(method="min", ascending=False)
    return ranks.to_numpy(np.int64)
