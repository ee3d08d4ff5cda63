"""Figs. 8 to 12 on one sheet, and as a report."""

from typing import Any

import numpy as np
import pandas as pd

from socialcausal.output.plots import draws
from socialcausal.output.report import Bars, Lines, Listing, Report, Section, ViewContext, view
from socialcausal.paper.experiments import ASL_DELTA, LISTENER, MONTE_CARLO_RUNS, PAPERS_PAIR, Section8

SHEET = [
    ["influence", "combination", "rankings", "rankings"],
    ["reach", "estimation", "correlation", "causation"],
]


@draws(Section8, "figures")
def draw(results: Section8, ax: Any) -> None:
    """Takes over the whole figure that `ax` is in."""
    figure = ax.figure
    figure.clear()
    figure.set_size_inches(18, 9)
    figure.suptitle("Section 8 of Kayaalp and Sayed, rerun: the agents of its Table 1, on a graph of our own")
    axes = figure.subplot_mosaic(SHEET)

    _heat_map(axes["influence"], results.influence, "Fig. 8, left: causal influence, NBSL")
    _heat_map(axes["combination"], results.combination, "Fig. 8, right: combination matrix")
    title = "Fig. 9: rankings, each summing to 1"
    results.rankings.plot.bar(ax=axes["rankings"], rot=0, ylabel="score", title=title)
    title = f"Fig. 10: influence on agent {LISTENER}"
    results.reach.plot(ax=axes["reach"], logy=True, ylabel="mean effect", title=title)

    errors = results.estimation["error"]
    errors.plot(ax=axes["estimation"], loglog=True, marker="o", label=f"mean of {MONTE_CARLO_RUNS} runs")
    guide = errors.iloc[-1] * np.sqrt(errors.index[-1] / errors.index.to_numpy())
    axes["estimation"].plot(errors.index, guide, ":", color="grey", label="slope of 1/√M")
    title = f"Fig. 11: GCL's error, δ = {ASL_DELTA}"
    axes["estimation"].set(ylabel="Frobenius norm of the error in C", title=title)
    axes["estimation"].legend()

    title = "Fig. 12, left: correlation of the beliefs"
    results.correlation.plot(ax=axes["correlation"], marker="o", ylabel="correlation", title=title)
    title = "Fig. 12, right: causal effect"
    results.causation.plot(
        ax=axes["causation"], style=["C0o", "C0-", "C1o", "C1-"], ylabel="effect", title=title
    )
    axes["causation"].set_ylim(0, 1.5 * results.causation.max(axis=None))
    for name in ("correlation", "causation"):
        axes[name].set_xticks(results.causation.index)


def _heat_map(ax: Any, table: pd.DataFrame, title: str) -> None:
    ax.figure.colorbar(ax.imshow(table, cmap="Blues", vmin=0, vmax=0.5), ax=ax, shrink=0.7)
    ax.set_xticks(range(len(table)), table.columns)
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel="on agent k", ylabel="from agent m", title=title)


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
