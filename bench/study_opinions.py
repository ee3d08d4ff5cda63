"""Prints the figures of docs/accuracy.md: how each score agrees with harmonic influence on real graphs."""

import numpy as np
from conftest import DATA
from scipy.stats import spearmanr
from study_whatif import REAL

import socialcausal as sc

DELTA, TOP = 0.1, 20


def rivals(net):
    rng, size = np.random.default_rng(0), len(net)
    table = sc.Model(net, 0.1, DELTA).rank(method="exact").to_frame().loc[net.agents]
    opinions = sc.FriedkinJohnsen(net, rng.normal(size=size), DELTA)
    return {
        "PageRank": table["pagerank"],
        "DeGroot's weight": net.perron(),
        "CausalRank, d = 0.1": table["log_score"],
        "CausalRank, d = 1": sc.Model(net, 1, DELTA).rank(method="exact").log_scores,
        "unequal stubbornness": opinions.replace(stubbornness=rng.beta(0.5, 4.5, size))
        .rank(method="exact")
        .air,
        "mean effect of a neutral pin": opinions.rank(score="damped", damping=0, method="exact").air,
    }


if __name__ == "__main__":
    for row, (name, (file, edges)) in enumerate(REAL.items()):
        net = sc.read_network(DATA / file, edges=edges).largest_component()
        harmonic, others = sc.FriedkinJohnsen(net, 0, DELTA).rank(method="exact").harmonic, rivals(net)
        if not row:
            print("| graph |", " | ".join(others), "|")
        leaders = np.argsort(-harmonic)[:TOP]
        cells = [
            f"{spearmanr(harmonic, x)[0]:.3f} ({np.isin(np.argsort(-np.asarray(x))[:TOP], leaders).sum()})"
            for x in others.values()
        ]
        print(f"| {name} |", " | ".join(cells), "|")
