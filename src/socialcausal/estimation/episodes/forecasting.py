"""Every later round from the first answers alone, with anyone pinned."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_array, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.memory import require_memory
from socialcausal._base.result import PREVIEW_ROWS, result_class
from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal._base.wording import counted, some_labels
from socialcausal.errors import joined
from socialcausal.estimation._inference import LEVEL
from socialcausal.estimation.episodes._dynamics import Walk
from socialcausal.estimation.episodes._pins import Pins, as_mapping, first_answers
from socialcausal.estimation.episodes._scales import LIMIT, Units, to_levels
from socialcausal.estimation.episodes._seating import Networks, find_labels, seat, with_names, with_voices
from socialcausal.estimation.episodes.data import Episodes, answer_table, episode_means, option_column
from socialcausal.estimation.results import VerdictResult

STEP = 1e-4  # in standard errors, for the derivatives of a forecast by its coefficients


@result_class
class Forecast(VerdictResult):
    """The forecast from `EpisodeFit.forecast`.

    Its table has the columns `episode`, `user`, `round` (from 0) and `score`, and `option` where an answer
    has several. `score_low` and `score_high` bound a 90% interval for the person's own answer. Round 0 is as
    given, or as pinned. Anyone without a first answer has no rows.

    Attributes
    ----------
    episodes : Episodes
        Those that were forecast, with a seat for each voice that was planted.
    scores, score_low, score_high : ndarray of shape (rounds, seats, options)
        The forecast and its interval, in the answers' own units.
    pinned : ndarray of bool
        The seats that were held.
    averages : dict of ndarray
        The columns of `means`, each of shape (rounds, episodes, options).
    beyond_rounds : bool
        Whether it goes past the rounds that were fitted.
    beyond_gaps : ndarray of bool
        The episodes in which people hear answers further from their own than was fitted.
    notes : tuple of str
        These two in words, and what else was counted.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> episodes = sc.read_episodes(answers)
    >>> sc.fit_episodes(net, episodes).forecast(net, episodes).to_frame().columns.tolist()
    ['episode', 'user', 'round', 'score', 'score_low', 'score_high']
    """

    episodes: Episodes
    scores: Floats
    score_low: Floats
    score_high: Floats
    pinned: Flags
    averages: dict[str, Floats]
    beyond_rounds: bool
    beyond_gaps: Flags
    notes: tuple[str, ...]

    def to_frame(self) -> "pd.DataFrame":
        return self._table(None)

    def _preview(self) -> "pd.DataFrame":
        return self._table(PREVIEW_ROWS).head(PREVIEW_ROWS)

    def _table(self, seats: int | None) -> "pd.DataFrame":
        columns = {"score": self.scores, "score_low": self.score_low, "score_high": self.score_high}
        return answer_table(self.episodes, {name: x[:, :seats] for name, x in columns.items()})

    def means(self) -> "pd.DataFrame":
        """Give the expected mean answer in each episode and round, of those who are not pinned.

        Answers are clipped and averaged on the model's scale, so the mean of logs is a geometric mean.

        Returns
        -------
        pandas.DataFrame
            The columns `episode`, `round` and `mean`. With pins, `effect` is the mean less what it would have
            been without them. Each has a `_low` and a `_high`, which bound a 90% interval for the error in
            the pooled coefficients.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net, answers = sc.examples.experiment()
        >>> episodes = sc.read_episodes(answers)
        >>> forecast = sc.fit_episodes(net, episodes).forecast(net, episodes, pinned={0: 120})
        >>> bool(forecast.means()["effect"].max() > 0)
        True
        """
        within, rounds, choices = np.nonzero(~np.isnan(self.averages["mean"].swapaxes(0, 1)))
        keys = {"episode": label_index(self.episodes.labels)[within], "round": rounds}
        values = {name: x[rounds, within, choices] for name, x in self.averages.items()}
        return pd.DataFrame(keys | option_column(self.episodes, choices) | values)

    def finding(self) -> str:
        lines = [f"A forecast of {counted(len(self.episodes), 'episode')} over {len(self.scores)} rounds."]
        effects = self.averages.get("effect", np.full((1, 1, 1), np.nan))[-1]
        if not np.isnan(effects).all():
            place = np.unravel_index(np.nanargmax(np.abs(effects)), effects.shape)
            size, low, high = (self.averages[f"effect{end}"][-1][place] for end in ("", "_low", "_high"))
            what = f" for {self.episodes.options[place[1]]!r}" if self.episodes.options else ""
            lines.append(
                f"Pinning moves the others' last mean answer{what} most in episode "
                f"{some_labels(self.episodes.labels[[place[0]]])}: by {size:.3g} ({LEVEL:.0%} interval "
                f"{low:.3g} to {high:.3g})."
            )
        return joined("\n", [*lines, *self.notes])


class Learned(NamedTuple):
    """What a forecast takes from a fit."""

    coefficients: Floats
    deviations: Floats  # a row for each independent direction of their error, as long as an interval's half
    agents: Labels
    persuasiveness: Floats
    openness: Floats
    error_bounds: Floats  # (2, rounds): the interval of a held-out forecast's error
    farthest_answer: float
    widest_gap: float


def forecast(
    learned: Learned, net: Networks, episodes: Episodes, pinned: Pins, rounds: int, compute: Compute
) -> dict[str, Any]:
    """The fields of a `Forecast`."""
    episodes, pins = with_names(net, episodes), as_mapping(pinned, episodes)
    labels = label_array(list(pins))
    if (unseated := ~np.isin(find_labels(labels, episodes.agents), episodes.sitters)).any():
        episodes = with_voices(net, episodes, labels[unseated], rounds - 1)
    require_memory(80 * rounds * episodes.scores[0].size, f"a forecast of {rounds:,} rounds", "ask for fewer")
    seating, notes = seat(net, episodes, rounds - 1)
    walk, within, starts = Walk(seating, compute), episodes.seat_episodes, episodes.starts
    given, held = first_answers(episodes, pins)
    units = _units(episodes, given)
    first, unpinned = (_states(units, x, within) for x in (given, episodes.scores[0]))

    known = find_labels(episodes.agents, learned.agents)
    voices, openness = (
        np.r_[x, 1][known][episodes.sitters] for x in (learned.persuasiveness, learned.openness)
    )

    def run(coefficients: Floats, start: Floats, moving: Floats) -> Floats:
        return walk.run(start, rounds, coefficients[None], walk.one_unit, voices, moving, held)

    def mean(coefficients: Floats, start: Floats = first, moving: Floats = openness * ~held) -> Floats:
        states = run(coefficients, start, moving)
        states[..., held] = np.nan
        return units.scores(episode_means(states, starts), np.arange(len(episodes)))

    averages = _with_intervals("mean", mean, learned)
    if pins:
        averages |= _with_intervals("effect", lambda x: mean(x) - mean(x, unpinned, openness), learned)
    states = run(learned.coefficients, first, openness * ~held)
    scores = _with_errors(states, learned.error_bounds, units, within)
    for x in scores:
        x[0], x[:, held] = given, given[held]

    fitted_rounds, beyond = learned.error_bounds.shape[1], _beyond_gaps(learned, walk, first, held)
    notes += _notes(fitted_rounds, rounds, episodes.labels[beyond])
    if absent := np.count_nonzero(np.isnan(given[:, 0])):
        notes.append(f"Seats without a first answer, which are neither heard nor forecast: {absent:,}.")
    if count := np.count_nonzero(known >= 0):
        notes.append(f"Agents who keep the openness and persuasiveness fitted under their label: {count:,}.")
    fields = dict(zip(("scores", "score_low", "score_high"), scores, strict=True))
    flags = {"pinned": held, "beyond_rounds": rounds > fitted_rounds, "beyond_gaps": beyond}
    return fields | flags | {"episodes": episodes, "averages": averages, "notes": tuple(notes)}


def gap_sizes(gaps: Floats, starts: Integers) -> Floats:
    """Each episode's root mean square gap, and 0 where nobody is heard."""
    return np.nan_to_num(np.sqrt(episode_means(np.square(gaps).mean(axis=0), starts)))


def _units(episodes: Episodes, given: Floats) -> Units:
    """The units of the answers as read. Where those all agree, a pin's distance from them is the spread."""
    units = Units.of(episodes)
    distances = np.abs(to_levels(given, units.scale)[:, 0] - units.centres[episodes.seat_episodes])
    farthest = np.fmax.reduceat(distances, episodes.starts[:-1])
    return units._replace(spreads=np.where(units.spreads > 0, units.spreads, farthest))


def _states(units: Units, answers: Floats, within: Integers) -> Floats:
    states = np.clip(units.states(answers[None], within)[:, 0], -LIMIT, LIMIT)
    states[:, (units.spreads[within] == 0) & ~np.isnan(answers[:, 0])] = 0
    return states


def _with_intervals(name: str, function: Callable[[Floats], Floats], learned: Learned) -> dict[str, Floats]:
    """By the delta method, which takes a forecast for each coefficient and not one for each resample."""
    value = function(learned.coefficients)
    half = np.zeros_like(value)
    for deviation in learned.deviations:
        half = np.hypot(half, (function(learned.coefficients + STEP * deviation) - value) / STEP)
    return {name: value, f"{name}_low": value - half, f"{name}_high": value + half}


def _with_errors(states: Floats, bounds: Floats, units: Units, within: Integers) -> list[Floats]:
    """Scores, and the two ends of their intervals. Past the fitted rounds, errors grow as a random walk's."""
    steps, last = np.arange(states.shape[1]), bounds.shape[1] - 1
    bounds = bounds[:, np.minimum(steps, last), None] * np.sqrt(np.maximum(1, steps / last))[:, None]
    scores, ends = units.scores(states, within), np.empty((2, *states.shape[1:], len(states)))
    for end, bound in zip(ends, bounds, strict=True):
        for option in range(len(states)):
            # The options' errors sum to 0, so the others move against this one.
            moved = states - bound / max(1, len(states) - 1)
            moved[option] = states[option] + bound
            end[..., option] = units.scores(moved, within)[..., option]
    return [scores, *ends]


def _beyond_gaps(learned: Learned, walk: Walk, first: Floats, held: Flags) -> Flags:
    gaps, crowds = walk.first_gaps(first[:, None])
    far_pins = held & (np.abs(crowds).max(axis=0) > learned.farthest_answer)
    wide = gap_sizes(gaps, walk.starts) > learned.widest_gap * (1 + 1e-9)
    return wide | np.logical_or.reduceat(far_pins, walk.starts[:-1])


def _notes(fitted_rounds: int, rounds: int, beyond: Labels) -> list[str]:
    notes = []
    if rounds > fitted_rounds:
        notes.append(f"This goes beyond the {fitted_rounds} rounds that were fitted: later ones are a guess.")
    if len(beyond):
        notes.append(
            f"This goes beyond the gaps that were fitted, in {counted(len(beyond), 'episode')}: "
            f"{some_labels(beyond)}. People discount answers far from their own, so effects may be smaller."
        )
    return notes
