"""Prints the figures of docs/accuracy.md: chosen sets beside the top n by other scores, and brute force."""

from itertools import combinations

import graphs
import numpy as np
from conftest import DATA

import socialcausal as sc

N, LIARS, FALSE, TRUE = 20, 20, [0.01, 0.99], [0.99, 0.01]
REAL = {
    "wiki-Vote": ("wiki-Vote.txt", "follows"),
    "bitcoin-otc": ("soc-sign-bitcoinotc.csv.gz", "follows"),
    "CollegeMsg": ("CollegeMsg.txt.gz", "influences"),
    "polblogs": ("polblogs.gml", "follows"),
    "email-Eu-core": ("email-Eu-core.txt", "influences"),
}
RIVALS = ("in_degree", "pagerank", "log_score")


def harm(model, liars, defenders):
    result = model.intervene(dict.fromkeys(liars, FALSE) | dict.fromkeys(defenders, TRUE))
    return np.maximum(result.effect[~result.pinned], 0).sum()


def real_graphs():
    print("| graph | model | choose | degree | PageRank | CausalRank | defend | the same three |")
    for name, (file, edges) in REAL.items():
        whole = sc.read_network(DATA / file, edges=edges)
        for rule, net, delta in [("ASL", whole, 0.1), ("NBSL", whole.largest_component(), 0)]:
            rng = np.random.default_rng(0)
            model = sc.Model(net, rng.uniform(0, 0.2, len(net)), delta)
            table = model.rank().to_frame()
            moved = [model.choose(N).totals[-1]]
            moved += [model.intervene(table.nlargest(N, rival).index).total for rival in RIVALS]
            liars = rng.choice(table.nlargest(200, "in_degree").index, LIARS, replace=False)
            left = [model.defend(liars, N, FALSE).totals[-1]]
            left += [harm(model, liars, table.drop(liars).nlargest(N, rival).index) for rival in RIVALS]
            cells = [f"{x:.4g}" for x in moved] + [f"{1 - x / harm(model, liars, []):.1%}" for x in left]
            print(f"| {name} | {rule} | {' | '.join(cells)} |")


def brute_force(size=12, n=3, networks=30):
    print("| model | question | the best set | mean | worst |")
    for rule, delta in [("ASL", 0.1), ("NBSL", 0)]:
        shares = {"choose": [], "defend": []}
        for seed in range(networks):
            net = graphs.heavy_tailed(size, 2, seed)
            model = sc.Model(net, np.random.default_rng(seed).uniform(0, 0.2, size), delta)
            best = max(model.intervene(list(picks)).total for picks in combinations(net.agents, n))
            shares["choose"].append(model.choose(n).totals[-1] / best)
            liars, whole = net.agents[:1], harm(model, net.agents[:1], [])
            sets = (picks for count in range(n + 1) for picks in combinations(net.agents[1:], count))
            least = min(harm(model, liars, picks) for picks in sets)
            undone = model.defend(liars, n, FALSE).undone[-1]
            shares["defend"].append(undone / (1 - least / whole) if least < whole else 1.0)
        for question, found in shares.items():
            hits = sum(share > 1 - 1e-9 for share in found)
            print(f"| {rule} | {question} | {hits} of {networks} | {np.mean(found):.1%} | {min(found):.1%} |")


if __name__ == "__main__":
    real_graphs()
    brute_force()
