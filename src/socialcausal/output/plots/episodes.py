"""Plots of episodes, and of what was learned from them."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from socialcausal.errors import InputError
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.episodes.forecasting import Forecast
from socialcausal.estimation.episodes.influence import EpisodeInfluence, EpisodeRanking
from socialcausal.output.display import pair_names
from socialcausal.output.episodes import answer_counts, mean_paths, shifts
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws


@draws(Episodes, "answers")
def answers(result: Episodes, ax: Axes) -> None:
    counts = answer_counts(result)
    draw.bars(ax, counts.index, counts["answers"].to_numpy())
    draw.finish(ax, "Answers in each round", "answers", "round")


@draws(EpisodeFit, "forecast")
def held_out_forecasts(result: EpisodeFit, ax: Axes) -> None:
    _require_held_out(result)
    forecast, seen = shifts(result)
    rows = draw.evenly(len(seen), 2)
    ax.axline((0, 0), slope=1, color=draw.NEUTRAL, linewidth=1)
    ax.scatter(forecast[rows], seen[rows], 18, draw.MAIN, alpha=0.7, linewidths=0, zorder=3)
    title = f"Forecast against outcome, on held-out {result.unit}s"
    draw.finish(ax, title, "forecast shift of an episode's mean, in the model's units", "seen shift")


@draws(EpisodeFit, "errors")
def held_out_errors(result: EpisodeFit, ax: Axes) -> None:
    _require_held_out(result)
    draw.errors(ax, result.errors, "a held-out move")


@draws(EpisodeRanking, "ranking")
def leaders(result: EpisodeRanking, ax: Axes, top: int = draw.TOP) -> None:
    frame = result.top(top)
    draw.bars(ax, frame.index, frame["score"].to_numpy())
    shown = draw.among(len(frame), len(result.agents), "most influential")
    title = f"Influence over {result.rounds} rounds{shown}"
    draw.finish(ax, title, "the others' mean move for each unit of its own")


@draws(EpisodeInfluence, "pairs")
def strongest_pairs(result: EpisodeInfluence, ax: Axes, top: int = draw.TOP) -> None:
    pairs = result.top(top)
    draw.bars(ax, pair_names(pairs.index), pairs["effect"].to_numpy())
    title = f"The strongest effects over {result.rounds} rounds"
    draw.finish(ax, title, "the target's move for each unit of the source's")


@draws(Forecast, "means")
def means(result: Forecast, ax: Axes) -> None:
    paths, meaning = mean_paths(result)
    draw.legend(ax, list(zip(ax.plot(paths.index, paths.to_numpy(), marker="."), paths.columns, strict=True)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    beyond = ", beyond what was fitted" * bool(result.beyond_rounds or result.beyond_gaps.any())
    draw.finish(ax, f"Forecast of the episodes that move most{beyond}", "round", meaning)


def _require_held_out(result: EpisodeFit) -> None:
    if not result.errors:
        raise InputError("one episode leaves nothing to hold out, and so nothing to draw; plot the ranking")
