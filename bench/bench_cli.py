"""Each command from a new process to its CSV file, beside the script that a user would otherwise write.

Small jobs are nearly all the import of NumPy, SciPy and pandas, on both sides. The peak memory that the
table shows is this process's, not the command's.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import graphs
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import socialcausal as sc

SCRIPTS = Path(__file__).with_name("user_scripts.py")
SMALL, LARGE, HUGE = 50, 4000, 100_000
GRAPH = "graph.txt --edges follows"
pytestmark = pytest.mark.usefixtures("commands")

# Our command, the script, the column on which the two must agree, and the larger size.
JOBS = {
    "rank": ("rank", "rank", "score", LARGE),
    "rank --no-sensitivity": ("rank --no-sensitivity", "rank", "score", LARGE),
    "rank --report": ("rank --report report.html", "rank", "score", LARGE),
    "influence, all pairs": ("influence", "pairs", "effect", 1000),
    "influence, one source": ("influence --sources 1", "intervene 1", "effect", HUGE),
    "intervene": ("intervene --group 1 2 3", "intervene 1 2 3", "effect", HUGE),
    "dose-response": ("dose-response --agent 1", "dose_response 1", "mean_effect", HUGE),
    "exposure": ("exposure --agent 1", "exposure 1", "effect", LARGE),
    "susceptibility": ("susceptibility", "susceptibility", "exposure", LARGE),
    "remove": ("remove --agents 2 --against 1", "remove 2 1", None, HUGE),
    "choose": ("choose --n 3", "choose", "agent", LARGE),
    "defend": ("defend --against 1 --n 3", "defend 1", None, LARGE),
    "bots": ("bots --budget 1000 --methods exact", "bots 1000", "belief", HUGE),
    "rank --posts": ("rank --posts posts.csv --resamples 0", "from_posts posts.csv", None, 2000),
}


def python(*words):
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


ours = partial(python, "-m", "socialcausal")


def write_graph(net):
    links = net.listening.tocoo()
    pd.DataFrame({"u": links.row, "v": links.col}).to_csv("graph.txt", sep=" ", header=False, index=False)
    return net


def write_posts(net, path="posts.csv", delta=0.3):
    run = sc.simulate(net, sc.Gaussian([[0, 0.5]] * len(net)), 300, delta=delta, rng=0)
    run.to_frame()["shared_0"].round(5).rename_axis(["time", "user"]).rename("score").to_csv(path)


def against_script(compare, work, command, script, column, baseline="a NumPy script"):
    """The largest values of `column` must agree."""
    function, *more = script.split()
    compare(
        f"socialcausal {work}",
        partial(ours, *command.split(), "--output", "ours.csv"),
        {baseline: partial(python, SCRIPTS, function, "graph.txt", "theirs.csv", *more)},
    )
    if column:
        mine, theirs = pd.read_csv("ours.csv"), pd.read_csv("theirs.csv")
        mine = mine[~mine["pinned"]] if "pinned" in mine else mine
        assert mine[column].max() == pytest.approx(theirs[column].max(), rel=1e-4)


def bench_help(compare):
    compare("socialcausal rank --help", lambda: ours("rank", "--help"), {"one second": 1.0}, target=2)


def bench_demo(compare):
    imports = partial(python, "-c", "import numpy, pandas, scipy.linalg, scipy.sparse.csgraph")
    compare("socialcausal demo, with its report", lambda: ours("demo"), {"the imports alone": imports})


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("job", JOBS)
def bench_command(compare, job, large):
    command, script, column, size = JOBS[job]
    net = write_graph(graphs.heavy_tailed(size if large else SMALL, 10, self_loops=False))
    if "posts" in job:
        write_posts(net)
    name, _, options = command.partition(" ")
    against_script(compare, f"{job}, {len(net):,} agents", f"{name} {GRAPH} {options}", script, column)


@pytest.mark.parametrize("size", [SMALL, 100_000])
@pytest.mark.parametrize("kind", ["csv", "json"])
def bench_table(compare, kind, size):
    labels = pd.Index([f"user{k}" for k in range(size)], name="agent")
    frame = pd.DataFrame(np.random.default_rng(0).random((size, 6)), labels, list("abcdef"))
    baselines = {
        "csv": {"pandas": lambda: frame.to_csv("theirs.csv")},
        "json": {
            "pandas, to 15 digits": lambda: frame.reset_index().to_json(
                "theirs.json", orient="records", double_precision=15
            )
        },
    }
    compare(f"write {size:,} rows as {kind}", lambda: sc.write_table(frame, f"ours.{kind}"), baselines[kind])


@pytest.mark.parametrize("size", [SMALL, LARGE])
def bench_graphml(compare, size):
    ranking = sc.Model(graphs.heavy_tailed(size, 10), 0.1, 0.1).rank()
    graph = nx.from_scipy_sparse_array(ranking.model.network.matrix, create_using=nx.DiGraph)
    nx.set_node_attributes(graph, ranking.to_frame().to_dict("index"))
    compare(
        f"write a ranking of {size:,} agents as GraphML",
        lambda: sc.write_table(ranking, "ours.graphml"),
        {"NetworkX": lambda: nx.write_graphml(graph, "theirs.graphml")},
        target=2,
    )
