"""The tables behind the charts of episodes, in reports and in plots."""

import numpy as np
import pandas as pd

from socialcausal._base.types import Floats
from socialcausal.estimation.episodes.data import Episodes
from socialcausal.estimation.episodes.fitted import EpisodeFit
from socialcausal.estimation.episodes.forecasting import Forecast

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
    meaning = "effect of the pins on the others' mean answer" if name == "effect" else "mean answer"
    if forecast.episodes.scale == "log":  # or else only the largest quantities would be seen to move
        values, meaning = values / forecast.averages["mean"][0, :, 0], f"{meaning}, over the first mean"
    moves = values[-1] if name == "effect" else values[-1] - values[0]
    count = np.clip(np.count_nonzero(np.abs(moves) > 0), 1, MAX_EPISODE_LINES)
    chosen = np.argsort(-np.abs(moves), kind="stable")[:count]
    frame = pd.DataFrame(values[:, chosen], columns=map(str, forecast.episodes.labels[chosen].tolist()))
    return frame.rename_axis("round"), meaning + (f", for {options[0]}" if options else "")
