"""Views of episodes, and of what was learned from them."""

import numpy as np
import pandas as pd

from socialcausal.estimation.episodes.data import Episodes
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.episodes.forecasting import Forecast
from socialcausal.estimation.episodes.influence import EpisodeInfluence, EpisodeRanking
from socialcausal.output.episodes import answer_counts, mean_paths, shifts
from socialcausal.output.report import (
    MAX_CHARTED,
    Bars,
    Lines,
    Listing,
    Report,
    Section,
    ViewContext,
    error_bars,
    view,
)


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
            error_bars(result.errors, "a held-out move"),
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
    bars = Bars("The strongest effects", result.top(MAX_CHARTED))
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
