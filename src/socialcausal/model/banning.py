"""Choosing which of some suspects to ban."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import RankedResult, result_class
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal._base.wording import counted, number
from socialcausal._effects.ban_harm import share_undone
from socialcausal._effects.banning import TIE, BanSearch
from socialcausal._effects.rewiring import FAST_MIXING_DELTA
from socialcausal._effects.solver import Workload, choose_solver
from socialcausal._linalg.stationary import pagerank
from socialcausal.model.arguments import solve_method
from socialcausal.model.attributes import given_graph
from socialcausal.model.groups import Group, GroupLike, described
from socialcausal.model.results import ModelResult
from socialcausal.network.centrality import followers

if TYPE_CHECKING:
    from socialcausal.model.base import NetworkModel


@result_class
class Ban(ModelResult, RankedResult):
    """The bans from `Model.ban`. Its table has a row for each, with the harm left and the share undone.

    Attributes
    ----------
    model : Model or FriedkinJohnsen
    chosen : ndarray
        The labels of the suspects to ban, best first.
    log_harms : ndarray
        Entry i is the log of the harm after i bans.
    suspects, beliefs : ndarray
        The labels of all suspects, and a row for each with the belief that it is pinned to.
    shares, followers : ndarray
        Each suspect's part of the harm before any ban, and how many hear it. The parts sum to 1.
    upward : bool
        Whether the harm is the rises, as it is for suspects who pull opinions up.
    alternatives : dict
        The share undone by banning instead the first n suspects by "followers", and by "pagerank".
    agents : ndarray
        The labels of all who are no suspects.
    baseline, before, after : ndarray
        Their belief in the truth, or opinion: with nobody pinned, under the suspects, and after the bans.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), 0.1, delta=0.1)
    >>> round(model.ban([1, 2, 11], 3).undone, 3)
    1.0
    """

    chosen: Labels
    log_harms: Floats
    suspects: Labels
    beliefs: Floats
    shares: Floats
    followers: Integers
    upward: bool
    alternatives: dict[str, float]
    agents: Labels
    baseline: Floats
    before: Floats
    after: Floats

    @property
    def harm(self) -> float:
        """The harm before any ban."""
        return float(np.exp(self.log_harms[0]))

    @property
    def curve(self) -> Floats:
        """The share of the harm that is undone after each number of bans, from 0."""
        return share_undone(self.log_harms[0], self.log_harms)

    @property
    def undone(self) -> float:
        """The share of the harm that all the bans undo."""
        return float(self.curve[-1])

    def to_frame(self) -> "pd.DataFrame":
        rows, logs = label_index(self.suspects).get_indexer(label_index(self.chosen)), self.log_harms[1:]
        columns = {
            "pick": np.arange(1, len(rows) + 1), "gain": np.diff(self.curve), "undone": self.curve[1:],
            "harm": np.exp(logs), "log_harm": logs, "followers": self.followers[rows],
        }  # fmt: skip
        return self._attributed(pd.DataFrame(columns, label_index(self.chosen)))

    def suspect_frame(self) -> "pd.DataFrame":
        """Give each suspect's part of the harm, before any ban.

        Returns
        -------
        pandas.DataFrame
            A row for each suspect, the most harmful first. A pull against the rest is negative.

        Examples
        --------
        >>> import socialcausal as sc
        >>> bans = sc.Model(sc.Network.ring(4), 0.1, delta=0.1).ban([0, 1], 1)
        >>> bans.suspect_frame()["share"].round(3).tolist()
        [1.0, 0.0]
        """
        index = label_index(self.suspects)
        columns = {"share": self.shares, "harm": self.shares * self.harm, "followers": self.followers}
        frame = pd.DataFrame(columns | {"banned": index.isin(label_index(self.chosen))}, index)
        return self._attributed(frame.sort_values("share", ascending=False, kind="stable"))

    def finding(self) -> str:
        link, count = self.model.link, len(self.chosen)
        pinned = f"With {described(link, self.suspects, self.beliefs)}"
        if self.log_harms[0] == -np.inf:
            return (
                f"The suspects do no harm, so there is nobody to ban.\n{pinned}, no other agent is the worse."
            )
        total, mean = self.log_harms[0], self.log_harms[0] - np.log(len(self.agents))
        harm = (
            f"{pinned}, the {link.noun} of the {counted(len(self.agents), 'other')} "
            f"{'rises' if self.upward else 'falls'} by {number(np.exp(mean), mean)} on average. The harm is "
            f"the sum, {number(self.harm, total)}."
        )
        if not count:
            return f"No ban within the limit would lower the harm.\n{harm}"
        suspects = counted(len(self.suspects), "suspect")
        these = "this account" if count == 1 else f"these {count:,} accounts"
        return (
            f"Banning {these} undoes {self.undone:.1%} of the harm of {suspects}."
            f"\n{harm}\nBanning the most followed suspects would undo {self.alternatives['followers']:.1%}, "
            f"and those with the highest PageRank {self.alternatives['pagerank']:.1%}."
        )


def ban(
    self: "NetworkModel",
    suspects: GroupLike,
    n: int,
    belief: ArrayLike | None = None,
    *,
    method: str = "auto",
    threads: int | None = None,
    progress: bool | None = None,
) -> Ban:
    """Choose the suspects whose removal undoes most of the harm that they all do.

    The suspects are pinned. Their harm is the sum of the falls in the others' long-run belief in the truth,
    beside the whole network with nobody pinned. A banned suspect's followers scale up their other weights,
    as in `remove`, and the other suspects stay pinned.

    The search is greedy, on true marginal gains. Where solving every candidate would take long, estimates
    pick those to solve. The result is never behind the first `n` suspects by followers or by PageRank.

    Parameters
    ----------
    suspects : label, iterable of labels, mapping or pandas.DataFrame
        The agents who mislead. A mapping or a frame gives each its own belief.
    n : int
        The most to ban. There are fewer if the last would not help.
    belief : array_like, optional
        That of suspects without their own: a positive probability for each hypothesis. By default, uniform.
    method : {"auto", "exact", "iterative"}, default "auto"
        Whether to factorize each altered network, to iterate, or to do whichever is quicker.
    threads : int, optional
        How many threads to use. By default, one for each core.
    progress : bool, optional
        Whether to draw a progress bar. By default, on a terminal after a second.

    Returns
    -------
    Ban
        The bans in order, the share undone, and each suspect's part of the harm.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), 0.1, delta=0.1)
    >>> model.ban([1, 2, 11], 1, belief=[0.1, 0.9]).chosen
    array([1])
    """
    compute, net, method = Compute.checked(threads, progress), self.network, solve_method(method)
    group, n = Group.checked(net, self.link, suspects, belief, "suspects"), checks.integer(n, "n", 1)
    members, graph = group.members, given_graph(self)
    work = Workload(1, expected_core=len(net) * (self.system.dynamics.min_delta >= FAST_MIXING_DELTA))
    baseline = choose_solver(self.system, method, work, compute, lambda x: x.equilibrium(compute).baseline)
    search = BanSearch(*self._course(None), baseline, members, group.doses, method, compute)
    picks, logs, end = search.run(np.arange(len(members)), n)

    audiences, alternatives = followers(graph.listening)[members], {}
    for name, values in {
        "followers": audiences,
        "pagerank": pagerank(graph.listening, compute)[members],
    }.items():
        first = np.argsort(-values, kind="stable")[:n]
        left = search.without(search.start, first).log_harm
        alternatives[name] = float(share_undone(logs[0], left))
        if left < logs[-1] - TIE:  # bans that pay only together, which a greedy search cannot see
            picks, logs, end = search.run(first, n)

    others = search.harm.counted
    return Ban(
        model=self, chosen=net.agents[members[picks]], log_harms=logs, suspects=net.agents[members],
        beliefs=group.beliefs, shares=search.shares(), followers=audiences, upward=search.harm.sign < 0,
        alternatives=alternatives, agents=net.agents[others], baseline=baseline.outcomes[others],
        before=baseline.at(search.start.observed).outcomes[others], after=baseline.at(end).outcomes[others],
    )  # fmt: skip
