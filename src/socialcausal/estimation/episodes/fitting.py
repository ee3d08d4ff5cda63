"""`fit_episodes`: from answers to the pooled model, the verdict, the people and the held-out forecasts."""

from functools import partial
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers, Seed
from socialcausal._base.wording import counted, some_labels
from socialcausal.errors import InputError, joined, option
from socialcausal.estimation._inference import LEVEL
from socialcausal.estimation.episodes import forecasting
from socialcausal.estimation.episodes._dynamics import GAP, Walk
from socialcausal.estimation.episodes._outliers import Tamed, tamed
from socialcausal.estimation.episodes._people import fit_openness, fit_persuasiveness
from socialcausal.estimation.episodes._pooled import Pooled, fit_pooled
from socialcausal.estimation.episodes._scales import Units
from socialcausal.estimation.episodes._seating import Networks, Seating, find_groups, seat, with_names
from socialcausal.estimation.episodes._verdict import judge
from socialcausal.estimation.episodes.data import Episodes, episode_means, require_episodes
from socialcausal.estimation.episodes.fitted import EpisodeFit

MAX_RESAMPLES = 100_000
USUAL_ANSWERS = 0.95  # a pin further from the crowd than this share of fitted answers is an extrapolation
MAX_SAMPLE = 50_000  # values that a quantile is taken from


def fit_episodes(
    net: Networks, episodes: Episodes, rng: Seed = 0, *, resamples: int = 200, threads: int | None = None
) -> EpisodeFit:
    """Learn from many short episodes how far people move toward those they hear, and who persuades.

    Each move is regressed on the gap to those heard and on the gap to everyone else in the episode, which
    takes out regression to the mean. So influence shows only where people hear some and not all, or where
    nobody is heard in some episodes. Seats must have been drawn at random, which is checked.

    Parameters
    ----------
    net : Network, sequence, mapping or None
        Who hears whom. One network may hold many groups: only links within an episode count, and self-loops
        do not. Anyone who is not in it hears nobody. None means that anyone in an episode may hear anyone.
        In a sequence of these, item t is for hearing the answers of round t. A mapping gives each episode its
        own network or sequence, and nobody is heard in those that it leaves out.
    episodes : Episodes
        From `read_episodes`, with at least two rounds.
    rng : int or numpy.random.Generator, default 0
        For the resamples.
    resamples : int, default 200
        How many times whole groups are resampled, or whole episodes where groups are few.
    threads : int, optional
        The most threads to use. By default, all cores.

    Returns
    -------
    EpisodeFit
        The verdict, the pooled weight, each person's openness and persuasiveness, and held-out errors.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, answers = sc.examples.experiment()
    >>> episodes = sc.read_episodes(answers)
    >>> sc.fit_episodes(net, episodes).supported
    True
    >>> sc.fit_episodes(None, episodes).verdict
    'not testable'
    """
    compute, generator = Compute.checked(threads), checks.generator(rng)
    resamples = checks.integer(resamples, "resamples", 20, MAX_RESAMPLES)
    require_episodes(episodes)
    episodes = with_names(net, episodes)
    states, notes = _usable_states(episodes)
    states, *_ = answers = tamed(states, episodes)
    seating, absent = seat(net, episodes, states.shape[1] - 1)
    walk, (episode_groups, groups) = Walk(seating, compute), find_groups(episodes)

    pooled = fit_pooled(walk, answers, episode_groups, resamples, generator)
    gaps, crowds = walk.first_gaps(states)
    found, evidence = judge(pooled, gaps, crowds, episodes.starts)

    sizes, distances = forecasting.gap_sizes(gaps, episodes.starts), _sample(np.abs(crowds).max(axis=0))
    if silent := np.count_nonzero(np.logical_and.reduceat(np.isnan(gaps[0]), episodes.starts[:-1])):
        notes.append(f"Episodes in which no first answer is heard, which serve as controls: {silent:,}.")
    return EpisodeFit(
        agents=episodes.agents,
        labels=episodes.labels,
        rounds=states.shape[1],
        scale=episodes.scale,
        **found._asdict(),
        coefficients=pooled.coefficients,
        draws=pooled.draws,
        unit=pooled.unit_name,
        effective_units=pooled.effective_units,
        groups=groups,
        notes=(*absent, *answers.notes, *notes),
        **_people(walk, answers, pooled, seating, episodes.sitters, groups),
        **_held_out_forecasts(walk, states, pooled),
        _seating=seating,
        _sitters=episodes.sitters,
        _answered=~np.isnan(states[0]).all(axis=0),
        _evidence=evidence,
        _farthest_answer=float(np.quantile(distances, USUAL_ANSWERS)),
        _widest_gap=float(sizes.max()),
        _usual_distance=float(distances.mean()),
    )


def _usable_states(episodes: Episodes) -> tuple[Floats, list[str]]:
    """The states up to the last round with a move, with NaN in episodes that cannot be used; and notes."""
    if episodes.rounds < 2:
        fix = "; name the later ones in ", option("score"), " or give ", option("round")
        raise InputError("the episodes have one round, and a move needs two", *fix)
    within, units = episodes.seat_episodes, Units.of(episodes)
    states = units.states(episodes.scores, within)
    alone = np.bincount(within, ~np.isnan(episodes.scores[0, :, 0])) < 2
    states[..., alone[within]] = np.nan
    causes = {
        "fewer than two first answers": alone,
        "first answers that all agree": ~alone & (units.spreads == 0),
    }
    notes = [
        f"Left out, for {cause}: {counted(flags.sum(), 'episode')} ({some_labels(episodes.labels[flags])})."
        for cause, flags in causes.items()
        if flags.any()
    ]
    answered = ~np.isnan(states[0])
    moved = np.flatnonzero((answered[1:] & answered[:-1]).any(axis=1))
    if not len(moved):
        cause = "there is no move to fit: nobody answers in two rounds in a row, in an episode with others."
        raise InputError(joined(" ", [cause, *notes]))
    return np.ascontiguousarray(states[:, : moved[-1] + 2]), notes


def _people(
    walk: Walk, answers: Tamed, pooled: Pooled, seating: Seating, sitters: Integers, groups: Integers
) -> dict[str, Any]:
    """Persuasiveness, then openness given it, and the errors with what openness adds on other episodes."""
    (states, heard, moves, _), size, errors = answers, len(groups), dict(pooled.errors)
    shared = pooled.coefficients[None]
    voices: Floats = np.ones(size)
    predicted = walk.moves(heard, shared, walk.one_unit, walk.ones)
    if (weight := pooled.coefficients[GAP]) > 1e-6:
        rivals = _rivals(seating, groups[sitters], groups.max() + 1)
        voices = fit_persuasiveness(walk, heard, (moves - predicted) / weight, sitters, groups, rivals)
        predicted = walk.moves(heard, shared, walk.one_unit, voices[sitters])
    openness, _ = fit_openness(moves, predicted, sitters, size)
    if errors and len(sitters) > size:
        held_out = partial(walk.moves, coefficients=pooled.held_out, units=pooled.units, voices=walk.ones)
        _, elsewhere = fit_openness(moves, predicted := held_out(heard), sitters, size)
        misses = np.diff(states, axis=1) - elsewhere * (predicted if states is heard else held_out(states))
        errors["with openness"] = float(np.nanmean(np.square(misses)))
    return {"persuasiveness": voices, "openness": openness, "errors": errors}


def _rivals(seating: Seating, seat_groups: Integers, count: int) -> Floats:
    """For each group, how many people a listener hears on average."""
    sizes = np.diff(seating.starts)
    heard = np.diff(seating.link_starts) + np.repeat(seating.everyone * (sizes - 1), sizes, axis=1)
    listeners = np.bincount(seat_groups, np.count_nonzero(heard, axis=0), count)
    return np.bincount(seat_groups, heard.sum(axis=0), count) / np.maximum(listeners, 1)


def _held_out_forecasts(walk: Walk, states: Floats, pooled: Pooled) -> dict[str, Any]:
    """Each unit's forecast from the others' coefficients, which calibrates the intervals of later ones."""
    rounds, nobody = states.shape[1], np.zeros(states.shape[2], bool)
    forecast = walk.run(states[:, 0], rounds, pooled.held_out, pooled.units, walk.ones, walk.ones, nobody)
    misses, bounds = states - forecast, np.zeros((2, rounds))
    # For each episode, the last round in which anyone who began it answered.
    reached = np.logical_or.reduceat(~np.isnan(misses[0]), walk.starts[:-1], axis=1)
    last = np.repeat(rounds - 1 - reached[::-1].argmax(axis=0), np.diff(walk.starts))
    seats = np.arange(len(last))
    seen = states[:, last, seats] - states[:, 0]
    for step in range(1, rounds):
        sample = _sample(misses[:, step].ravel())
        ends = np.quantile(sample, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]) if len(sample) else bounds[:, step - 1]
        bounds[:, step] = min(0, ends[0]), max(0, ends[1])
    shifts = [episode_means(x, walk.starts).T for x in (seen, seen - misses[:, last, seats])]
    return {"_error_bounds": bounds, "seen_shifts": shifts[0], "forecast_shifts": shifts[1]}


def _sample(values: Floats) -> Floats:
    """The values that are not NaN or, of very many, some that are spread over them."""
    values = values[~np.isnan(values)]
    return values[np.linspace(0, len(values) - 1, min(len(values), MAX_SAMPLE), dtype=int)]
