"""Plots of the bot model's results."""

import numpy as np
from matplotlib.axes import Axes

from socialcausal.bots import Comparison, Defence, ExpectedBelief, Exposure, SimulatedBelief
from socialcausal.output.grouping import colouring
from socialcausal.output.moves import Moves
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws
from socialcausal.output.plots.moves import spread

OverTime = Comparison | Defence | ExpectedBelief | SimulatedBelief
MAX_DRAWN_RUNS = 50  # more would merge into a band


@draws(ExpectedBelief, "beliefs")
def expected(result: ExpectedBelief, ax: Axes) -> None:
    mean = ax.plot(result.mean, color=draw.AGAINST, linewidth=2, zorder=3)[0]
    entries: draw.LegendEntries = [(mean, "mean")]
    if len(result.times) > 1:
        regular = result.regular
        entries += draw.agents_over(ax, result.times, result.beliefs[:, regular], result.agents[regular])
    _finish(result, ax, entries, "Expected belief under bots")


@draws(SimulatedBelief, "beliefs")
def simulated(result: SimulatedBelief, ax: Axes) -> None:
    runs = ax.plot(result.mean[:MAX_DRAWN_RUNS].T, color=draw.MAIN, linewidth=0.6, alpha=0.4)
    mean = ax.plot(result.mean.mean(axis=0), color=draw.AGAINST, linewidth=2)[0]
    entries: draw.LegendEntries = [(runs[0], "one run"), (mean, "mean of all runs")]
    _finish(result, ax, entries, "Simulated mean belief under bots")


@draws(Comparison, "beliefs")
def comparison(result: Comparison, ax: Axes) -> None:
    order = np.argsort(-result.mean[:, -1], kind="stable")
    entries: draw.LegendEntries = [
        (ax.plot(result.mean[i], color=f"C{i}")[0], result.methods[i]) for i in order
    ]
    _finish(result, ax, entries, f"Mean belief under each placement, with a budget of {result.budget:,}")


@draws(Defence, "beliefs")
def defence(result: Defence, ax: Axes) -> None:
    after, before = ax.plot(result.after, color=draw.MAIN)[0], ax.plot(result.before, color=draw.AGAINST)[0]
    title = f"The defence wins back {result.recovered:.0%} of the mean belief lost to bots"
    _finish(result, ax, [(after, "defended"), (before, "undefended")], title)


@draws(Exposure, "auto")
def auto(result: Exposure, ax: Axes, top: int | None = None, by: str | None = None) -> None:
    if top is None and len(result.agents) > draw.MAX_AGENT_BARS:
        losses(result, ax, by)
    else:
        exposure(result, ax, top or draw.TOP, by)


@draws(Exposure, "spread")
def losses(result: Exposure, ax: Axes, by: str | None = None) -> None:
    spread(ax, Moves.of_bots(result), colouring(result, by), f"What the bots cost by step {result.steps:,}")


@draws(Exposure, "exposure")
def exposure(result: Exposure, ax: Axes, top: int = draw.TOP, by: str | None = None) -> None:
    loss = result.top(top)["loss"]
    colours = draw.group_colours(ax, colouring(result, by), loss.index.to_numpy(), draw.AGAINST)
    draw.bars(ax, loss.index, loss.to_numpy(), colour=colours)
    shown = draw.among(len(loss), int(result.regular.sum()), "most exposed")
    draw.finish(ax, f"What the bots cost each agent{shown}", f"belief lost by step {result.steps:,}")


def _finish(result: OverTime, ax: Axes, entries: draw.LegendEntries, title: str) -> None:
    free = ax.plot(result.bot_free, color=draw.NEUTRAL, linestyle="--", linewidth=1)[0]
    draw.legend(ax, [(free, "without bots"), *entries])
    ax.margins(x=0)
    draw.finish(ax, title, "step", f"belief (the truth is {result.theta:g})")
