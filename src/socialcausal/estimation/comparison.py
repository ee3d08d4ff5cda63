"""How influence differs between two fits."""

from functools import partial
from itertools import product
from typing import cast

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.evidence import NOT_DETECTED, NOT_TESTABLE, SUPPORTED, Evidence
from socialcausal._base.labels import label_array
from socialcausal._base.lazy import pd
from socialcausal._base.result import Result, result_class
from socialcausal._base.types import Executor, Floats, Labels, Seed
from socialcausal.errors import InputError, Message, argument
from socialcausal.estimation._inference import margin
from socialcausal.estimation.episodes._dynamics import GAP
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.posts.fitted import Fit
from socialcausal.estimation.results import VerdictResult
from socialcausal.model.attributes import Grouping
from socialcausal.model.base import NetworkModel
from socialcausal.model.ranking import ranking_of

WEIGHT, INFLUENCE, EVERYONE = "weight", "influence", "everyone"


@result_class
class FitComparison(VerdictResult):
    """The result of `compare`. Its table has a row for each measure, from a source to a target.

    The first is `peer_weight`. For fits to posts, the rest are mean harmonic effects: how far one agent moves
    for each unit that another is moved, among everyone and then between groups.

    Its verdict is "not testable" if either fit's is, and otherwise "supported" if either fit's is.

    Attributes
    ----------
    measures, sources, targets : ndarray
        What each row is: "weight" or "influence", and "everyone" or a group.
    before, after, change : ndarray
        The value in the first fit, in the second, and the second less the first.
    low, high : ndarray
        The ends of the change's interval.
    level : float
        Its coverage.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, family = sc.examples.network(), sc.Gaussian(sc.examples.means())
    >>> a, b = (sc.fit(net, sc.simulate(net, family, 500, delta=x, rng=0)) for x in (0.2, 0.5))
    >>> sc.compare(a, b, resamples=20).measures.tolist()
    ['weight', 'influence']
    """

    measures: Labels
    sources: Labels
    targets: Labels
    before: Floats
    after: Floats
    change: Floats
    low: Floats
    high: Floats
    level: float

    def to_frame(self) -> "pd.DataFrame":
        rows = self.measures, self.sources, self.targets
        index = pd.MultiIndex.from_arrays(rows, names=["measure", "source", "target"])
        columns = {"before": self.before, "after": self.after, "change": self.change}
        return pd.DataFrame(columns | {"change_low": self.low, "change_high": self.high}, index)

    def finding(self) -> str:
        names = ["The weight on others", "The mean influence of one agent on another"]
        lines = [self._sentence(row, name) for row, name in enumerate(names[: len(self.change)])]
        if count := len(self.change[2:]):
            clear = 2 + np.flatnonzero((self.low[2:] > 0) | (self.high[2:] < 0))
            chance = f"{(1 - self.level) * count:.1f} would by chance"
            lines.append(f"Of {count} pairs of groups, {len(clear)} changed clearly, where {chance}.")
            for row in clear[np.argsort(-np.abs(self.change[clear]))[:1]]:
                pair = f"The influence of {self.sources[row]!r} on {self.targets[row]!r}"
                lines.append(self._sentence(row, pair))
        return "\n".join(lines)

    def _sentence(self, row: int, name: str) -> str:
        verb = "rose" if self.low[row] > 0 else "fell" if self.high[row] < 0 else "showed no clear change,"
        interval = f"{self.level:.0%} interval of the change {self.low[row]:+.2g} to {self.high[row]:+.2g}"
        return f"{name} {verb} from {self.before[row]:.2g} to {self.after[row]:.2g} ({interval})."


def compare(
    a: Fit | EpisodeFit,
    b: Fit | EpisodeFit,
    by: str | None = None,
    *,
    level: float = 0.9,
    resamples: int = 200,
    rng: Seed = 0,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> FitComparison:
    """Find how influence changed from one fit to another, such as two periods or topics.

    The fits are resampled apart, so they should come from different posts. Effects are harmonic, so a mere
    shift of opinion changes none. Both fits should have the same length of step.

    Parameters
    ----------
    a, b : Fit or EpisodeFit
        Before and after, of one kind. Their agents may differ. Fits to episodes are compared by their weight.
    by : str, optional
        An attribute of both networks, for the influence within and between the groups that both have.
    level : float in (0, 1), default 0.9
        The coverage of each interval.
    resamples : int, default 200
        How many to draw of each fit to posts.
    rng : int or numpy.random.Generator, default 0
        Seeds them.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.
    executor : concurrent.futures.Executor or distributed.Client, optional
        Where to run the resamples. By default, on local threads.

    Returns
    -------
    FitComparison
        Each measure before and after, and its change with an interval.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net, family = sc.examples.network(), sc.Gaussian(sc.examples.means())
    >>> a, b = (sc.fit(net, sc.simulate(net, family, 500, delta=x, rng=0)) for x in (0.2, 0.5))
    >>> bool(sc.compare(a, b, resamples=20).high[0] < 0)
    True
    """
    compute, generator = Compute.checked(threads, progress, executor), checks.generator(rng)
    level, groups = checks.number(level, "level", "(0, 1)"), label_array([])
    if isinstance(a, Fit) and isinstance(b, Fit):
        if by is not None:
            groups = np.intersect1d(Grouping.of(a.network, by).names, Grouping.of(b.network, by).names)
            if not len(groups):
                raise InputError(f"the two fits have no value of {by!r} in common")
        measured = []
        for fit in a, b:
            bootstrap = fit._bootstrap(level, resamples, None, generator, compute)  # noqa: SLF001
            measure = partial(_measures, bootstrap.sample.hearers, by, groups, compute.quiet)
            measured.append((measure(fit.model), bootstrap.draws(measure, 2 + len(groups) ** 2)))
        (before, earlier), (after, later) = measured
        low, high = bootstrap.ends(later - earlier, after - before)
    elif isinstance(a, EpisodeFit) and isinstance(b, EpisodeFit):
        if by is not None:
            raise InputError(argument("by"), " is for fits to posts, whose networks have attributes")
        before, after = np.array([[a.peer_weight], [b.peer_weight]])
        halves = (x.draws[:, GAP].std(ddof=1) * margin(x.effective_units, (1 + level) / 2) for x in (a, b))
        low, high = after - before + np.hypot(*halves) * np.array([[-1], [1]])
    else:
        kinds = f"{type(a).__name__} and {type(b).__name__}"
        raise InputError(f"compare needs two results of fit, or two of fit_episodes, not {kinds}")
    rows = [(WEIGHT, EVERYONE, EVERYONE), (INFLUENCE, EVERYONE, EVERYONE)][: len(before)]
    rows += product([INFLUENCE], groups, groups)
    measures, sources, targets = map(label_array, zip(*rows, strict=True))
    return FitComparison(
        measures=measures, sources=sources, targets=targets, before=before, after=after,
        change=after - before, low=low, high=high, level=level, _evidence=_both(a, b),
    )  # fmt: skip


def _measures(hearers: int, by: str | None, groups: Labels, compute: Compute, model: NetworkModel) -> Floats:
    weight = (1 - model.system.dynamics.delta) @ (1 - model.network.listening.diagonal()) / hearers
    overall = ranking_of(model, None, None, "auto", None, compute, rough=True, score="harmonic").air.mean()
    if by is None:
        return np.array([weight, overall])
    found = model.influence_by(by, harmonic=True, **compute.options)
    places = np.searchsorted(found.groups, groups)
    return np.r_[weight, overall, found.matrix[np.ix_(places, places)].ravel()]


def _both(a: Result, b: Result) -> Evidence:
    verdict = next(x for x in (NOT_TESTABLE, SUPPORTED, NOT_DETECTED) if x in (a.verdict, b.verdict))
    first, second = (cast(Evidence, x.evidence).statement for x in (a, b))
    return Evidence(verdict, Message("Before: ", first, "\nAfter: ", second))
