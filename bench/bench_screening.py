"""The questions that try every agent, past the factorization's reach. Accuracy is in study_screening.py."""

import graphs
import pytest
from bench_scale import MILLION, pagerank_seconds
from study_screening import FALSE, liars

import socialcausal as sc

CASES = [
    ("heavy-tailed, directed", 300_000),
    ("regular", 300_000),
    ("roads", 300_000),
    ("heavy-tailed, directed", MILLION),
]


@pytest.mark.parametrize(("family", "size"), CASES)
def bench_questions(compare, family, size):
    net = graphs.FAMILIES[family](size)
    baseline, group = {"100 PageRank iterations": pagerank_seconds(net)}, liars(net)
    for name, ask in {
        "choose 20": lambda model: model.choose(20),
        "defend 20": lambda model: model.defend(group, 20, FALSE),
        "exposure": lambda model: model.exposure(net.agents[len(net) // 2]),
        "susceptibility": lambda model: model.susceptibility(),
    }.items():
        work = f"{name}, {family}, {size:,} agents"
        compare(work, lambda ask=ask: ask(sc.Model(net, 0.1, 0.1)), baseline, target=1 / 40)
