"""Figs. 8 to 12 on one sheet."""

from typing import Any

import numpy as np
import pandas as pd

from socialcausal.output.plots import draws
from socialcausal.paper.experiments import DELTA, LISTENER, MONTE_CARLO_RUNS, Section8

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
    results.rankings.plot.bar(
        ax=axes["rankings"], rot=0, ylabel="score", title="Fig. 9: rankings, each summing to 1"
    )
    results.reach.plot(
        ax=axes["reach"], logy=True, ylabel="mean effect", title=f"Fig. 10: influence on agent {LISTENER}"
    )

    errors = results.estimation["error"]
    errors.plot(ax=axes["estimation"], loglog=True, marker="o", label=f"mean of {MONTE_CARLO_RUNS} runs")
    guide = errors.iloc[-1] * np.sqrt(errors.index[-1] / errors.index.to_numpy())
    axes["estimation"].plot(errors.index, guide, ":", color="grey", label="slope of 1/√M")
    axes["estimation"].set(
        ylabel="Frobenius norm of the error in C", title=f"Fig. 11: GCL's error, δ = {DELTA}"
    )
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
