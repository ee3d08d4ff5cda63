"""Influence within and between groups of agents who share an attribute."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._base.wording import counted, number
from socialcausal._effects.group_sums import group_sums
from socialcausal.model.arguments import solve_method
from socialcausal.model.attributes import Grouping, given_graph
from socialcausal.model.groups import checked_belief, refuse_belief_for_harmonic
from socialcausal.model.results import PinnedResult

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel
    from socialcausal.model.influence import Influence


@result_class
class GroupInfluence(PinnedResult, RankedResult):
    """The mean effects from `Model.influence_by`. Its table has a row for each pair of groups.

    The strongest come first. `pairs` counts the pairs of different agents behind each mean.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    attribute : str
    groups, sizes : ndarray
        The attribute's values in order, and how many agents have each. Agents with none are left out.
    harmonic : bool
        Whether an effect is the target's move for each unit of the source's.
    belief : ndarray
        Otherwise, what each source was pinned to.
    matrix : ndarray
        Entry [i, j] is the mean effect of a member of `groups[i]` on another agent in `groups[j]`. It is NaN
        within a group of one.
    errors : ndarray or None
        Where sources were sampled, each entry's standard error. None where the means are exact.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.ring(4).with_attributes({"side": {0: "a", 1: "a", 2: "b", 3: "b"}})
    >>> sc.Model(net, 0.1, delta=0).influence_by("side").matrix.round(3)
    array([[0.426, 0.426],
           [0.426, 0.426]])
    """

    attribute: str
    groups: Labels
    sizes: Integers
    harmonic: bool
    matrix: Floats
    errors: Floats | None

    @property
    def exact(self) -> bool:
        """False where sources were sampled."""
        return self.errors is None

    def to_frame(self) -> "pd.DataFrame":
        index = pd.MultiIndex.from_product([label_index(self.groups, x) for x in ("source", "target")])
        errors = {} if self.errors is None else {"error": self.errors.ravel()}
        columns = {"effect": self.matrix.ravel(), **errors, "pairs": _pair_counts(self.sizes).ravel()}
        return pd.DataFrame(columns, index).iloc[np.argsort(-np.abs(self.matrix.ravel()), kind="stable")]

    def finding(self) -> str:
        link, unknown = self.model.link, len(self.model.network) - self.sizes.sum()
        meaning = (
            f"the fall in one agent's {link.noun} while another is pinned to {link.describe(self.belief)}"
        )
        if self.harmonic:
            meaning = "how far one agent moves for each unit that another is moved"
        how = "exact" if self.exact else "from a sample of sources, with standard errors"
        left_out = f" Those with no {self.attribute!r} are left out: {counted(unknown)}." if unknown else ""
        groups = f"{counted(len(self.groups), 'group')} of {self.attribute!r}"
        return f"{self._headline()}Each is a mean over pairs, in {groups} ({how}): {meaning}.{left_out}"

    def _headline(self) -> str:
        pairs, own = _pair_counts(self.sizes), np.eye(len(self.groups), dtype=bool)
        sizes = np.nan_to_num(np.abs(self.matrix))
        if not (pairs[own].any() and pairs[~own].any()):
            return ""
        if not sizes[~own].any():
            return "No group moves another.\n"
        within, between = (np.average(sizes[x], weights=pairs[x]) for x in (own, ~own))
        i, j = np.unravel_index(np.where(own, -1, sizes).argmax(), sizes.shape)
        first, second = self.groups[[i, j]].tolist()
        return (
            f"An agent moves one of its own group {within / between:,.1f} times as far as one of another.\n"
            f"Across groups, {first!r} moves {second!r} most: by {number(sizes[i, j])}, against "
            f"{number(sizes[j, i])} the other way.\n"
        )


def influence_by(
    self: "NetworkModel",
    attribute: str,
    belief: ArrayLike | None = None,
    *,
    harmonic: bool = False,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> GroupInfluence:
    """Find the mean effect of each group's members on each group's, without holding all pairs.

    These are the means of the blocks of the matrix of `influence`, without its diagonal.

    Parameters
    ----------
    attribute : str
        The column of `network.attributes` that forms the groups. It may have up to 1,000 values.
    belief : array_like, optional
        What a source is pinned to: a probability for each hypothesis. By default, uniform.
    harmonic : bool, default False
        Take as the effect how far the target moves for each unit that the source is moved. That needs no
        pin, and effects of opposite signs cannot cancel.
    method : {"auto", "exact", "iterative"}, default "auto"
        "iterative" samples sources, and gives standard errors. "auto" is exact where that should take under
        ten seconds.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    GroupInfluence
        Its `matrix` has a row for each group of sources and a column for each group of targets.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.ring(4).with_attributes({"side": {0: "a", 1: "a", 2: "b", 3: "b"}})
    >>> sc.Model(net, 0.1, delta=0.5).influence_by("side", harmonic=True).matrix.round(3)
    array([[0.185, 0.148],
           [0.148, 0.185]])
    """
    compute, held = Compute.checked(threads, progress), checked_belief(self.link, belief)
    if harmonic:
        refuse_belief_for_harmonic(self.link, belief)
    grouping, dose = Grouping.of(given_graph(self), attribute), None if harmonic else self.link.states(held)
    sums, errors = group_sums(self.system, grouping.codes, dose, solve_method(method), compute)
    pairs = _pair_counts(grouping.sizes)
    return GroupInfluence(
        model=self, attribute=attribute, groups=grouping.names, sizes=grouping.sizes, harmonic=bool(harmonic),
        belief=held, matrix=_means(sums, pairs), errors=None if errors is None else _means(errors, pairs),
    )  # fmt: skip


def by(self: "Influence", attribute: str) -> "pd.DataFrame":
    """Average the effects within and between groups, without those of an agent on itself.

    `Model.influence_by` gives the same for all pairs, without holding them.

    Parameters
    ----------
    attribute : str
        The column of `network.attributes` that forms the groups. Agents with no value are left out.

    Returns
    -------
    pandas.DataFrame
        A row for each group among the sources, and a column for each among the targets. NaN marks a cell
        with no pair.

    Examples
    --------
    >>> import socialcausal as sc
    >>> net = sc.Network.ring(4).with_attributes({"side": {0: "a", 1: "a", 2: "b", 3: "b"}})
    >>> sc.Model(net, 0.1, delta=0).influence([0]).by("side").round(3).to_dict("index")
    {'a': {'a': 0.475, 'b': 0.402}}
    """
    net = given_graph(self.model)
    _, names, codes = Grouping.of(net, attribute)
    sources, targets = net.positions(self.sources), net.positions(self.targets)
    own = np.full(len(net), -1)
    own[targets] = np.arange(len(targets))
    # The sources of a group are added up first. An own effect is never added, as it may swamp the rest.
    on_each, counts = np.zeros((2, len(names), len(targets)))
    for row, group, column in zip(self.matrix, codes[sources], own[sources], strict=True):
        for part in (slice(max(column, 0)), slice(column + 1, None)) if group >= 0 else ():
            on_each[group, part] += row[part]
            counts[group, part] += 1
    known = np.flatnonzero(codes[targets] >= 0)
    members = sparse.csr_array((np.ones(len(known)), (known, codes[targets][known])), on_each.shape[::-1])
    means = _means(on_each @ members, counts @ members)
    rows, columns = (np.setdiff1d(codes[x], -1) for x in (sources, targets))
    index, header = label_index(names[rows], "source"), label_index(names[columns], "target")
    return pd.DataFrame(means[np.ix_(rows, columns)], index, header)


def _pair_counts(sizes: Integers) -> Integers:
    return np.outer(sizes, sizes) - np.diag(sizes)


def _means(sums: Floats, pairs: Integers | Floats) -> Floats:
    return np.divide(sums, pairs, out=np.full(sums.shape, np.nan), where=pairs > 0)
