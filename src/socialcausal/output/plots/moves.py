"""The plot of how a change is spread over the agents."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from socialcausal.output.grouping import Colouring
from socialcausal.output.moves import Moves
from socialcausal.output.plots import drawing as draw


def spread(ax: Axes, moves: Moves, groups: Colouring | None, title: str) -> None:
    """Counts of agents by the size of their move: falls to the left, and rises to the right."""
    whole = moves.counts()
    rows, ends = np.arange(len(whole)), np.zeros((2, len(whole)))
    layers = [(whole, [draw.AGAINST, draw.MAIN])]
    if groups is not None:
        codes = groups.of(moves.agents)
        layers = [(moves.counts(codes == code), [colour] * 2) for code, colour in enumerate(groups.colours)]
        draw.group_legend(ax, groups, codes)
    for counts, colours in layers:
        for end, widths, colour in zip(ends, (-counts["fall"], counts["rise"]), colours, strict=True):
            ax.barh(rows, widths, left=end.copy(), color=colour)
            end += widths.to_numpy()
    for end, side in zip(ends, ("right", "left"), strict=True):
        for row in np.flatnonzero(end).tolist():
            ax.text(end[row], row, f" {abs(end[row]):,.0f} ", ha=side, va="center", fontsize=9)
    room = 0.13 * max(1, np.ptp(ends))
    ax.set_xlim(ends.min() - room * ends[0].any(), ends.max() + room * (ends[1].any() or not ends.any()))
    ax.axvline(0, color=draw.INK, linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{abs(count):,.0f}"))
    draw.label_rows(ax, whole.index)
    ways = {(True, False): "falls", (False, True): "rises"}.get(
        tuple(whole.any()), "falls (left) or rises (right)"
    )
    draw.finish(ax, f"{title}\n{moves.sides_text()}", f"agents whose {moves.noun} {ways}", "size of the move")
