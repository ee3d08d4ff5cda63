"""The figures of docs/estimation.md: python bench/study_estimation.py accuracy|coverage|null|real."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import socialcausal as sc

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import opinions  # noqa: E402

DATA = Path(os.environ.get("SOCIALCAUSAL_DATA", ROOT.parent / "shared" / "data"))
SIZE = 50
OTHERS = ~np.eye(SIZE, dtype=bool)
SCENARIOS = [(20_000, "none"), (20_000, "unheard"), (20_000, "unrecorded"), (2000, "none"), (200, "none")]


def row(*cells):
    print("| " + " | ".join(f"{x:.2f}" if isinstance(x, float) else str(x) for x in cells) + " |", flush=True)


def simulated(seed, steps, silence):
    """Four posts in five are never made ("unheard") or are lost afterward ("unrecorded")."""
    rng = np.random.default_rng(seed)
    net = opinions.follower_graph(SIZE, rng)
    weights, delta, informativeness = opinions.hidden_model(net, rng)
    logs = opinions.learning(weights, informativeness, steps + 1, rng, 0.2 if silence == "unheard" else 1)
    if silence == "unrecorded":
        logs = opinions.with_gaps(logs, 0.2, rng)
    hidden = sc.Network((weights / (1 - delta[:, None])).T)
    return net, logs, sc.Model(hidden, informativeness, delta, effect_on="shared")


def algorithm2_effects(net, logs, delta):
    """Given each agent's true δ. (128) is linear in δ, so two runs give it."""
    low, high = (sc.gcl(net, delta=x, truth=0, log_shared=logs).informativeness for x in (0, 0.5))
    informativeness = low + 2 * delta[:, None] * (high - low)
    return sc.Model(net, informativeness, delta, effect_on="shared").influence().matrix


def accuracy(runs):
    row(
        "steps",
        "silence",
        "Spearman: fit (worst)",
        "Algorithm 2",
        "error in C: fit (worst)",
        "Algorithm 2",
        "supported",
    )
    for steps, silence in SCENARIOS:
        results = []
        for seed in range(runs):
            net, logs, model = simulated(seed, steps, silence)
            fit, true = sc.fit(net, log_shared=logs), model.influence().matrix * OTHERS
            found = [
                x * OTHERS for x in (fit.model.influence().matrix, algorithm2_effects(net, logs, model.delta))
            ]
            agreement = [spearmanr(np.abs(x).sum(axis=1), true.sum(axis=1))[0] for x in found]
            errors = [np.linalg.norm(x - true) / np.linalg.norm(true) for x in found]
            results.append([*agreement, *errors, fit.adjusted])
        mean, least, most = (summary(results, axis=0) for summary in (np.mean, np.min, np.max))
        agreement, error = f"{mean[0]:.3f} ({least[0]:.3f})", f"{mean[2]:.2f} ({most[2]:.2f})"
        row(steps, silence, agreement, mean[1], error, mean[3], f"{mean[4]:.0%}")


def coverage(runs):
    row("steps", "silence", "effects", "AIR", "scores", "ranks")
    for steps, silence in SCENARIOS:
        shares = []
        for seed in range(runs):
            net, logs, model = simulated(seed, steps, silence)
            fit = sc.fit(net, log_shared=logs, rng=seed)
            effects, ranks = fit.influence_intervals(resamples=99), fit.rank_intervals(resamples=99)
            true = model.rank(damping=ranks.ranking.damping)
            triples = [
                (effects.low[OTHERS], model.influence().matrix[OTHERS], effects.high[OTHERS]),
                (ranks.air_low, true.air, ranks.air_high),
                (ranks.score_low, true.scores, ranks.score_high),
                (ranks.rank_low, true.ranks, ranks.rank_high),
            ]
            shares.append([np.mean((low <= x) & (x <= high)) for low, x, high in triples])
        row(steps, silence, *(f"{share:.0%}" for share in np.mean(shares, axis=0)))


def null(runs):
    shapes = [(50, 2000), (300, 200), (12, 3000), (20, 3000), (5, 5000)]
    complete = (20, 5)
    row(
        "shared shock",
        "silence",
        *(f"{size} × {steps}{', complete' * (size in complete)}" for size, steps in shapes),
    )
    shocks = {"none": (0, False), "weak": (0.2, False), "strong": (1, False), "strong, remembered": (1, True)}
    for name, shock in shocks.items():
        for silent in (False, True):
            counts = np.zeros(len(shapes), int)
            for seed, shape in np.ndindex(runs, len(shapes)):
                rng, (size, steps) = np.random.default_rng(seed), shapes[shape]
                logs = opinions.independent(size, steps, rng, *shock)
                if silent:
                    logs = opinions.with_gaps(logs, rng.beta(1, 4, size), rng)
                net = (
                    sc.Network.fully_connected(size)
                    if size in complete
                    else opinions.follower_graph(size, rng)
                )
                counts[shape] += sc.fit(net, log_shared=logs).supported
            row(name, "yes" if silent else "no", *counts)


def real_sets():
    for name in ("elon_musk", "ben"):
        net = sc.read_network(DATA / f"twitter-epfl/{name}_original_combination_matrix.npy")
        source = DATA / f"twitter-epfl/{name}_beliefs.txt"
        yield name, net, sc.read_posts(source, net, layout="wide", scale="log-odds", repeats="silence")
    for edges in ("follows", "influences"):
        net = sc.read_network(DATA / "twitter-delhi/edges_twitter.txt", edges)
        yield f"delhi, {edges}", net, sc.read_posts(DATA / "twitter-delhi/opinion_twitter.txt", net)


def real(_):
    for name, net, posts in real_sets():
        fit, paper = sc.fit(net, posts, rng=0), sc.gcl(net, posts, 0)
        print(f"## {name}\n{fit.summary()}\n{fit.rank_intervals(top=3).top(4).round(3).to_string()}")
        hub, ranking = np.argmax(np.bincount(net.listening.indices)), paper.model.rank()
        ratios = posts.log_shared[:, :, paper.truth] - posts.log_shared[:, :, 1 - paper.truth]
        latest = np.maximum.accumulate(~np.isnan(ratios) * np.arange(len(ratios))[:, None], axis=0)
        sentiment = np.nan_to_num(np.take_along_axis(ratios, latest, axis=0)).mean(axis=0)
        print(
            f"{paper.summary()}\nAlgorithm 2's Spearman with mean sentiment: "
            f"{spearmanr(-ranking.ranks, sentiment)[0]:.3f}. The most followed account, {net.agents[hub]}, "
            f"ranks {ranking.ranks[hub]} by Algorithm 2 and {fit.model.rank().ranks[hub]} by fit.\n"
        )


if __name__ == "__main__":
    studies = {"accuracy": (accuracy, 20), "coverage": (coverage, 10), "null": (null, 50), "real": (real, 1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int)
    options = parser.parse_args()
    study, runs = studies[options.study]
    study(options.runs or runs)
