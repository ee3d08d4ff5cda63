"""The view of the rerun: its findings in words, and the numbers behind each figure."""

import numpy as np

from socialcausal.output.report import Bars, Lines, Listing, Report, Section, ViewContext, view
from socialcausal.paper.experiments import LISTENER, PAPERS_PAIR, Section8


@view.register
def section_8(results: Section8, context: ViewContext) -> Report:
    return Report(
        "The paper's section 8, rerun",
        _finding(results),
        results.rankings.sort_values("CausalRank", ascending=False),
        sections=lambda: _sections(results),
        table_title="The three rankings",
        support="All data here are simulated.",
    )


def _finding(results: Section8) -> str:
    gap = (results.influence - results.simulated_influence).abs().max(axis=None)
    leaders = ", ".join(f"{agent} by {name}" for name, agent in results.rankings.idxmax().items())
    far = results.reach.iloc[:, 2] / results.reach.iloc[:, 0]
    slope = np.polyfit(np.log(results.estimation.index), np.log(results.estimation["error"]), 1)[0]
    tied, effects = results.correlation.iloc[:, 0], results.causation.to_numpy()
    drift = np.abs(effects[:, ::2] - effects[:, 1::2]).max()
    return (
        f"Fig. 8: pinning each agent in simulation gives the closed-form influence to within {gap:.2g}.\n"
        f"Fig. 9: the leading agent is {leaders}.\n"
        f"Fig. 10: on agent {LISTENER}, those 3 hops away have {far.iloc[0]:.2g} of the influence of those "
        f"1 hop away at delta = 0, and {far.iloc[-1]:.2g} at delta = {far.index[-1]:g}.\n"
        f"Fig. 11: GCL's error falls like M^{slope:.2f}.\n"
        f"Fig. 12: correlating the observations of {tied.name} moves their beliefs' correlation from "
        f"{tied.iloc[0]:.2f} to {tied.iloc[-1]:.2f}, while their simulated effects on each other stay within "
        f"{drift:.2g} of the closed form. The paper's own pair cannot show this, since Table 1 makes "
        f"agent {PAPERS_PAIR[0]}'s observations uninformative."
    )


def _sections(results: Section8) -> list[Section]:
    rows, norm = "Each row acts on the columns.", "The Frobenius norm of the error in the influence."
    return [
        Listing("Fig. 8, left: causal influence under NBSL", results.influence, rows),
        Listing("Fig. 8, right: the combination matrix", results.combination, rows),
        Bars("Fig. 9: rankings", results.rankings),
        Lines("Fig. 10: influence by distance", results.reach, "mean effect"),
        Listing("Fig. 11: GCL's error", results.estimation, norm),
        Lines("Fig. 12, left: correlation of the beliefs", results.correlation, "correlation"),
        Lines("Fig. 12, right: causal effect", results.causation, "effect"),
    ]
