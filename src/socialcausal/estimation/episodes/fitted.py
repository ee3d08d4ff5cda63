"""The fit to episodes, which answers from its own arrays."""

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import result_class
from socialcausal._base.types import FilePath, Flags, Floats, Integers, Labels, Sparse
from socialcausal._base.wording import counted
from socialcausal.errors import InputError, joined, option
from socialcausal.estimation import _archive
from socialcausal.estimation._inference import margin
from socialcausal.estimation.episodes import forecasting, influence
from socialcausal.estimation.episodes._dynamics import CROWD, FAR
from socialcausal.estimation.episodes._pins import Pins
from socialcausal.estimation.episodes._record import record_of
from socialcausal.estimation.episodes._scales import scale_kind
from socialcausal.estimation.episodes._seating import Networks, Seating
from socialcausal.estimation.episodes.data import Episodes, require_episodes
from socialcausal.estimation.episodes.forecasting import Forecast
from socialcausal.estimation.episodes.influence import EpisodeInfluence, EpisodeRanking
from socialcausal.estimation.results import VerdictResult


@result_class
class EpisodeFit(VerdictResult):
    """The fit from `fit_episodes`. Its table has each person's group, openness and persuasiveness.

    Attributes
    ----------
    agents, labels : ndarray
        The labels of the people and of the episodes.
    rounds : int
        How many rounds were fitted.
    scale : str
        That of the episodes.
    peer_weight : float
        The share of the gap to those heard that people close in a round, beyond regression to the mean. Where
        everyone hears everyone and there are no controls, it includes that, and is an upper bound.
    peer_interval : (float, float)
        Its 90% interval, which is (0, 1) where the verdict is "not testable".
    p_value : float
        Of the test for influence. It is 1 where there is no test.
    detectable : float
        The smallest weight that these episodes would show four times in five. It is infinite without a test.
    coefficients : ndarray
        Those of the gap, the earlier gap, the crowd, the earlier crowd, the crowd times its size, the last
        move, and the drift in the first move and in later ones.
    draws : ndarray of shape (resamples, 8)
        The coefficients in each resample.
    unit : {"group", "episode"}
        What was resampled and held out.
    effective_units : float
        How many of those bear on the peer weight, if they are counted by how much they do.
    errors : dict
        The mean squared error of a held-out move, predicted from the round before, in the model's units: by
        "no change", "without peers" and "with peers". Where people answer in several episodes, "with
        openness" takes theirs from the other episodes. It is empty if nothing could be held out.
    forecast_shifts, seen_shifts : ndarray of shape (episodes, options)
        How far each episode's mean moved from its first round to its last, in the model's units: as forecast
        from the first answers while it was held out, and as seen.
    groups : ndarray of int
        Each person's group, from 0. People are in one group if a chain of episodes joins them.
    openness : ndarray
        How far each person moves, as a multiple of the pooled move.
    persuasiveness : ndarray
        How much each person's answer counts beside others that a listener hears. A group's mean is 1.
    notes : tuple of str
        What was assumed and counted.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> fit = sc.fit_episodes(net, sc.read_episodes(answers))
    >>> fit.verdict, round(fit.peer_weight, 1)
    ('supported', 0.3)
    """

    agents: Labels
    labels: Labels
    rounds: int
    scale: str
    peer_weight: float
    peer_interval: tuple[float, float]
    p_value: float
    detectable: float
    coefficients: Floats
    draws: Floats
    unit: str
    effective_units: float
    errors: dict[str, float]
    forecast_shifts: Floats
    seen_shifts: Floats
    groups: Integers
    openness: Floats
    persuasiveness: Floats
    notes: tuple[str, ...]
    _seating: Seating
    # Each seat's person, and whether it gave any answer.
    _sitters: Integers
    _answered: Flags
    # As in `forecasting.Learned`; and the mean distance from the crowd, at which effects are linearized.
    _error_bounds: Floats
    _farthest_answer: float
    _widest_gap: float
    _usual_distance: float

    def finding(self) -> str:
        lines = [
            f"Fitted to {counted(len(self.labels), 'episode')} of up to {self.rounds} rounds, by "
            f"{counted(len(self.agents))} in {counted(len(np.unique(self.groups[self._sitters])), 'group')}."
        ]
        if self.errors:
            shares = [f"{x / self.errors['no change']:.0%} {name}" for name, x in self.errors.items()]
            lines.append(
                f'On held-out {self.unit}s, the error over that of "no change" is {", ".join(shares[1:])}.'
            )
        return joined("\n", [*lines, *self.notes])

    def to_frame(self) -> "pd.DataFrame":
        columns = {"group": self.groups, "openness": self.openness, "persuasiveness": self.persuasiveness}
        episodes = np.bincount(self._sitters[self._answered], minlength=len(self.agents))
        return pd.DataFrame(columns | {"episodes": episodes}, label_index(self.agents))

    def forecast(
        self,
        net: Networks,
        episodes: Episodes,
        pinned: Pins = None,
        *,
        rounds: int | None = None,
        personal: bool = True,
        threads: int | None = None,
    ) -> Forecast:
        """Forecast every later round from the first answers alone, on any network and with anyone pinned.

        Parameters
        ----------
        net : Network, sequence, mapping or None
            Who hears whom, as in `fit_episodes`. It need not be the one that was fitted.
        episodes : Episodes
            Only their first answers are used. They may be by other people.
        pinned : mapping or iterable of labels, optional
            The agents who never move, each with its answer in the episodes' own units, or with a mapping from
            episodes to answers. One without an answer is held at its own first. An agent of the network that
            is not in the episodes is planted wherever someone hears it.
        rounds : int, optional
            How many, with the first. By default, as many as the episodes have or, if they have only one, as
            many as were fitted.
        personal : bool, default True
            Give people who were fitted their own openness and persuasiveness. Set it to False where other
            people have the same labels.
        threads : int, optional
            The most threads to use. By default, all cores.

        Returns
        -------
        Forecast
            The answers and their intervals. It says where it goes past the rounds or gaps that were fitted.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> episodes = sc.read_episodes(answers)
        >>> fit = sc.fit_episodes(net, episodes)
        >>> fit.forecast(net, episodes, pinned={0: 120}, rounds=5).beyond_rounds
        True
        """
        compute = Compute.checked(threads)
        require_episodes(episodes)
        if (kind := scale_kind(episodes.scale)) != scale_kind(self.scale):
            cause = f"these episodes are {kind}, and the fit is to {scale_kind(self.scale)}"
            raise InputError(cause, "; read both with the same ", option("scale"))
        default = episodes.rounds if episodes.rounds > 1 else self.rounds
        variances, directions = np.linalg.eigh(np.cov(self.draws.T))
        errors = (directions * np.sqrt(np.maximum(variances, 0))).T[variances > 0]
        known = slice(None if personal else 0)
        learned = forecasting.Learned(
            self.coefficients,
            errors * margin(self.effective_units or self.groups.max() + 1),
            self.agents[known],
            self.persuasiveness[known],
            self.openness[known],
            self._error_bounds,
            self._farthest_answer,
            self._widest_gap,
        )
        rounds = default if rounds is None else checks.integer(rounds, "rounds", 2)
        return Forecast(
            **forecasting.forecast(learned, net, episodes, pinned, rounds, compute), _evidence=self._evidence
        )

    def rank(self) -> EpisodeRanking:
        """Rank people by how far they move the others in their episodes, over the fitted rounds.

        Returns
        -------
        EpisodeRanking
            Each person's score, and its rank among everyone and within its group.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> sc.fit_episodes(net, sc.read_episodes(answers)).rank().top(1).index.tolist()
        [0]
        """
        scores = influence.mean_effects(self._effects(), self._attendance())
        return EpisodeRanking(
            agents=self.agents,
            scores=scores,
            groups=self.groups,
            rounds=self.rounds,
            _evidence=self._evidence,
        )

    def influence(self) -> EpisodeInfluence:
        """Find how far each person's last answer moves for each unit that another is moved and held.

        Returns
        -------
        EpisodeInfluence
            The effects over the fitted rounds, for the pairs that have any.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> sc.fit_episodes(net, sc.read_episodes(answers)).influence().top(1).index.tolist()[0][0]
        0
        """
        sources, targets, effects = influence.pair_effects(self._effects(), self._attendance())
        return EpisodeInfluence(
            agents=self.agents,
            sources=sources,
            targets=targets,
            effects=effects,
            rounds=self.rounds,
            _evidence=self._evidence,
        )

    def save(self, path: FilePath) -> None:
        """Write the fit to an .npz file, for `load`. It holds who sat with whom, and none of their answers.

        Parameters
        ----------
        path : str or path-like
            The file. It appears whole or not at all, and replaces any file of that name.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> sc.fit_episodes(net, sc.read_episodes(answers)).save("fit.npz")
        """
        _archive.write(path, "episodes", record_of(self))

    def _attendance(self) -> Sparse:
        entries = self._answered.astype(float), self._sitters, self._seating.starts
        return sparse.csr_array(entries, (len(self.labels), len(self.agents)), copy=True)

    def _effects(self) -> Sparse:
        slopes = self.coefficients.copy()
        slopes[CROWD] += 2 * self._usual_distance * slopes[FAR]
        voices, openness = (x[self._sitters] * self._answered for x in (self.persuasiveness, self.openness))
        return influence.seat_effects(self._seating, slopes, voices, openness, self.rounds)
