"""Plots of beliefs, and of what was estimated from them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes

from socialcausal._base import checks
from socialcausal._base.types import Floats
from socialcausal.model.steady_state import SteadyState
from socialcausal.output.plots import drawing as draw
from socialcausal.readers.posts import Posts
from socialcausal.simulation.run import Run

if TYPE_CHECKING:
    from socialcausal import Fit, GclEstimate

IN_TRUTH = "belief in the truth"
MOST_COLUMNS = 300
MOST_MARKS = 30


def steady_state(result: SteadyState, ax: Axes) -> None:
    draw.per_agent(
        ax, result.agents, result.beliefs[:, result.model.truth], "Beliefs in the long run", IN_TRUTH
    )


def over_time(result: Run, ax: Axes) -> None:
    steps, logs = _sampled(result)
    in_truth = np.take_along_axis(logs, result.truths[steps][None, :, None, None], axis=-1)[..., 0]
    _run(result, ax, steps, np.exp(in_truth), "Beliefs", IN_TRUTH)


def log_ratios(result: Run, ax: Axes) -> None:
    steps, logs = _sampled(result)
    is_truth = np.arange(result.hypotheses) == result.truths[steps][:, None, None]
    in_truth, in_rival = (np.where(mask, logs, -np.inf).max(axis=-1) for mask in (is_truth, ~is_truth))
    _run(
        result,
        ax,
        steps,
        in_truth - in_rival,
        "Log-ratios",
        "log of the truth's belief over its best rival's",
    )


def _sampled(run: Run) -> tuple[Any, Floats]:
    """The recorded steps to draw, and their log-beliefs as (replicates, steps, agents, H)."""
    steps = draw.evenly(len(run.times), run.log_beliefs.size // len(run.times))
    return steps, (run.log_beliefs[None] if run.replicates is None else run.log_beliefs)[:, steps]


def _run(run: Run, ax: Axes, steps: Any, values: Floats, what: str, label: str) -> None:
    mean = "" if run.replicates is None else f", averaged over {run.replicates:,} replicates"
    if len(steps) == 1:
        draw.per_agent(
            ax, run.agents, values.mean(axis=0)[0], f"{what} at step {run.times[0]:,}{mean}", label
        )
        return
    entries = draw.agents_over(ax, run.times[steps], values.mean(axis=0), run.agents)
    changes = run.times[1:][np.diff(run.truths) != 0]
    if 0 < len(changes) <= MOST_MARKS:
        marks = [ax.axvline(time, color=draw.INK, linestyle=":", linewidth=1) for time in changes]
        entries.append((marks[0], "the truth changes"))
    draw.legend(ax, entries)
    ax.margins(x=0)
    draw.finish(ax, f"{what} over time{mean}", "step", label)


def posts(result: Posts, ax: Axes, top: int = 40) -> None:
    """A row for each of the `top` most active agents, averaged over stretches of time. Silence is blank."""
    rows = draw.largest(result.post_counts, checks.integer(top, "top", 1))
    beliefs = np.exp(result.log_shared[:, rows, 0])
    starts = np.arange(0, len(beliefs), -(-len(beliefs) // MOST_COLUMNS))
    totals, counts = (
        np.add.reduceat(np.nan_to_num(beliefs), starts),
        np.add.reduceat(~np.isnan(beliefs), starts),
    )
    means = np.ma.array(totals / np.maximum(counts, 1), mask=counts == 0)

    dated = result.times.dtype.kind == "M"
    times = dates.date2num(result.times) if dated else result.times.astype(float)
    width = (times[1] - times[0] if len(times) > 1 else 1) * (starts[1] if len(starts) > 1 else 1)
    extent = (times[0], times[0] + width * len(starts), len(rows) - 0.5, -0.5)
    colours = colormaps["coolwarm_r"].with_extremes(bad="white")
    image = ax.imshow(means.T, colours, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax).set_label(f"belief in {draw.names(result.hypotheses)[0]}", **draw.PLAIN)
    if dated:
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator())
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    draw.label_ticks(ax.yaxis, result.agents[rows])
    draw.finish(ax, "What agents posted" + draw.among(len(rows), len(result.agents), "most active"), "time")


def informativeness(result: "GclEstimate | Fit", ax: Axes) -> None:
    hardest = "" if result.model.hypotheses == 2 else ", against the hardest rival"
    values = result.informativeness.min(axis=1)
    draw.per_agent(ax, result.agents, values, "Estimated informativeness", f"informativeness{hardest}")


def held_out_errors(result: "Fit", ax: Axes) -> None:
    draw.bars(ax, result.errors, np.array(list(result.errors.values())))
    draw.finish(
        ax, "How well each predicts held-out posts", "mean squared error in log-odds (lower is better)"
    )
    draw.add_verdict(ax, result.supported)
