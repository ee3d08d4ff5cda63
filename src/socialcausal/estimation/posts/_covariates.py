"""Outside series, such as the news, that are taken out of the posts before anything is fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.types import Floats, Labels
from socialcausal.errors import InputError, argument
from socialcausal.estimation.posts._series import Series

# News lingers in beliefs, so each covariate also enters at this many earlier steps.
LAGS = 3


def as_series(covariates: Any, agents: Labels, steps: int, times: Any) -> list[Floats]:
    """Each covariate as (1, steps) or (agents, steps), with NaN where it is unknown.

    `times` is when each step starts, if the posts know that.
    """
    if isinstance(covariates, Mapping):
        return [x for value in covariates.values() for x in as_series(value, agents, steps, times)]
    if isinstance(covariates, pd.Series | pd.DataFrame):
        return _from_frame(pd.DataFrame(covariates), agents, steps, times)
    values = checks.floats(covariates, "covariates")
    if (
        values.shape[:1] != (steps,)
        or values.ndim > 3
        or (values.ndim == 3 and values.shape[1] != len(agents))
    ):
        shapes = f"({steps},) or ({steps}, series) for everyone, or ({steps}, {len(agents)}) for each agent"
        raise InputError(argument("covariates"), f" need the shape {shapes}, not {values.shape}")
    if np.isinf(values).any():
        raise InputError(argument("covariates"), " hold an infinite value; use NaN for one that is unknown")
    for_each = values.ndim == 3 or values.shape[1:] == (len(agents),)
    return list(values.reshape(steps, len(agents) if for_each else 1, -1).T)


def _from_frame(frame: "pd.DataFrame", agents: Labels, steps: int, times: Any) -> list[Floats]:
    """Rows are times, or (agent, time) pairs. Columns are covariates, unless they are all the agents."""
    known = label_index(agents)
    if frame.index.nlevels == 2:
        means = (column.groupby(level=[1, 0]).mean().unstack() for _, column in frame.items())
        tables = [table for table in means if table.columns.isin(known).any()]
        if not tables:
            raise InputError(argument("covariates"), " name no agent in the first level of their index")
        return [
            x for table in tables for x in _from_frame(table.reindex(columns=known), agents, steps, times)
        ]
    for_each = (
        len(frame.columns) == len(agents) and frame.columns.is_unique and frame.columns.isin(known).all()
    )
    frame = frame[known] if for_each else frame
    values = checks.floats(frame, "covariates")
    if times is not None and not (isinstance(frame.index, pd.RangeIndex) and len(frame) == steps):
        values = (
            pd.DataFrame(values)
            .groupby(_steps_of(frame.index, times))
            .mean()
            .reindex(range(steps))
            .to_numpy()
        )
    return as_series(values if for_each else dict(enumerate(values.T)), agents, steps, None)


def _steps_of(index: "pd.Index", times: Any) -> Any:
    """The step of each time, or −1 outside them all."""
    dated = times.dtype.kind == "M"
    if dated != (index.dtype.kind == "M") or index.dtype.kind not in "Miuf":
        kind = "dates" if dated else "numbers"
        raise InputError(argument("covariates"), f" need {kind} as their index, as the posts' times are")
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        index = index.tz_convert(None)
    steps = np.searchsorted(np.append(times, times[-1] + np.diff(times).max()), index.to_numpy(), "right") - 1
    if not (inside := (steps >= 0) & (steps < len(times))).any():
        raise InputError(
            argument("covariates"), f" have no time from {times[0]} to {times[-1]}, when the posts are"
        )
    return np.where(inside, steps, -1)


def take_out(series: Series, covariates: list[Floats], compute: Compute) -> None:
    """Leave each agent's posts as the residuals of a ridge regression on the covariates and their lags."""
    standard = [_standardized(x) for x in covariates]
    count, steps = len(standard) * (LAGS + 1), series.steps
    if 3 * count > steps:
        needs = (
            f"{len(standard)} and their {LAGS} lags need at least {3 * count} steps, and there are {steps}"
        )
        raise InputError(argument("covariates"), f": {needs}; give fewer")

    def regress(group: slice) -> None:
        posted = series.posted[group]
        x = np.zeros((len(posted), count, steps))
        for i, lag in np.ndindex(len(standard), LAGS + 1):
            x[:, i * (LAGS + 1) + lag, lag:] = standard[i][
                group if len(standard[i]) > 1 else 0, : steps - lag
            ]
        x *= posted[:, None]
        x -= (
            x.sum(axis=2, keepdims=True) / np.maximum(series.posts[group], 1)[:, None, None] * posted[:, None]
        )
        # The ridge of one post keeps an agent with few posts from being explained away.
        slopes = np.linalg.solve(
            x @ x.swapaxes(1, 2) + np.eye(count), x @ series.values[group].swapaxes(1, 2)
        )
        series.values[group] -= slopes.swapaxes(1, 2) @ x

    compute.map(regress, series.groups)
    series.centre(compute)


def _standardized(values: Floats) -> Floats:
    """Each row with mean 0 and variance 1, and 0 where it is unknown."""
    counts = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True), 1)
    centred = np.nan_to_num(values - np.nansum(values, axis=1, keepdims=True) / counts)
    return centred / (np.sqrt(np.square(centred).sum(axis=1, keepdims=True) / counts) + 1e-300)
