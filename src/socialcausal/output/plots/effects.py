"""Plots of effects between pairs of agents."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from socialcausal._base import checks
from socialcausal._base.threads import slices
from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.logspace import log_sum
from socialcausal.model.influence import Influence, StrongestEffects
from socialcausal.output.display import pair_names
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws

MAX_CELLS_PER_SIDE = 1000  # about the pixels of a figure
HEAT_ROWS_AT_ONCE = 64  # a block stays in cache, and the matrix is never copied


@draws(Influence, "heatmap")
def heat_map(result: Influence, ax: Axes, top: int = draw.MAX_AGENT_BARS) -> None:
    """At most `top` sources and targets: those with the strongest effects. An agent's own cell is grey."""
    top = checks.integer(top, "top", 1, MAX_CELLS_PER_SIDE)
    if min(result.matrix.shape) == 1 < result.matrix.size:  # one row or column reads better as bars
        strongest_pairs(result, ax, top)
        return
    net = result.model.network
    sources, targets = net.positions(result.sources), net.positions(result.targets)
    rows = _strongest(result.log_matrix, sources, targets, top)
    same = np.array_equal(sources, targets)
    columns = rows if same else _strongest(result.log_matrix[rows].T, targets, sources[rows], top)
    cells, own = np.ix_(rows, columns), sources[rows, None] == targets[columns]
    values, logs = np.ma.array(result.matrix[cells], mask=own), result.log_matrix[cells]

    finite = logs[np.isfinite(logs) & ~own]
    if finite.size and (finite.max() - np.median(finite) > np.log(100) or finite.max() < draw.TOO_SMALL):
        floor = np.quantile(finite, 0.1)
        powers = np.ma.array(np.maximum(logs, floor) / np.log(10), mask=own)
        image = ax.imshow(powers, colormaps["Blues"].with_extremes(bad=draw.MASKED), aspect="auto")
        scale = ax.figure.colorbar(image, ax=ax, label=f"size of the {fall(result)}", extend="min")
        draw.powers_of_ten(scale.ax.yaxis)
    else:
        draw.heat(ax, values, fall(result))
    draw.label_ticks(ax.yaxis, result.sources[rows])
    draw.label_ticks(ax.xaxis, result.targets[columns], upright=True)
    title = "Who moves whom" + draw.among(len(rows), len(sources), "strongest")
    if not same:
        title += draw.among(len(columns), len(targets), "most moved")
    draw.finish(ax, title, "target", "source")


def _strongest(logs: Floats, rows: Integers, columns: Integers, top: int) -> Integers:
    """The `top` rows by their total off the diagonal, or all rows in their own order."""
    if len(rows) <= top:
        return np.arange(len(rows))
    parts = slices(len(rows), HEAT_ROWS_AT_ONCE)
    totals = [log_sum(np.where(rows[part, None] == columns, -np.inf, logs[part])) for part in parts]
    return draw.largest(np.concatenate(totals), top)


@draws(Influence, "pairs")
@draws(StrongestEffects, "pairs")
def strongest_pairs(result: Influence | StrongestEffects, ax: Axes, top: int = draw.TOP) -> None:
    pairs = result.top(top)
    draw.sizes(ax, pair_names(pairs.index), pairs["effect"].to_numpy(), pairs["log_effect"].to_numpy())
    draw.finish(ax, "The strongest effects", fall(result))


def fall(result: Influence | StrongestEffects) -> str:
    return f"fall in the target's {result.model.link.noun}"
