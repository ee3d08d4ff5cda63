"""Plots of the answers to what-if questions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from socialcausal._base.labels import label_index
from socialcausal.errors import InputError, option
from socialcausal.model.results import ModelResult
from socialcausal.output.grouping import Colouring, colouring
from socialcausal.output.moves import Moves
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws
from socialcausal.output.plots.moves import spread
from socialcausal.whatif import Choice, DoseResponse, Intervention, Movers, Removal, Susceptibility


@draws(Removal, "auto")
@draws(Intervention, "auto")
def auto(result: Intervention | Removal, ax: Axes, top: int | None = None, by: str | None = None) -> None:
    """The curve where there is a horizon. Otherwise the `top` agents, or the spread if they are many."""
    if isinstance(result, Intervention) and result.horizon is not None:
        curve(result, ax)
    elif top is None and len(result.agents) > draw.MAX_AGENT_BARS and Moves.of(result).change.any():
        distribution(result, ax, by)
    else:
        most_moved(result, ax, top or draw.TOP, by)


@draws(Removal, "spread")
@draws(Intervention, "spread")
def distribution(result: Intervention | Removal, ax: Axes, by: str | None = None) -> None:
    title = (
        "What the removal changes"
        if isinstance(result, Removal)
        else "How far the pinned group moves the rest"
    )
    spread(ax, Moves.of(result), colouring(result, by), title)


@draws(Removal, "agents")
@draws(Intervention, "agents")
def most_moved(result: Intervention | Removal, ax: Axes, top: int = draw.TOP, by: str | None = None) -> None:
    """A gain is drawn to the right."""
    table = result.to_frame().iloc[:, :2]
    table = table[~table.index.isin(label_index(result.agents[result.pinned]))] * [-1, 1]
    title = "What the removal changes" if isinstance(result, Removal) else "Whom the pinned group moves"
    _leading(
        table, ax, top, colouring(result, by), title, "most moved", f"change in {result.model.link.noun}"
    )


@draws(Intervention, "curve")
def curve(result: Intervention, ax: Axes) -> None:
    if result.curve is None or result.horizon is None or result.paths is None or result.watched is None:
        raise InputError("a long-run effect has no curve; give ", option("horizon"))
    steps = np.arange(len(result.curve))
    mean = ax.plot(steps, result.curve, color=draw.INK, linewidth=2.5, zorder=3)[0]
    entries: draw.LegendEntries = [(mean, "mean of the others")]
    entries += draw.agents_over(ax, steps, result.paths, result.watched) if len(result.watched) else []
    if result.horizon < steps[-1]:
        entries.append((ax.axvline(result.horizon, color=draw.INK, linestyle=":"), "the pin is lifted"))
    draw.legend(ax, entries)
    ax.margins(x=0)
    draw.finish(ax, "The effect over time", "step", _fall(result))


@draws(DoseResponse, "doses")
def dose_response(result: DoseResponse, ax: Axes) -> None:
    """The mean over the targets, with a line for each of a few, or bands for many."""
    order = np.argsort(result.doses)
    doses, count = result.doses[order], len(result.targets)
    ax.axhline(0, color="0.85", linewidth=1)
    mean = ax.plot(doses, result.mean[order], ".-", color=draw.INK, linewidth=2.5, zorder=3)[0]
    lines = draw.agents_over(ax, doses, result.matrix[order], result.targets) if count > 1 else []
    draw.legend(ax, [(mean, "mean" if lines else result.targets[0]), *lines])
    label = f"the {result.model.link.noun} that {draw.names([result.agent])[0]} is pinned to"
    draw.finish(ax, "Dose and response", label, _fall(result))


@draws(Movers, "agents")
def movers(result: Movers, ax: Axes, top: int = draw.TOP, by: str | None = None) -> None:
    title = f"Who moves {draw.names([result.agent])[0]}"
    label = f"fall in its {result.model.link.noun}"
    _leading(result.to_frame(), ax, top, colouring(result, by), title, "strongest", label)


@draws(Susceptibility, "agents")
def susceptibility(result: Susceptibility, ax: Axes, top: int = draw.TOP, by: str | None = None) -> None:
    label = "mean size of another agent's effect on it"
    _leading(result.to_frame(), ax, top, colouring(result, by), "Who is easiest to move", "easiest", label)


def _leading(
    table: pd.DataFrame, ax: Axes, top: int, groups: Colouring | None, title: str, which: str, label: str
) -> None:
    """The first rows of a table that begins with a size and its log, and beside them all the sizes."""
    rows, logs = table.head(top), table.iloc[:, 1].to_numpy()
    if len(table) > len(rows) and (moved := logs[np.isfinite(logs)]).size > 1:
        side = draw.side_panel(ax, 0.9)
        side.semilogx(np.arange(1, len(moved) + 1), moved / np.log(10), color=draw.MAIN)
        draw.powers_of_ten(side.yaxis)
        draw.finish(side, f"all {len(moved):,}\nabove 0", "place", "size")
    colours = draw.group_colours(ax, groups, rows.index.to_numpy())
    draw.sizes(ax, rows.index, rows.iloc[:, 0].to_numpy(), rows.iloc[:, 1].to_numpy(), colours)
    draw.finish(ax, title + draw.among(len(rows), len(table), which), label)


@draws(Choice, "picks")
def choice(result: Choice, ax: Axes, by: str | None = None) -> None:
    """A row for each pick, with the total once it and those above it are pinned."""
    colours = draw.group_colours(ax, colouring(result, by), result.chosen)
    if len(result.against):
        draw.bars(ax, result.chosen, 100 * result.undone[1:], colour=colours)
        draw.finish(ax, "The defenders, in the order of picking", "% of the harm undone so far")
    else:
        draw.sizes(ax, result.chosen, result.totals[1:], result.log_totals[1:], colours)
        draw.finish(ax, "The chosen agents, in the order of picking", "total effect on the others so far")


def _fall(result: ModelResult) -> str:
    return f"fall in {result.model.link.noun}"
