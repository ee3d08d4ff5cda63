"""Each link's weight, by empirical Bayes.

A weight is w = s · (the graph's weight) + d. The persuasiveness s belongs to the speaker, so all its
followers inform it, and d to the link. How far s, d and the own weights spread is learned from the posts.
Each listener's weights then come from a ridge regression toward that prior, with none negative.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers
from socialcausal._core.estimation import moments, regression
from socialcausal.errors import ConvergenceError
from socialcausal.estimation.posts._filter import Filter
from socialcausal.estimation.posts._panel import Panel, steadied

# The spreads are learned from about this many links. More would be steadier, but slower.
MAX_SAMPLED_LINKS = 50_000
SPREAD_ROUNDS, SPEAKER_ROUNDS = 4, 12
# No spread of weights is thought to have a variance much above this, however little the posts say.
MAX_SPREAD_ERROR = 0.1
# In standard errors. With less, intervals would be too narrow where a spread is real but hidden by chance.
MIN_SPREAD = 0.25


class LinkScores(NamedTuple):
    """What the residuals say of each link's weight. `moments.link_sums` defines the sums."""

    descent: Floats  # the score of the listener's regression
    estimates: Floats  # each weight alone, from how its speaker differs from its look-alikes
    information: Floats  # the sum of squares behind that
    null: Floats  # its score with the signs of alternate blocks flipped, which leaves only chance
    variance: Floats  # of each agent's residual
    slopes: Floats  # how far the speaker moves with the mean of the listener's cell
    responses: Floats  # for each listener, how much more it moves with that mean than the weights imply
    response_information: Floats

    @classmethod
    def at(cls, state: Filter, compute: Compute, counts: Floats | None = None) -> "LinkScores":
        """`counts` is how often each step is drawn."""
        panel, cleaning = state.panel, float(state.adjusted)
        counts = np.ones(panel.steps) if counts is None else counts
        signs = 1.0 - 2 * (np.searchsorted(panel.blocks, np.arange(panel.steps), "right") % 2)
        links, agents, excess = (
            np.zeros((4, len(panel.sources))),
            np.zeros((panel.size, 4)),
            np.zeros((panel.size, 2)),
        )

        def add_up(first: int, last: int) -> None:
            moments.link_sums(
                state.filtered, state.filtered_means, state.loadings, state.residuals, state.residual_means,
                cleaning, panel.starts, panel.sources, panel.cells, counts, signs, links, agents, first, last,
            )  # fmt: skip
            if state.has_excess:
                series = panel.values, state.expected(compute), state.filtered, state.completed
                moments.excess_by_agent(*series, counts, signs, excess, first, last)

        panel.by_agents(add_up, compute)
        if state.has_excess or state.noise_share:
            excess += np.outer(state.noise_share * state.noise_overlap, [counts[1:].mean(), signs[1:].mean()])
            drawn, flipped = (state.weights * panel.overlap * x[panel.sources] for x in excess.T)
            sides = cleaning * panel.shares, panel.shares, state.loadings
            links[:3] += drawn, panel.centred(drawn, *sides), panel.centred(flipped, *sides)
        links[:3] *= panel.rates[panel.listeners]
        squares, residuals, levels, responses = agents.T
        posts, span = panel.rates * panel.spans, panel.spans * panel.dimensions
        variance = steadied(residuals * panel.rates / span, panel.posts - 1, 10)
        # The floor is for a speaker who is alone in its cell, or the same as all in it.
        squares = np.maximum(squares, 1e-6 * span * state.variance)
        information = posts[panel.listeners] * squares[panel.sources] / (panel.steps - 1)
        levels = np.maximum(levels, 1e-6 * span * state.variance)
        return cls(
            links[int(state.adjusted)], state.weights + links[1] / information, information, links[2],
            variance, links[3] / levels[panel.listeners], responses / levels,
            posts * levels / (panel.steps - 1),
        )  # fmt: skip


class Prior(NamedTuple):
    """The means and variances that the weights are drawn with."""

    own: float
    persuasiveness: float
    speaker_variance: float
    link_variances: Floats  # of d, and of the own weights
    noise: Floats  # for each link, the variance of its score for each unit of information

    @classmethod
    def learned(cls, panel: Panel, scores: LinkScores) -> "Prior":
        # The scores' variance is measured, since gaps and noise make it differ from a plain regression's.
        noise = scores.variance[panel.listeners]
        ratios = scores.null**2 / (scores.information * noise)
        for kind in panel.others, ~panel.others:
            noise[kind] *= (ratios[kind].sum() + 10) / (np.count_nonzero(kind) + 10)
        errors = noise / scores.information
        own, own_variance = _spread(scores.estimates[panel.own], errors[panel.own])

        stride = -(-len(errors) // MAX_SAMPLED_LINKS)
        sample = np.flatnonzero(panel.others & (panel.sources % stride == 0))
        if not len(sample):
            sample = np.flatnonzero(panel.others)
        counts = np.maximum(np.diff(panel.starts) - 1.0, 1)[panel.listeners]
        links = scores.estimates[sample], errors[sample], panel.graph[sample], panel.sources[sample] // stride
        # d is of the order of 1 / n if a listener spreads its weight over all n, and 1 / √n if over a few.
        (_, scale), power = max((_link_spread(*links, counts[sample] ** -power), power) for power in (2, 1))
        variances = np.where(panel.others, scale * counts**-power, own_variance)
        precisions, means = _by_speaker(links[0], links[1] + variances[sample], *links[2:])
        heard = precisions > 1e-12
        return cls(own, *_spread(means[heard], 1 / precisions[heard]), variances, noise)

    def means(self, state: Filter, scores: LinkScores, rng: np.random.Generator | None = None) -> Floats:
        """What each weight is shrunk toward.

        With `rng`, the prior is itself drawn. Beside resampled scores, that makes the fit a draw from the
        posterior: a resample of few posts would otherwise stay at the pooled value, and look certain.
        """
        panel = state.panel
        speakers, links = np.full(panel.size, self.persuasiveness), np.zeros(len(panel.sources))
        if rng is not None:
            speakers += np.sqrt(self.speaker_variance) * rng.standard_normal(len(speakers))
            links += np.sqrt(self.link_variances) * rng.standard_normal(len(links))
        errors = self.noise / scores.information + self.link_variances
        precisions, means = _by_speaker(scores.estimates - links, errors, panel.graph, panel.sources)
        total = precisions + 1 / self.speaker_variance
        speakers += (means - speakers) * precisions / total
        if state.adjusted:
            speakers += _from_responses(state, scores, speakers, total, rng)
        return np.where(panel.others, panel.graph * speakers[panel.sources], self.own) + links

    def step(
        self,
        state: Filter,
        scores: LinkScores,
        compute: Compute,
        rng: np.random.Generator | None = None,
    ) -> Floats:
        """The weights that these scores call for."""
        panel, weights = state.panel, state.weights.copy()
        # A listener far steadier than one of its sources would leave its regression singular.
        ridges = np.maximum(self.noise, 1e-5 * state.variance[panel.sources]) / self.link_variances
        arrays = (
            state.filtered, state.filtered_means, state.adjusted * state.loadings, panel.posted, panel.firsts,
            panel.starts, panel.sources, panel.source_cells, scores.variance, scores.descent,
            self.means(state, scores, rng), ridges, panel.cap, weights,
        )  # fmt: skip
        if failed := sum(panel.by_agents(partial(regression.regress, *arrays), compute)):
            raise ConvergenceError(f"{failed:,} regressions did not converge; check the scale of the posts")
        return weights


def _from_responses(
    state: Filter, scores: LinkScores, speakers: Floats, precisions: Floats, rng: np.random.Generator | None
) -> Floats:
    """A change of persuasiveness, from how strongly each listener moves with its cell.

    One who hears persuasive speakers gets the news twice. People also differ in how much news they take in
    directly, so this counts only as far as the listeners' responses agree with their speakers'.
    """
    panel = state.panel
    design = panel.matrix(scores.slopes * panel.graph)
    misses = np.add.reduceat(scores.slopes * state.weights * panel.others, panel.own)
    misses += scores.responses - design @ speakers
    misses -= np.bincount(panel.cells, misses * panel.shares)[panel.cells]
    errors = scores.variance / scores.response_information
    unsure = np.add.reduceat(design.data**2 / precisions[panel.sources], panel.own)
    errors += (spread := _spread(misses, errors + unsure)[1])
    if rng is not None:
        misses += np.sqrt(spread) * rng.standard_normal(len(misses))
    transposed = design.T
    normal = linalg.LinearOperator(
        design.shape, lambda x: precisions * x + transposed @ (design @ x / errors), dtype=float
    )
    scaling = sparse.diags_array(1 / precisions)
    return linalg.cg(normal, transposed @ (misses / errors), rtol=1e-6, maxiter=SPEAKER_ROUNDS, M=scaling)[0]


def _by_speaker(
    estimates: Floats, errors: Floats, graph: Floats, speakers: Integers
) -> tuple[Floats, Floats]:
    """The precision and the value of each speaker's persuasiveness, from links with these error variances."""
    precisions = np.bincount(speakers, graph**2 / errors).astype(float, copy=False)
    return precisions, np.bincount(speakers, graph * estimates / errors) / np.maximum(precisions, 1e-300)


def _link_spread(
    estimates: Floats, errors: Floats, graph: Floats, speakers: Integers, units: Floats
) -> tuple[float, float]:
    """A log-likelihood, and the variance of d in `units`, from how a speaker's links differ."""
    variance = 0.0
    for _ in range(SPREAD_ROUNDS):
        total = errors + variance * units
        precisions, means = _by_speaker(estimates, total, graph, speakers)
        squares = (estimates - graph * means[speakers]) ** 2
        freedom = 1 - graph**2 / total / np.maximum(precisions[speakers], 1e-300)
        variance = _variance(
            (units / total**2) @ (squares - errors * freedom), float((units / total) ** 2 @ freedom)
        )
    return -float((freedom * np.log(total) + squares / total).sum()), variance


def _spread(estimates: Floats, errors: Floats) -> tuple[float, float]:
    """The mean and the variance of true values, of which these are estimates with these error variances."""
    mean = variance = 0.0
    for _ in range(SPREAD_ROUNDS):
        weights = 1 / (errors + variance)
        mean = float(weights @ estimates / (weights.sum() or 1))
        freedom = 1 - weights / (weights.sum() or 1)
        variance = _variance(weights**2 @ ((estimates - mean) ** 2 - errors * freedom), weights**2 @ freedom)
    return mean, variance


def _variance(excess: float, information: float) -> float:
    """From its estimate excess / information. It stays above 0, which no estimate can be sure of."""
    precision = information / 2 + MAX_SPREAD_ERROR**-2
    return float(np.clip(excess / 2 / precision, MIN_SPREAD * precision**-0.5, 1))
