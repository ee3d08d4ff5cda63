"""Rank agents by causal influence: how far the others' beliefs move, in the long run, while an
agent is pinned to another belief. With --posts, the model is learned from what the agents said,
tested for influence, and ranked by harmonic influence, with intervals."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, posts
from socialcausal.cli.job import Job
from socialcausal.errors import InputError

# In agents. Every combination of the settings takes 18 rankings, and the extremes take 6.
MAX_UNASKED_COMBINATIONS, MAX_UNASKED_SENSITIVITY = 2000, 10_000

EXAMPLES = """
socialcausal rank follows.csv --edges follows
socialcausal rank follows.csv --edges follows --output ranking.csv --report report.html
socialcausal rank follows.csv --edges follows --informativeness experts.csv --delta 0.05
socialcausal rank follows.csv --edges follows --by harmonic
socialcausal rank follows.csv --edges follows --delta 0 --largest-component
socialcausal rank follows.csv --edges follows --posts posts.csv --bin 1W
socialcausal rank follows.csv --edges follows --posts posts.csv --estimator gcl
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_graph(parser)
    group = parser.add_argument_group("the ranking")
    group.add_argument(
        "--by",
        choices=("harmonic", "causalrank", "damped"),
        help="the score. harmonic is how far the others move for each unit that an agent is moved; the "
        "other two weigh influential targets more (default: the model's own, or as for --damping)",
    )
    options.add_belief(group)
    group.add_argument(
        "--damping",
        type=float,
        metavar="D",
        help="use the damped score, from 0 to below 1 (default: 0.5 where the graph is not strongly "
        "connected, and otherwise the paper's CausalRank)",
    )
    group.add_argument(
        "--method",
        choices=("auto", "exact", "approximate"),
        help="auto, the default, is exact where that should take under ten seconds",
    )
    group.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="the error allowed to an approximate ranking (default: 0.01)",
    )
    group.add_argument(
        "--sensitivity",
        action=argparse.BooleanOptionalAction,
        help="give each agent's best and worst rank over other deltas, informativeness and scores (default: "
        f"without --posts, every combination up to {MAX_UNASKED_COMBINATIONS:,} agents, and the extremes "
        f"up to {MAX_UNASKED_SENSITIVITY:,})",
    )
    options.add_model(parser)
    posts.add_posts(parser)
    posts.add_intervals(parser)
    options.add_output(parser, plots=("ranking", "network"))


def run(job: Job) -> "sc.Ranking | sc.RankIntervals | sc.Sensitivity":
    how = job.given("belief", "damping", "method", "tolerance") | job.running
    if job.args.by is not None:
        how["score"] = job.args.by
    wanted = job.args.sensitivity
    if wanted and any(job.given(*posts.RESAMPLING).values()):
        raise InputError("--sensitivity gives ranges in place of intervals; leave out one or the other")
    if job.resampling is not None and not wanted:
        return job.estimate.rank_intervals(job.args.top, **job.resampling, **how)
    ranking = (job.estimate if job.is_fitted else job.model).rank(**how)
    size, unasked = len(ranking.agents), wanted is None and job.estimate is None
    if not (wanted or (unasked and size <= MAX_UNASKED_SENSITIVITY)):
        return ranking
    extremes = unasked and size > MAX_UNASKED_COMBINATIONS
    return ranking.model.sensitivity(ranking, extremes=extremes, **job.running)
