"""The charts that several results share. Each stays legible however many agents there are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.axes_grid1 import make_axes_locatable

from socialcausal._base.types import Floats, Integers, Label, Labels
from socialcausal.output.display import shortened
from socialcausal.output.grouping import NO_GROUP, UNGROUPED, Colouring
from socialcausal.output.moves import MAX_AGENT_BARS as MAX_AGENT_BARS

LegendEntries = list[tuple[Artist, Label]]

MAIN, AGAINST, NEUTRAL, INK, MASKED = UNGROUPED, "#c8551b", NO_GROUP, "#1c2128", "0.85"
# Labels come from users' files: a $ or a backslash in one is not TeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
BELOW: dict[str, Any] = {"bbox_to_anchor": (0, -0.12), "ncols": 2, "alignment": "left"}
# Each limit trades completeness for a figure that stays legible, and quick to draw.
TOP, MAX_LABEL_LENGTH, MAX_TICKS = 20, 24, 60
MAX_AGENT_LINES = 12  # past this, bands
MAX_DRAWN_STEPS, MAX_DRAWN_VALUES = 2000, 10_000_000
# Past this ratio of largest to smallest, a linear scale would hide the smaller values.
WIDE_RANGE = np.log(1e3)
TOO_SMALL = np.log(1e-100)


def names(labels: Iterable[Label], most: int = MAX_LABEL_LENGTH) -> list[str]:
    return [shortened(label, most) for label in labels]


def finish(ax: Axes, title: str, x_label: str = "", y_label: str = "") -> None:
    ax.set_title(title, loc="left", **PLAIN)
    ax.set_xlabel(x_label, **PLAIN)
    ax.set_ylabel(y_label, **PLAIN)
    ax.spines[["top", "right"]].set_visible(False)


def among(shown: int, total: int, which: str) -> str:
    """What to add to a title where only some agents are drawn."""
    return f"\nthe {shown:,} {which} of {total:,} agents" if shown < total else ""


def legend(ax: Axes, entries: LegendEntries, title: str = "") -> None:
    """A legend beside the axes or, where a side panel is there, below them."""
    artists, labels = zip(*entries, strict=True)
    blanks = ["-"] * len(labels)  # Matplotlib would drop a label that starts with an underscore
    place = {"bbox_to_anchor": (1, 1)} if ax.get_axes_locator() is None else BELOW
    box = ax.legend(
        artists, blanks, loc="upper left", frameon=False, title=shortened(title, MAX_LABEL_LENGTH), **place
    )
    box.get_title().set(**PLAIN)
    for text, name in zip(box.get_texts(), names(labels), strict=True):
        text.set(text=name, **PLAIN)


def group_legend(ax: Axes, groups: Colouring, codes: Integers) -> None:
    """For the groups among `codes`."""
    entries: LegendEntries = [(Patch(color=groups.colours[x]), groups.names[x]) for x in np.unique(codes)]
    legend(ax, entries, groups.attribute)


def group_colours(ax: Axes, groups: Colouring | None, agents: Labels, default: str | None = None) -> Any:
    """A colour for each agent, with their legend on `ax`. Without groups, the `default`."""
    if groups is None or not len(agents):
        return default
    group_legend(ax, groups, codes := groups.of(agents))
    return np.take(groups.colours, codes)


def side_panel(ax: Axes, gap: float) -> Axes:
    """Narrower axes on the right, inside the space that `ax` had. `gap` is in inches."""
    return make_axes_locatable(ax).append_axes("right", "50%", pad=gap)


def powers_of_ten(axis: Axis) -> None:
    """Label an axis whose coordinates are log₁₀ of the values."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(_power_text))


def _power_text(power: float, _: object) -> str:
    whole = abs(power - round(power)) < 1e-9 or abs(power) > 4
    return f"$10^{{{round(power, 9) + 0.0:.10g}}}$" if whole else f"{10**power:.3g}"


def bars(ax: Axes, labels: Iterable, values: Floats, ends: Floats | None = None, colour: Any = None) -> None:
    """A horizontal bar for each label, from the top down. `ends` has a row of lows and one of highs."""
    rows = np.arange(len(values))
    ax.barh(rows, values, color=np.where(values < 0, AGAINST, MAIN) if colour is None else colour)
    if ends is not None:
        ax.hlines(rows, ends[0], ends[1], color=INK, linewidth=1.2)
    ax.locator_params(axis="x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-4, 6))
    label_rows(ax, labels)


def errors(ax: Axes, by_predictor: dict[str, float], held_out: str) -> None:
    bars(ax, by_predictor, np.array(list(by_predictor.values())))
    finish(ax, f"How well each predicts {held_out}", "mean squared error (lower is better)")


def heat(ax: Axes, values: np.ma.MaskedArray, label: str) -> float:
    """Cells on a linear scale, with masked ones in grey. Returns the largest size."""
    most, signed = float(np.abs(values.filled(0)).max() or 1), (values.filled(0) < 0).any()
    colours = colormaps["RdBu" if signed else "Blues"].with_extremes(bad=MASKED)
    image = ax.imshow(values, colours, vmin=-most if signed else 0, vmax=most, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=label)
    return most


def sizes(ax: Axes, labels: Iterable[Label], values: Floats, logs: Floats, colour: Any = None) -> None:
    """`bars`, or where bars would vanish, dots on a logarithmic axis. `logs` is log |values|."""
    finite = logs[np.isfinite(logs)]
    if not finite.size or (np.ptp(finite) <= WIDE_RANGE and finite.max() > TOO_SMALL):
        bars(ax, labels, values, colour=colour)
        return
    colours = np.where(np.signbit(values), AGAINST, MAIN) if colour is None else colour
    ax.scatter(logs / np.log(10), np.arange(len(logs)), color=colours, zorder=3)
    ax.grid(axis="y", color="0.92")
    powers_of_ten(ax.xaxis)
    label_rows(ax, labels)


def label_rows(ax: Axes, labels: Iterable[Label]) -> None:
    label_ticks(ax.yaxis, shown := list(labels), most=2 * MAX_LABEL_LENGTH)
    ax.set_ylim(max(len(shown), 1) - 0.4, -0.6)


def label_ticks(axis: Axis, labels: Any, upright: bool = False, most: int = MAX_LABEL_LENGTH) -> None:
    """Name the positions 0, 1, ... along `axis`, skipping some where all would not fit."""
    places = range(0, len(labels), len(labels) // MAX_TICKS + 1)
    shown = names((labels[place] for place in places), most)
    turn = 90 if upright and sum(map(len, shown)) > MAX_TICKS else 0
    axis.set_ticks(places, shown, fontsize=min(10, 250 / max(1, len(shown))), rotation=turn, **PLAIN)
    axis.set_tick_params(length=0)


def per_agent(
    ax: Axes, agents: Labels, values: Floats, title: str, label: str, groups: Colouring | None = None
) -> None:
    """A bar for each of a few agents, or a histogram of many."""
    if len(agents) <= MAX_AGENT_BARS:
        bars(ax, agents, values, colour=group_colours(ax, groups, agents))
        finish(ax, title, label)
    else:
        pad = 0.01 * (np.abs(values).max() or 1) * np.isclose(values.min(), values.max(), 1e-9, 0)
        parts, colours = [values], [MAIN]
        if groups is not None:
            group_legend(ax, groups, codes := groups.of(agents))
            parts, colours = [values[codes == code] for code in range(len(groups.names))], groups.colours
        ax.hist(parts, 51, range=(values.min() - pad, values.max() + pad), color=colours, stacked=True)
        finish(ax, title, label, f"agents, of {len(agents):,}")


def evenly(count: int, values_each: int) -> Integers:
    """As many of `count` steps as are worth drawing, from the first to the last."""
    most = min(count, MAX_DRAWN_STEPS, max(50, MAX_DRAWN_VALUES // values_each))
    return np.linspace(0, count - 1, most).round().astype(np.intp)


def agents_over(ax: Axes, along: Floats | Integers, values: Floats, agents: Labels) -> LegendEntries:
    """Columns of `values` as a line each or, for many agents, as bands. Returns the legend's entries."""
    rows = evenly(*values.shape)
    along, values = along[rows], values[rows]
    if len(agents) <= MAX_AGENT_LINES:
        ax.set_prop_cycle(color=[*TABLEAU_COLORS, INK, "gold"])
        return list(zip(ax.plot(along, values, linewidth=1.2), agents, strict=True))
    low, lower, middle, upper, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1)
    band: dict[str, Any] = {"color": MAIN, "linewidth": 0}
    return [
        (ax.plot(along, middle, color=MAIN)[0], "median agent"),
        (ax.fill_between(along, lower, upper, alpha=0.35, **band), "50% of agents"),
        (ax.fill_between(along, low, high, alpha=0.15, **band), "90% of agents"),
    ]


def largest(values: np.ndarray, count: int) -> Integers:
    """The positions of the `count` largest, in order."""
    return np.argsort(-values, kind="stable")[:count]
