"""Opinions, groups, bans, saved fits, episodes and screened questions, through Python and the command.

Each runs on a small and a large graph with uneven communities, beside a function of user_scripts.py. In
Python, both sides start from the adjacency matrix, and have the small tables in memory.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import graphs
import numpy as np
import pandas as pd
import pytest
import user_scripts
from bench_cli import GRAPH, HUGE, SMALL, against_script, write_graph, write_posts
from user_scripts import table

import socialcausal as sc

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import episode_scenarios

pytestmark = pytest.mark.usefixtures("commands")


class Job(NamedTuple):
    command: str  # G stands for the graph
    ask: Callable  # the same in Python, given the network
    script: str
    column: str | None  # on which we and the script must agree
    sizes: tuple[int, ...]


def model(net):
    return sc.Model(net, 0.1, 0.1)


def values(net, path):
    return user_scripts.values(net.agents, path)


def opinions(net):
    return sc.FriedkinJohnsen(net, values(net, "opinions.csv"), 0.1)


def by_party(net):
    return model(net.with_attributes(table("users.csv"))).influence_by("party")


def fit_and_save(net):
    fit = sc.fit(net, sc.read_posts("before.csv", net), rng=0)
    fit.save("saved.npz")
    return fit.rank()


def screened(command, ask):
    return Job(command, lambda net: ask(model(net)), "pagerank", None, (HUGE,))


JOBS = {
    "steady-state": Job(
        "steady-state G --informativeness opinions.csv",
        lambda net: sc.Model(net, values(net, "opinions.csv"), 0.1).steady_state(),
        "steady_beliefs opinions.csv", "belief_0", (SMALL, HUGE),
    ),
    "steady-state --opinions": Job(
        "steady-state G --opinions opinions.csv", lambda net: opinions(net).steady_state(),
        "steady_opinions opinions.csv", "opinion", (SMALL, HUGE),
    ),
    "intervene --opinions": Job(
        "intervene G --opinions opinions.csv --group 1 --opinion 0",
        lambda net: opinions(net).intervene({1: 0.0}),
        "pin_opinion opinions.csv 1 0", "effect", (SMALL, HUGE),
    ),
    "influence --group-by": Job(
        "influence G --users users.csv --group-by party", by_party,
        "group_means users.csv", "effect", (SMALL, 3000)
    ),
    "rank --by harmonic": Job(
        "rank G --by harmonic --no-sensitivity", lambda net: model(net).rank(score="harmonic"),
        "harmonic", "harmonic", (SMALL, 3000),
    ),
    "rank --sensitivity": Job(
        "rank G --sensitivity", lambda net: model(net).sensitivity(), "sensitivity", None, (SMALL, 2000)
    ),
    "audit": Job(
        "audit G --suspects suspects.csv --ban 3 --belief 0.05",
        lambda net: model(net).ban(table("suspects.csv")["agent"], 3, [0.05, 0.95]),
        "ban suspects.csv 3", "undone", (SMALL, 20_000),
    ),
    "rank --save": Job(
        "rank G --posts before.csv --resamples 0 --save saved.npz", fit_and_save,
        "from_posts before.csv their-saved.npz", None, (SMALL, 2000),
    ),
    "rank --model": Job(
        "rank --model before.npz --resamples 0", lambda _: sc.load("before.npz").rank(),
        "from_saved their-before.npz", None, (SMALL, 2000),
    ),
    "compare": Job(
        "compare before.npz after.npz --resamples 20",
        lambda _: sc.compare(sc.load("before.npz"), sc.load("after.npz"), resamples=20),
        "compare their-before.npz their-after.npz", None, (SMALL, 1000),
    ),
    "episodes": Job(
        "episodes --answers answers.csv",
        lambda _: sc.fit_episodes(None, sc.read_episodes(table("answers.csv"))),
        "episodes answers.csv", None, (SMALL, 20_000),
    ),
    "rank": screened("rank G", lambda m: m.rank()),
    "choose": screened("choose G --n 5", lambda m: m.choose(5)),
    "defend": screened("defend G --against 1 2 3 --n 5", lambda m: m.defend([1, 2, 3], 5)),
    "exposure": screened("exposure G --agent 1", lambda m: m.exposure(1)),
    "susceptibility": screened("susceptibility G", lambda m: m.susceptibility()),
    "influence --targets": screened("influence G --targets 1 2", lambda m: m.influence(targets=[1, 2])),
    "influence --strongest": screened("influence G --strongest 3", lambda m: m.strongest_effects(3, "both")),
    "influence --group-by, sampled": Job(
        "influence G --users users.csv --group-by party", by_party, "pagerank", None, (HUGE,)
    ),
}  # fmt: skip


def write_inputs(command, size):
    """The graph, the small tables, and whatever else the command names. Returns how large the job is."""
    rng, is_episodes = np.random.default_rng(7), "answers.csv" in command
    net = graphs.uneven_communities(SMALL if is_episodes else size, seed=7, edges="follows")
    net = write_graph(sc.Network(net.matrix))  # numbers the agents from 0
    agents, followed = pd.Index(net.agents, name="agent"), np.argsort(-np.bincount(net.listening.indices))
    pd.Series(rng.uniform(0, 0.2, len(net)), agents, name="value").to_csv("opinions.csv")
    pd.Series(net.agents * 2 // len(net), agents, name="party").to_csv("users.csv")
    pd.Series(followed[: min(30, len(net) // 8)], name="agent").to_csv("suspects.csv", index=False)
    for name, delta in {"before": 0.3, "after": 0.5}.items():
        if name in command:
            write_posts(net, f"{name}.csv", delta)
        if f"{name}.npz" in command:
            sc.fit(net, sc.read_posts(f"{name}.csv", net), rng=0).save(f"{name}.npz")
            user_scripts.from_posts(*user_scripts.read("graph.txt"), f"{name}.csv", f"their-{name}.npz")
    if is_episodes:
        answers = episode_scenarios.answers(rng, episode_scenarios.complete(5), size // 4)
        episode_scenarios.table(answers).drop(columns="task").to_csv("answers.csv", index=False)
    table.cache_clear()
    return f"{size // 4 * 4:,} episodes" if is_episodes else f"{len(net):,} agents"


@pytest.mark.parametrize("way", ["python", "command"])
@pytest.mark.parametrize(("name", "size"), [(name, size) for name, job in JOBS.items() for size in job.sizes])
def bench_feature(compare, name, size, way):
    job = JOBS[name]
    work = f"{name}, {write_inputs(job.command, size)}"
    baseline = "a script of 100 PageRank iterations" if job.script == "pagerank" else "a NumPy script"
    if way == "command":
        against_script(
            compare, work, job.command.replace(" G", f" {GRAPH}"), job.script, job.column, baseline
        )
        return
    (function, *more), (labels, links) = job.script.split(), user_scripts.read("graph.txt")
    compare(
        f"in Python: {work}",
        lambda: job.ask(sc.Network.from_adjacency(links, "follows", labels) if " G" in job.command else None),
        {baseline: partial(getattr(user_scripts, function), labels, links, *more)},
    )
