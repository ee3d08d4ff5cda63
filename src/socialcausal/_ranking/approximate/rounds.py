"""A ranking in memory that grows with the links, checked against exact rows of C.

Each round sketches |C| (sketch.py), finds the scores (fixed_point.py) and measures their error against exact
rows (verification.py). A round that fails is repeated with four times the effort.
"""

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.limits import resident_bytes
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Floats, Integers
from socialcausal._effects.iterated import IterativeSolver
from socialcausal._effects.link import EXTREME_STATE
from socialcausal._linalg.logspace import log_sum
from socialcausal._ranking.approximate import verification
from socialcausal._ranking.approximate.far_field import AdaptiveEffects, NonBayesianEffects, PairEffects
from socialcausal._ranking.approximate.fixed_point import ScoreVectors
from socialcausal._ranking.approximate.forward_push import BYTES_PER_PAIR, KEPT_SHARE
from socialcausal._ranking.approximate.sketch import Sketch
from socialcausal._ranking.scores import Scores
from socialcausal.errors import ConvergenceError, InputError, Message, joined, option

DEFAULT_TOLERANCE = 1e-3
SKETCH_ROUNDS = 4
GROWTH = 4  # of the effort and the targets, from one round to the next
FIRST_EFFORT = 30  # links followed for each link: more would slow the easy graphs, and fewer cost a round
FIRST_TARGETS = 16
BYTES_PER_AGENT, BYTES_PER_LINK = 1200, 24


def approximate_scores(
    solver: IterativeSolver, dose: Floats, damping: float | None, tolerance: float | None, compute: Compute
) -> Scores:
    """The eigenvector where `damping` is None, and otherwise the damped score.

    The error is the worst that any check measured, for the scores or for AIR.
    """
    dynamics, tolerance = solver.dynamics, tolerance or DEFAULT_TOLERANCE
    if np.abs(dose).max() > EXTREME_STATE / 2:
        cause = "the approximate ranking cannot take a belief with a probability of 0"
        raise InputError(cause, "; use a small one, such as 1e-6, or ", option("method", "exact"))
    size, links = dynamics.size, dynamics.transition.nnz
    pairs = min(KEPT_SHARE * FIRST_EFFORT * links, size**2)
    need = BYTES_PER_AGENT * size + BYTES_PER_LINK * links + BYTES_PER_PAIR * pairs
    require_memory(need, "the approximate ranking", "rank a part of the network, or use a larger machine")
    effects = (
        AdaptiveEffects(solver, dose, tolerance, compute)
        if dynamics.forgets
        else NonBayesianEffects(solver, dose, compute)
    )
    return _tighten(effects, dynamics.components, damping, tolerance, compute)


def _tighten(
    effects: PairEffects, components: Integers, damping: float | None, tolerance: float, compute: Compute
) -> Scores:
    size, rng = effects.visits.size, np.random.default_rng(0)
    scores, earlier, best = ScoreVectors(size, damping, tolerance), None, np.inf
    # Where the last round takes in every target it is exact, and one more can confirm it.
    small = size <= FIRST_TARGETS * GROWTH ** (SKETCH_ROUNDS - 1)
    for done in range(SKETCH_ROUNDS + small):
        effort, targets = FIRST_EFFORT * GROWTH ** min(done, SKETCH_ROUNDS - 1), FIRST_TARGETS * GROWTH**done
        with compute.bar(4, f"ranking, round {done + 1}") as bar:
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
            return Scores(log_scores, scores.total.image, damping, float(error), exact=False)
        best, need = min(best, error), GROWTH * sketch.peak_bytes()
        del sketch
        # A round seldom cuts the error by more than it adds to the effort.
        hopeless = not small and done > 0 and error > tolerance * GROWTH ** (SKETCH_ROUNDS - 0.5 - done)
        if hopeless or need + BYTES_PER_AGENT * size > resident_bytes():
            break
    raise _refusal(best, tolerance, damping, sensitive)


def _refusal(error: float, tolerance: float, damping: float | None, sensitive: bool) -> ConvergenceError:
    cause = f"its measured error stayed at {error:.2g}, above the tolerance of {tolerance:g}"
    if error == np.inf:
        cause = "its scores did not settle, as influence mixes too slowly in this network"
    remedies: list[str] = (
        [Message(option("tolerance", float(f"{1.1 * error:.2g}")), " to accept that")] if error < 0.1 else []
    )
    if sensitive:
        remedies.append(option("damping", 0.5) if damping is None else "a smaller damping")
    else:
        remedies.append("a larger delta")
    advice = ("; use ", joined(", ", remedies), " or ", option("method", "exact"))
    return ConvergenceError("no sound approximate ranking: ", cause, *advice)
