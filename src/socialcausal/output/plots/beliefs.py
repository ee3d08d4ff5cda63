"""Plots of beliefs: in the long run, simulated, or posted."""

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes

from socialcausal._base.types import Floats, Integers
from socialcausal.model.steady_state import SteadyOpinions, SteadyState
from socialcausal.output.grouping import colouring
from socialcausal.output.plots import drawing as draw
from socialcausal.output.plots import draws
from socialcausal.readers import Posts
from socialcausal.simulation import Run

MAX_TIME_CELLS, MAX_TRUTH_MARKS = 300, 30  # more could not be told apart


@draws(SteadyState, "beliefs")
def steady_state(result: SteadyState, ax: Axes, by: str | None = None) -> None:
    link = result.model.link
    draw.per_agent(
        ax,
        result.agents,
        link.outcome(result.beliefs),
        "Beliefs in the long run",
        link.noun,
        colouring(result, by),
    )


@draws(SteadyOpinions, "opinions")
def steady_opinions(result: SteadyOpinions, ax: Axes, by: str | None = None) -> None:
    draw.per_agent(
        ax, result.agents, result.opinions, "Opinions in the long run", "opinion", colouring(result, by)
    )


@draws(Run, "beliefs")
def over_time(result: Run, ax: Axes) -> None:
    steps, logs = _sampled(result)
    in_truth = np.take_along_axis(logs, result.truths[steps][None, :, None, None], axis=-1)[..., 0]
    _run(result, ax, steps, np.exp(in_truth), "Beliefs", "belief in the truth")


@draws(Run, "log-ratios")
def log_ratios(result: Run, ax: Axes) -> None:
    steps, logs = _sampled(result)
    is_truth = np.arange(result.hypotheses) == result.truths[steps][:, None, None]
    in_truth, in_rival = (np.where(mask, logs, -np.inf).max(axis=-1) for mask in (is_truth, ~is_truth))
    label = "log of the truth's belief over its best rival's"
    _run(result, ax, steps, in_truth - in_rival, "Log-ratios", label)


def _sampled(run: Run) -> tuple[Integers, Floats]:
    """The recorded steps to draw, and their log-beliefs as (replicates, steps, agents, H)."""
    steps = draw.evenly(len(run.times), run.log_beliefs.size // len(run.times))
    return steps, (run.log_beliefs[None] if run.replicates is None else run.log_beliefs)[:, steps]


def _run(run: Run, ax: Axes, steps: Integers, values: Floats, what: str, label: str) -> None:
    over = "" if run.replicates is None else f", averaged over {run.replicates:,} replicates"
    mean = values.mean(axis=0)
    if len(steps) == 1:
        draw.per_agent(ax, run.agents, mean[0], f"{what} at step {run.times[0]:,}{over}", label)
        return
    entries = draw.agents_over(ax, run.times[steps], mean, run.agents)
    changes = run.times[1:][np.diff(run.truths) != 0]
    if 0 < len(changes) <= MAX_TRUTH_MARKS:
        marks = [ax.axvline(time, color=draw.INK, linestyle=":", linewidth=1) for time in changes]
        entries.append((marks[0], "the truth changes"))
    draw.legend(ax, entries)
    ax.margins(x=0)
    draw.finish(ax, f"{what} over time{over}", "step", label)


@draws(Posts, "posts")
def posts(result: Posts, ax: Axes, top: int = 40) -> None:
    """A row for each of the `top` most active agents, averaged over stretches of time. Silence is blank."""
    rows = draw.largest(result.post_counts, top)
    beliefs = np.exp(result.log_shared[:, rows, 0])
    starts = np.arange(0, len(beliefs), -(-len(beliefs) // MAX_TIME_CELLS))
    totals, counts = (np.add.reduceat(x, starts) for x in (np.nan_to_num(beliefs), ~np.isnan(beliefs)))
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
