"""A ranking in memory that grows with the links, checked against exact rows of C.

Each round sketches |C| (sketch.py), finds the scores (scores.py) and measures their error against exact
rows (checks.py). A round that fails is repeated with four times the effort.
"""

from contextlib import suppress

import numpy as np

from socialcausal._base.memory import fits, require_memory
from socialcausal._base.progress import Progress
from socialcausal._base.threads import serial_blas
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.dynamics import CERTAIN
from socialcausal._effects.system import Engine
from socialcausal._ranking.approximate import verification
from socialcausal._ranking.approximate.far_field import Adaptive, Effects, NonBayesian
from socialcausal._ranking.approximate.fixed_point import NoEigenvector, Scores
from socialcausal._ranking.approximate.forward_push import BYTES_A_PAIR, KEPT_SHARE
from socialcausal._ranking.approximate.logs import log_sum
from socialcausal._ranking.approximate.sketch import Sketch
from socialcausal._ranking.exact.fixed_point import DEFAULT_DAMPING
from socialcausal._ranking.exact.fixed_point import Scores as Found
from socialcausal.errors import ConvergenceError, InputError

TOLERANCE = 1e-3
ROUNDS = 4
GROWTH = 4
FIRST_EFFORT = 30
FIRST_TARGETS = 16
BYTES_AN_AGENT, BYTES_A_LINK = 1200, 24


def rank(
    engine: Engine,
    dose: Floats,
    damping: float | None,
    tolerance: float | None,
    threads: int | None,
    progress: bool | None,
) -> Found:
    """The eigenvector where `damping` is None and there is one, and otherwise the damped score.

    The error is the worst that any check measured, for the scores or for AIR.
    """
    dynamics, tolerance = engine.dynamics, tolerance or TOLERANCE
    size, links = len(dynamics.delta), dynamics.listening.nnz
    engine.require_steady_state()
    if np.abs(dose).max() > CERTAIN / 2:
        raise InputError(
            "the approximate ranking cannot take a belief with a probability of 0; use a small one, such as "
            '1e-6, or method="exact"'
        )
    fallback = DEFAULT_DAMPING if damping is None else damping
    if not dynamics.attention.any():
        return Found(np.full(size, -np.inf), np.full(size, -np.inf), fallback, 0.0)
    pairs = min(KEPT_SHARE * FIRST_EFFORT * links, size**2)
    need = BYTES_AN_AGENT * size + BYTES_A_LINK * links + BYTES_A_PAIR * pairs
    require_memory(need, "the approximate ranking", "rank a part of the network, or use a larger machine")
    with serial_blas():
        effects = (
            Adaptive(engine.iterative(threads), dose, tolerance, threads)
            if dynamics.forgets
            else NonBayesian(dynamics, dose, threads)
        )
        if damping is None and dynamics.is_strongly_connected:
            with suppress(NoEigenvector):
                return _tighten(effects, dynamics.components, None, tolerance, progress)
        return _tighten(effects, dynamics.components, fallback, tolerance, progress)


def _tighten(
    effects: Effects, components: Integers, damping: float | None, tolerance: float, progress: bool | None
) -> Found:
    size, rng = effects.visits.size, np.random.default_rng(0)
    scores, earlier, best = Scores(size, damping, tolerance), None, np.inf
    # Where the last round takes in every target it is exact, and one more can confirm it.
    small = size <= FIRST_TARGETS * GROWTH ** (ROUNDS - 1)
    for done in range(ROUNDS + small):
        effort, targets = FIRST_EFFORT * GROWTH ** min(done, ROUNDS - 1), FIRST_TARGETS * GROWTH**done
        with Progress(4, f"ranking, round {done + 1}", progress) as bar:
            sketch = Sketch(effects, components, effort)
            bar.advance()
            verification.add_weighty_targets(sketch, scores, targets)
            bar.advance()
            errors = [verification.correct_leaders(sketch, scores, tolerance)] if scores.settled else []
            bar.advance()
            errors.append(
                verification.sample_error(effects, scores, tolerance, rng) if scores.settled else np.inf
            )
            sensitive = not scores.settled or earlier is not None or scores.is_sensitive(sketch, rng)
        log_scores = scores.ranked.image
        if sensitive and scores.settled:
            # Rows cannot show errors that add up. Two rounds from different starts can, by disagreeing.
            shares = log_scores - log_sum(log_scores)
            errors.append(
                np.inf if earlier is None else verification.errors(shares, np.arange(size), earlier).mean()
            )
            earlier = shares
            scores.restart(rng)
            effects.visits.tolerance /= 10
        if (error := max(errors)) <= tolerance:
            return Found(log_scores, scores.total.image, damping, float(error))
        best, need = min(best, error), GROWTH * sketch.peak_bytes()
        del sketch
        # A round seldom cuts the error by more than it adds to the effort.
        hopeless = not small and done > 0 and error > tolerance * GROWTH ** (ROUNDS - 0.5 - done)
        if hopeless or not fits(need + BYTES_AN_AGENT * size):
            break
    raise _refusal(best, tolerance, damping, sensitive)


def _refusal(error: float, tolerance: float, damping: float | None, sensitive: bool) -> ConvergenceError:
    cause = f"its measured error stayed at {error:.2g}, above the tolerance of {tolerance:g}"
    if error == np.inf:
        cause = "its scores did not settle, as influence mixes too slowly in this network"
    remedies = [f"tolerance={1.1 * error:.2g} to accept that"] if error < 0.1 else []
    if sensitive:
        remedies.append("damping=0.5" if damping is None else "a smaller damping")
    else:
        remedies.append("a larger delta")
    return ConvergenceError(
        f'no sound approximate ranking: {cause}; use {", ".join(remedies)} or method="exact"'
    )
