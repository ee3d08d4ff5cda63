"""Plots of a ranking."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator
from matplotlib.transforms import Bbox

from socialcausal._base import checks
from socialcausal._base.types import Floats
from socialcausal.model.ranking import Ranking
from socialcausal.model.sensitivity import Sensitivity
from socialcausal.output.grouping import colouring
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws
from socialcausal.output.stress_layout import DEFAULT_NODES, MAX_NAMED_NODES, layout

CENTRALITIES = {"pagerank": "PageRank", "in_degree": "followers", "perron": "Perron centrality"}
MAX_NODES = 500  # the layout takes time as their square
NAME_SIZE = 9


@draws(Ranking, "ranking")
def beside_centrality(
    result: Ranking, ax: Axes, top: int = draw.TOP, centrality: str = "pagerank", by: str | None = None
) -> None:
    leaders(result, ax, top, centrality, None, "", by)


@draws(Sensitivity, "ranking")
def ranges(result: Sensitivity, ax: Axes, top: int = draw.TOP, by: str | None = None) -> None:
    """Each agent's own rank, on a line from its best to its worst."""
    frame = result.to_frame().head(top)
    rows = np.arange(len(frame))
    colours = draw.group_colours(ax, colouring(result, by), frame.index.to_numpy(), draw.MAIN)
    ax.axvspan(0.9, result.top_size + 0.5, color="0.94")
    ax.hlines(rows, frame["best"], frame["worst"], colours, linewidth=3, alpha=0.5)
    ax.scatter(frame["rank"], rows, color=colours, zorder=3)
    ax.set(xscale="log", xlim=(0.9, 1.1 * max(10, frame["worst"].max())))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if frame["worst"].max() < 2000 else (1,)))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter("")
    draw.label_rows(ax, frame.index)
    title = f"Best to worst rank over {len(result.settings)} settings"
    draw.finish(ax, title + draw.among(len(frame), len(result.agents), "most influential"), "rank")


@draws(Sensitivity, "network")
def network_of_ranges(result: Sensitivity, ax: Axes, top: int = DEFAULT_NODES, by: str | None = None) -> None:
    network(result.ranking, ax, top, by)


def leaders(
    ranking: Ranking,
    ax: Axes,
    top: int,
    centrality: str,
    ends: Floats | None,
    more: str,
    by: str | None = None,
) -> None:
    """`ends` holds the low and the high end of each agent's bar, and `more` continues the title."""
    frame = ranking.to_frame().head(top)
    checks.choice(centrality, "centrality", [name for name in CENTRALITIES if name in frame])
    title, label, column = "Causal influence", "score (all agents' scores sum to 1)", "score"
    if ranking.score == "harmonic":
        title, label, column = "Harmonic influence", "the others' mean move for each unit of its own", "air"
    side = draw.side_panel(ax, 0.35)
    colours = draw.group_colours(ax, colouring(ranking, by), frame.index.to_numpy())
    if ends is None:
        draw.sizes(ax, frame.index, frame[column].to_numpy(), frame[f"log_{column}"].to_numpy(), colours)
    else:
        rows = ranking.model.network.positions(frame.index.to_numpy())
        draw.bars(ax, frame.index, frame[column].to_numpy(), ends[:, rows], colours)
    shown = draw.among(len(frame), len(ranking.agents), "most influential")
    draw.finish(ax, f"{title}{more}{shown}", label)

    draw.bars(side, [""] * len(frame), frame[centrality].to_numpy(), colour=draw.NEUTRAL)
    side.locator_params(axis="x", nbins=3)
    draw.finish(side, "", CENTRALITIES[centrality])


@draws(Ranking, "network")
def network(result: Ranking, ax: Axes, top: int = DEFAULT_NODES, by: str | None = None) -> None:
    """The first `top` agents, with areas that follow their scores, and the heaviest links among them."""
    chosen = draw.largest(result.log_scores, checks.integer(top, "top", 1, MAX_NODES))
    points, sources, targets, complete = layout(result.model.network.listening, chosen)
    starts, ends = points[sources], points[targets]
    segments = list(np.stack([starts, ends], axis=1))
    ax.add_collection(LineCollection(segments, color="0.8", linewidth=0.7, zorder=1))
    heads = 16 if len(chosen) <= draw.MAX_AGENT_BARS else 9
    for start, end in zip(starts, ends, strict=True):
        arrow = {"arrowstyle": "-|>", "color": "0.7", "linewidth": 0, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", start + 0.6 * (end - start), start, arrowprops=arrow, size=heads, zorder=1)

    areas = 12 + 900 / max(1, len(chosen) / 30) ** 0.5 * result.scores[chosen] / result.scores.max()
    colours = draw.group_colours(ax, colouring(result, by), result.agents[chosen], draw.MAIN)
    ax.scatter(points[:, 0], points[:, 1], s=areas, color=colours, alpha=0.85, edgecolors="white", zorder=2)
    _name_nodes(ax, draw.names(result.agents[chosen[:MAX_NAMED_NODES]]), points, areas)
    shown = draw.among(len(chosen), len(result.agents), "most influential")
    left_out = "" if complete else "; heaviest links only"
    draw.finish(ax, f"The network, sized by influence{shown}{left_out}")
    ax.margins(0.08)
    ax.set_axis_off()


def _name_nodes(ax: Axes, names: list[str], points: Floats, areas: Floats) -> None:
    """Put each name above its node, unless it would cover an earlier one."""
    halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
    style: dict[str, Any] = draw.PLAIN | {"ha": "center", "fontsize": NAME_SIZE, "path_effects": halo}
    # In typographic points, near enough: the axes take their final size only when drawn.
    scale = np.array(ax.bbox.size) * 72 / ax.figure.dpi / np.maximum(np.ptp(points, axis=0), 1e-9)
    taken: list[Bbox] = []
    for name, point, area in zip(names, points, areas, strict=False):
        (x, y), lift, width = point * scale, area**0.5 / 2 + 2, 0.6 * NAME_SIZE * len(name)
        box = Bbox.from_bounds(x - width / 2, y + lift, width, NAME_SIZE)
        if not box.count_overlaps(taken):
            taken.append(box)
            ax.annotate(name, point, (0, lift), textcoords="offset points", **style)
