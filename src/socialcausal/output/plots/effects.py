"""Plots of effects between pairs of agents."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from socialcausal._base import checks
from socialcausal._base.threads import spans
from socialcausal._base.types import Floats, Integers
from socialcausal.model.influence import Influence, StrongestEffects
from socialcausal.output.display import pair_names
from socialcausal.output.plots import drawing as draw

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal import InfluenceIntervals

EFFECT = "fall in the target's belief in the truth"
MOST_CELLS_A_SIDE = 1000
ROWS_AT_ONCE = 64


def heat_map(result: Influence, ax: Axes, top: int = draw.MOST_BARS) -> None:
    """At most `top` sources and targets: those with the strongest effects. An agent's own cell is grey."""
    top = checks.integer(top, "top", 1, MOST_CELLS_A_SIDE)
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
        image = ax.imshow(powers, colormaps["Blues"].with_extremes(bad="0.85"), aspect="auto")
        draw.powers_of_ten(
            ax.figure.colorbar(image, ax=ax, label=f"size of the {EFFECT}", extend="min").ax.yaxis
        )
    else:
        most, signed = np.abs(values.filled(0)).max() or 1, (values.filled(0) < 0).any()
        colours = colormaps["RdBu" if signed else "Blues"].with_extremes(bad="0.85")
        image = ax.imshow(values, colours, vmin=-most if signed else 0, vmax=most, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label=EFFECT)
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
    totals = np.empty(len(rows))
    for start, stop in spans(len(rows), ROWS_AT_ONCE):
        block = np.where(rows[start:stop, None] == columns, -np.inf, logs[start:stop])
        peaks = np.nan_to_num(block.max(axis=1, keepdims=True))
        with np.errstate(divide="ignore"):
            totals[start:stop] = peaks[:, 0] + np.log(np.exp(block - peaks).sum(axis=1))
    return draw.largest(totals, top)


def strongest_pairs(result: Influence | StrongestEffects, ax: Axes, top: int = draw.TOP) -> None:
    top = checks.integer(top, "top", 1)
    pairs = result.top(top) if isinstance(result, Influence) else result.to_frame().head(top)
    draw.sizes(ax, _names(pairs), pairs["effect"].to_numpy(), pairs["log_effect"].to_numpy())
    draw.finish(ax, "The strongest effects", EFFECT)


def with_intervals(result: "InfluenceIntervals", ax: Axes, top: int = draw.TOP) -> None:
    pairs = result.influence.top(checks.integer(top, "top", 1))
    cells = tuple(pairs.index.codes)
    draw.bars(ax, _names(pairs), pairs["effect"].to_numpy(), (result.low[cells], result.high[cells]))
    draw.finish(ax, f"The strongest effects, with {result.level:.0%} intervals", EFFECT)
    draw.add_verdict(ax, result.supported)


def fitted_heat_map(result: "InfluenceIntervals", ax: Axes, top: int = draw.MOST_BARS) -> None:
    heat_map(result.influence, ax, top)
    draw.add_verdict(ax, result.supported)


def _names(pairs: "pd.DataFrame") -> list[str]:
    return pair_names(pairs.index, draw.LONGEST_LABEL - 4)
