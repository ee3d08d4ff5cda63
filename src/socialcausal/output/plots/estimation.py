"""Plots of what was learned from posts."""

import numpy as np
from matplotlib.axes import Axes

from socialcausal.errors import InputError
from socialcausal.estimation.comparison import FitComparison
from socialcausal.estimation.gcl import GclEstimate
from socialcausal.estimation.posts.fitted import Fit
from socialcausal.estimation.posts.intervals import GroupIntervals, InfluenceIntervals, RankIntervals
from socialcausal.model.model import Model
from socialcausal.output.display import pair_names
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws, effects, ranking
from socialcausal.output.stress_layout import DEFAULT_NODES


@draws(Fit, "errors")
def held_out_errors(result: Fit, ax: Axes) -> None:
    draw.errors(ax, result.errors, "held-out posts")


@draws(Fit, "informativeness")
@draws(GclEstimate, "informativeness")
def informativeness(result: GclEstimate | Fit, ax: Axes) -> None:
    if not isinstance(result.model, Model):
        raise InputError("posts that are numbers have no informativeness")
    hardest = "" if result.model.hypotheses == 2 else ", against the hardest rival"
    values = result.informativeness.min(axis=1)
    draw.per_agent(ax, result.agents, values, "Estimated informativeness", f"informativeness{hardest}")


@draws(RankIntervals, "ranking")
def scores(
    result: RankIntervals, ax: Axes, top: int = draw.TOP, centrality: str = "pagerank", by: str | None = None
) -> None:
    of_air = result.ranking.score == "harmonic"
    ends = np.array([result.air_low, result.air_high] if of_air else [result.score_low, result.score_high])
    ranking.leaders(result.ranking, ax, top, centrality, ends, f", with {result.level:.0%} intervals", by)


@draws(RankIntervals, "network")
def network(result: RankIntervals, ax: Axes, top: int = DEFAULT_NODES, by: str | None = None) -> None:
    ranking.network(result.ranking, ax, top, by)


@draws(InfluenceIntervals, "pairs")
def strongest_pairs(result: InfluenceIntervals, ax: Axes, top: int = draw.TOP) -> None:
    pairs = result.influence.top(top)
    ends = np.array([end[tuple(pairs.index.codes)] for end in (result.low, result.high)])
    draw.bars(ax, pair_names(pairs.index), pairs["effect"].to_numpy(), ends)
    title = f"The strongest effects, with {result.level:.0%} intervals"
    draw.finish(ax, title, effects.fall(result.influence))


@draws(InfluenceIntervals, "heatmap")
def heat_map(result: InfluenceIntervals, ax: Axes, top: int = draw.MAX_AGENT_BARS) -> None:
    effects.heat_map(result.influence, ax, top)


@draws(GroupIntervals, "pairs")
def group_pairs(result: GroupIntervals, ax: Axes, top: int = draw.TOP) -> None:
    pairs = result.top(top)
    ends = pairs[["effect_low", "effect_high"]].to_numpy().T
    draw.bars(ax, pair_names(pairs.index), pairs["effect"].to_numpy(), ends)
    draw.finish(ax, f"How far each group moves each, with {result.level:.0%} intervals", "mean effect")


@draws(FitComparison, "change")
def changes(result: FitComparison, ax: Axes, top: int = draw.TOP) -> None:
    rows = result.to_frame().loc[measure := result.measures[-1]].head(top)  # weights have another scale
    draw.bars(
        ax,
        pair_names(rows.index),
        rows["change"].to_numpy(),
        rows[["change_low", "change_high"]].to_numpy().T,
    )
    draw.finish(ax, f"The change in {measure}, with {result.level:.0%} intervals", "after less before")
