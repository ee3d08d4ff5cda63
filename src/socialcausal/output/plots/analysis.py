"""Plots of influence between groups, and of bans."""

import numpy as np
from matplotlib.axes import Axes

from socialcausal._base.wording import counted, number
from socialcausal.model.banning import Ban
from socialcausal.model.group_effects import GroupInfluence
from socialcausal.output.grouping import colouring
from socialcausal.output.moves import Moves
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws
from socialcausal.output.plots.moves import spread

MAX_NUMBERED_GROUPS = 6  # with more, the numbers would not fit their cells


@draws(GroupInfluence, "heatmap")
def group_influence(result: GroupInfluence, ax: Axes, top: int = draw.MAX_AGENT_BARS) -> None:
    """The `top` largest groups."""
    shown = np.sort(draw.largest(result.sizes, top))
    values = np.ma.masked_invalid(result.matrix[np.ix_(shown, shown)])
    label = "move for each unit of the source's" if result.harmonic else f"fall in {result.model.link.noun}"
    most = draw.heat(ax, values, f"mean {label}")
    for (row, column), value in np.ma.ndenumerate(values) if len(shown) <= MAX_NUMBERED_GROUPS else ():
        ink = "white" if abs(value) > 0.6 * most else draw.INK
        ax.text(column, row, number(value), ha="center", va="center", color=ink)
    draw.label_ticks(ax.yaxis, result.groups[shown])
    draw.label_ticks(ax.xaxis, result.groups[shown], upright=True)
    some = f"\nthe {len(shown)} largest of {len(result.groups):,}" * (len(shown) < len(result.groups))
    title = f"How far the groups of {draw.names([result.attribute])[0]!r} move each other{some}"
    draw.finish(ax, title, "target's group", "source's group")


@draws(Ban, "bans")
def bans(result: Ban, ax: Axes, by: str | None = None) -> None:
    """A row for each ban, with the share undone once it and those above it are made."""
    colours = draw.group_colours(ax, colouring(result, by), result.chosen)
    draw.bars(ax, result.chosen, 100 * result.curve[1:], colour=colours)
    followed = 100 * result.alternatives["followers"]
    ax.axvline(followed, color=draw.INK, linestyle="--", linewidth=1)
    title = f"Banning {counted(len(result.chosen), 'account')} undoes {result.undone:.1%} of the harm"
    rival = f"the most followed suspects would undo {followed:.1f}% (dashed)"
    draw.finish(ax, f"{title}\n{rival}", "% of the harm undone so far")


@draws(Ban, "spread")
def ban_spread(result: Ban, ax: Axes, by: str | None = None) -> None:
    spread(ax, Moves.of_bans(result), colouring(result, by), "What the bans change")
