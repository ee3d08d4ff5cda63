"""Rerun section 8 of Kayaalp and Sayed's paper, and draw its Figs. 8 to 12 in
socialcausal-paper.png, or where --plot says. The agents are those of its Table 1.
The paper gives its graph only as a picture, so this uses one of our own."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from socialcausal.cli import options
from socialcausal.cli.job import Job
from socialcausal.output.report import Bars, Lines, Report, Section, Table

if TYPE_CHECKING:
    from socialcausal.paper.experiments import Section8

EXAMPLES = """
socialcausal paper
socialcausal paper --seed 1 --plot figures.pdf --report numbers.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the question")
    group.add_argument(
        "--seed", type=options.whole, default=0, metavar="N", help="seeds the simulations (default: 0)"
    )
    options.add_output(parser, top=11)
    parser.set_defaults(plot=options.unused("socialcausal-paper.png"))


def run(job: Job) -> Report:
    from socialcausal.paper import experiments, figures

    results = experiments.rerun(job.args.seed, **job.running)
    job.assume("the agents of the paper's Table 1, on a graph of our own, so numbers differ from the paper's")
    return Report(
        "The paper's section 8, rerun",
        _findings(results),
        results.rankings.sort_values("CausalRank", ascending=False),
        result=partial(figures.draw, results),
        table_title="The three rankings",
        support="All data here are simulated.",
        sections=partial(_sections, results),
    )


def _findings(results: "Section8") -> str:
    import numpy as np

    from socialcausal.paper.experiments import LISTENER, PAPERS_PAIR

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
        f"1 hop away at δ = 0, and {far.iloc[-1]:.2g} at δ = {far.index[-1]:g}.\n"
        f"Fig. 11: GCL's error falls like M^{slope:.2f}.\n"
        f"Fig. 12: correlating the observations of {tied.name} moves their beliefs' correlation from "
        f"{tied.iloc[0]:.2f} to {tied.iloc[-1]:.2f}, while their simulated effects on each other stay within "
        f"{drift:.2g} of the closed form. The paper's own pair cannot show this, since Table 1 makes "
        f"agent {PAPERS_PAIR[0]}'s observations uninformative."
    )


def _sections(results: "Section8") -> list[Section]:
    rows = "Each row acts on the columns."
    return [
        Table("Fig. 8, left: causal influence under NBSL", results.influence, rows),
        Table("Fig. 8, right: the combination matrix", results.combination, rows),
        Bars("Fig. 9: rankings", results.rankings),
        Lines("Fig. 10: influence by distance", results.reach, "mean effect"),
        Table(
            "Fig. 11: GCL's error", results.estimation, "The Frobenius norm of the error in the influence."
        ),
        Lines("Fig. 12, left: correlation of the beliefs", results.correlation, "correlation"),
        Lines("Fig. 12, right: causal effect", results.causation, "effect"),
    ]
