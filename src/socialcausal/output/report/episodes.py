"""Views of episodes, and of what was learned from them."""

import numpy as np
import pandas as pd

from socialcausal._base.types import Floats
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.episodes.forecasting import Forecast
from socialcausal.estimation.episodes.influence import EpisodeInfluence, EpisodeRanking
from socialcausal.output.display import pair_names
from socialcausal.output.report import MAX_CHARTED, Bars, Lines, Listing, Report, Section, ViewContext, view

MAX_EPISODE_LINES = 10


def shifts(fit: EpisodeFit) -> tuple[Floats, Floats]:
    """The held-out forecast of each episode's shift, and the shift that was seen."""
    known = ~np.isnan(fit.seen_shifts)
    return fit.forecast_shifts[known], fit.seen_shifts[known]


def answer_counts(episodes: Episodes) -> pd.DataFrame:
    counts = np.count_nonzero(~np.isnan(episodes.scores[..., 0]), axis=1)
    return pd.DataFrame({"answers": counts}).rename_axis("round")


def mean_paths(forecast: Forecast) -> tuple[pd.DataFrame, str]:
    """A row for each round and a column for each of the episodes that move most, and what the values are."""
    name = "effect" if "effect" in forecast.averages else "mean"
    values, options = forecast.averages[name][..., 0], forecast.episodes.options
    moves = values[-1] if name == "effect" else values[-1] - values[0]
    count = np.clip(np.count_nonzero(np.abs(moves) > 0), 1, MAX_EPISODE_LINES)
    chosen = np.argsort(-np.abs(moves), kind="stable")[:count]
    frame = pd.DataFrame(values[:, chosen], columns=map(str, forecast.episodes.labels[chosen].tolist()))
    meaning = "effect of the pins on the others' mean answer" if name == "effect" else "mean answer"
    return frame.rename_axis("round"), meaning + (f", for {options[0]}" if options else "")


@view.register
def episodes(result: Episodes, context: ViewContext) -> Report:
    bars, support = (
        Bars("Answers in each round", answer_counts(result)),
        "These are the data. A fit would test them.",
    )
    return Report(
        "What people answered", result.summary(), result.to_frame(), "", lambda: [bars], support=support
    )


@view.register
def fit(result: EpisodeFit, context: ViewContext) -> Report:
    table = result.to_frame().sort_values("persuasiveness", ascending=False, kind="stable")
    sections: list[Section] = []
    if result.errors:
        forecast, seen = shifts(result)
        order = np.argsort(forecast)
        errors = pd.DataFrame({"error": result.errors}).rename_axis("predictor")
        sections = [
            Lines(
                f"Forecast against outcome, on held-out {result.unit}s",
                pd.DataFrame({"episode": seen[order]}, pd.Index(forecast[order], name="forecast shift")),
                "seen shift",
                "A dot is how far an episode's mean answer moved from its first round to its last, in the "
                f"model's units. The forecast used only first answers, and a fit to other {result.unit}s. "
                "On the line, it is exact.",
                scatter=True,
            ),
            Bars("How well each predicts a held-out move", errors, "Mean squared error: lower is better."),
        ]
    sections.append(Bars("The most persuasive", table[["persuasiveness", "openness"]]))
    note = (
        "openness is how far an agent moves, and persuasiveness is how much its answer counts with those who "
        "hear it. Each is 1 unless the data say otherwise."
    )
    return Report("How people move each other", result.finding(), table, note, lambda: sections, "The agents")


@view.register
def ranking(result: EpisodeRanking, context: ViewContext) -> Report:
    table = result.to_frame()
    note = (
        "score is how far the others in an agent's episodes move, on average, for each unit that it is moved."
    )
    bars = Bars("The leaders", table[["score"]])
    return Report("Who moves the others most", result.finding(), table, note, lambda: [bars], "The ranking")


@view.register
def influence(result: EpisodeInfluence, context: ViewContext) -> Report:
    top = result.top(MAX_CHARTED)
    bars = Bars("The strongest effects", top.set_axis(pd.Index(pair_names(top.index, 30), name="pair")))
    note = "effect is how far the target's last answer moves for each unit that the source is moved and held."
    return Report("Who moves whom", result.finding(), result.to_frame(), note, lambda: [bars])


@view.register
def forecast(result: Forecast, context: ViewContext) -> Report:
    def sections() -> list[Section]:
        note = "Of those who are not pinned. _low and _high bound a 90% interval for the expected value."
        return [
            Lines("The episodes that move most", *mean_paths(result)),
            Listing("Mean answers", result.means(), note),
        ]

    note = "score_low and score_high bound a 90% interval for the person's own answer."
    return Report("A forecast from the first answers", result.finding(), result.to_frame(), note, sections)
