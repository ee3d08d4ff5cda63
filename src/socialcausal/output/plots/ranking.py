"""Plots of a ranking."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import Bbox

from socialcausal._base import checks
from socialcausal._base.types import Floats
from socialcausal.model.ranking import Ranking
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots.layout import layout

if TYPE_CHECKING:
    from socialcausal import RankIntervals

CENTRALITIES = {"pagerank": "PageRank", "in_degree": "followers", "perron": "Perron centrality"}
NODES, MOST_NODES = 80, 500
NAMED_NODES, NAME_SIZE = 20, 9
LINKS_A_NODE = 3


def beside_centrality(result: Ranking, ax: Axes, top: int = draw.TOP, centrality: str = "pagerank") -> None:
    _beside_centrality(result, ax, top, centrality, None, "Causal influence")


def with_intervals(
    result: "RankIntervals", ax: Axes, top: int = draw.TOP, centrality: str = "pagerank"
) -> None:
    title = f"Causal influence, with {result.level:.0%} intervals"
    _beside_centrality(
        result.ranking, ax, top, centrality, np.array([result.score_low, result.score_high]), title
    )
    draw.add_verdict(ax, result.supported)


def _beside_centrality(
    ranking: Ranking, ax: Axes, top: int, centrality: str, interval: np.ndarray | None, title: str
) -> None:
    frame = ranking.to_frame().head(checks.integer(top, "top", 1))
    checks.choice(centrality, "centrality", [name for name in CENTRALITIES if name in frame])
    if interval is None:
        draw.sizes(ax, frame.index, frame["score"].to_numpy(), frame["log_score"].to_numpy())
    else:
        rows = ranking.model.network.positions(frame.index.to_numpy())
        draw.bars(ax, frame.index, frame["score"].to_numpy(), interval[:, rows])
    shown = draw.among(len(frame), len(ranking.agents), "most influential")
    draw.finish(ax, title + shown, "score (all agents' scores sum to 1)")

    side = draw.side_panel(ax, 0.35)
    draw.bars(side, [""] * len(frame), frame[centrality].to_numpy(), colour=draw.NEUTRAL)
    side.locator_params(axis="x", nbins=3)
    draw.finish(side, "", CENTRALITIES[centrality] + ("" if interval is None else " of the fitted links"))


def fitted_network(result: "RankIntervals", ax: Axes, top: int = NODES) -> None:
    network(result.ranking, ax, top)
    draw.add_verdict(ax, result.supported)


def network(result: Ranking, ax: Axes, top: int = NODES) -> None:
    """The first `top` agents, with areas that follow their scores, and the heaviest links among them."""
    chosen = draw.largest(result.log_scores, checks.integer(top, "top", 1, MOST_NODES))
    listening = result.model.network.listening
    points = layout(listening, chosen)

    weights = listening[chosen][:, chosen].toarray()
    np.fill_diagonal(weights, 0)
    links = int(np.count_nonzero(weights))
    heaviest = draw.largest(weights.ravel(), min(links, LINKS_A_NODE * len(chosen)))
    listeners, speakers = np.unravel_index(heaviest, weights.shape)
    starts, ends = points[speakers], points[listeners]
    ax.add_collection(
        LineCollection(list(np.stack([starts, ends], axis=1)), color="0.8", linewidth=0.7, zorder=1)
    )
    heads = 16 if len(chosen) <= draw.MOST_BARS else 9
    for start, end in zip(starts, ends, strict=True):
        arrow = {"arrowstyle": "-|>", "color": "0.7", "linewidth": 0, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", start + 0.6 * (end - start), start, arrowprops=arrow, size=heads, zorder=1)

    areas = 12 + 900 / max(1, len(chosen) / 30) ** 0.5 * result.scores[chosen] / result.scores.max()
    ax.scatter(points[:, 0], points[:, 1], s=areas, color=draw.MAIN, alpha=0.85, edgecolors="white", zorder=2)
    _name_nodes(ax, draw.names(result.agents[chosen[:NAMED_NODES]]), points, areas)
    shown = draw.among(len(chosen), len(result.agents), "most influential")
    left_out = "" if len(heaviest) == links else "; heaviest links only"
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
