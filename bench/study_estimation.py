"""The figures of docs/accuracy.md. Run it with --help for the studies."""

import argparse
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csgraph
from scipy.stats import spearmanr

import socialcausal as sc

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import opinions  # noqa: E402
import worlds  # noqa: E402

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
            results.append([*agreement, *errors, fit.supported])
        mean, least, most = (summary(results, axis=0) for summary in (np.mean, np.min, np.max))
        agreement, error = f"{mean[0]:.3f} ({least[0]:.3f})", f"{mean[2]:.2f} ({most[2]:.2f})"
        row(steps, silence, agreement, mean[1], error, mean[3], f"{mean[4]:.0%}")


def coverage(runs):
    row("steps", "silence", "effects", "harmonic influence", "scores", "ranks")
    for steps, silence in SCENARIOS:
        shares = []
        for seed in range(runs):
            net, logs, model = simulated(seed, steps, silence)
            fit = sc.fit(net, log_shared=logs, rng=seed)
            effects, ranks = fit.influence_intervals(resamples=99), fit.rank_intervals(resamples=99)
            true = model.rank(score="harmonic")
            triples = [
                (effects.low[OTHERS], model.influence().matrix[OTHERS], effects.high[OTHERS]),
                (ranks.air_low, true.air, ranks.air_high),
                (ranks.score_low, true.scores, ranks.score_high),
                (ranks.rank_low, true.ranks, ranks.rank_high),
            ]
            shares.append([np.mean((low <= x) & (x <= high)) for low, x, high in triples])
        row(steps, silence, *(f"{share:.0%}" for share in np.mean(shares, axis=0)))


def real_graph(name, edges, **how):
    """Its largest strong component, in two camps by the sign of Fiedler's vector."""
    links = sc.read_network(DATA / name, edges, self_loops=False, **how).largest_component().listening
    heard = (links.toarray() > 0) & ~np.eye(links.shape[0], dtype=bool)
    fiedler = np.linalg.eigh(csgraph.laplacian(1.0 * (heard | heard.T), normed=True))[1][:, 1]
    return lambda _: (np.argwhere(heard), 1 * (fiedler > 0))


def null(runs):
    """How often influence is claimed where there is none."""
    nulls, opposite = dict(worlds.NULLS), worlds.NULLS["one shock, with opposite signs"]["news"]
    graphs = {
        "polblogs": partial(real_graph, "polblogs.gml", "follows"),
        "Congress": partial(real_graph, "congress/congress.edgelist", "influences"),
        "Delhi": partial(real_graph, "twitter-delhi/edges_twitter.txt", "follows"),
    }
    for name, graph in graphs.items() if DATA.exists() else ():
        for kind, news in {
            "camps": worlds.camp_news,
            "opposite signs": opposite,
            "along links": worlds.local,
        }.items():
            nulls[f"{name}, {kind}"] = worlds.NO_INFLUENCE | {"graph": graph(), "news": news, "steps": 200}
    row("no influence", "supported")
    shares = []
    for name, options in nulls.items():
        shares.append(np.mean([worlds.world(seed, **options).fit().supported for seed in range(runs)]))
        row(name, f"{shares[-1]:.0%}")
    row("mean", f"{np.mean(shares):.1%}")


def size(runs):
    """Ratios to the truth are medians. The effects are those of the five most followed, on everyone."""
    row("world", "found", "weight / truth", "its interval covers", "effects / truth", "Spearman, top 60")
    for name, options in worlds.INFLUENCED.items():
        results = []
        for seed in range(runs):
            world = worlds.world(seed, **options)
            fit, top, weight = world.fit(), world.most_followed(60), world.peer_weight
            effects = fit.model.influence(top[:5]).matrix[others(world)[top[:5]]].sum()
            low, high = fit.peer_interval
            results.append([
                fit.supported, fit.peer_weight / weight, low <= weight <= high,
                effects / max(world.effects()[top[:5]].sum(), 1e-9),
                spearmanr(fit.rank().air[top], world.harmonic()[top])[0],
            ])  # fmt: skip
        mean, median = np.nanmean(results, axis=0), np.median(results, axis=0)
        row(name, f"{mean[0]:.0%}", median[1], f"{mean[2]:.0%}", median[3], mean[4])


def others(world):
    return ~np.eye(len(world.net), dtype=bool)


def effects(runs):
    """How often 90% intervals hold the effects of the five most followed."""
    row("world", "on anyone", "on their followers")
    for name, options in worlds.INFLUENCED.items():
        if options["weight"] == 0.3 and name != "clean":
            shares = []
            for seed in range(runs):
                world = worlds.world(seed, **options)
                top = world.most_followed(5)
                ends, true = world.fit().influence_intervals(top, resamples=39), world.effects()[top]
                covered, pairs = (ends.low <= true) & (true <= ends.high), others(world)[top]
                shares.append([covered[pairs].mean(), covered[pairs & (world.weights.T[top] > 0)].mean()])
            row(name, *(f"{share:.0%}" for share in np.mean(shares, axis=0)))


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
        print(f"## {name}\n{fit.summary()}\nDetectable weight: {fit.detectable:.2g}. Errors: {fit.errors}")
        hub, ranking = np.argmax(np.bincount(net.listening.indices)), paper.model.rank()
        ratios = posts.log_shared[:, :, paper.truth] - posts.log_shared[:, :, 1 - paper.truth]
        latest = np.maximum.accumulate(~np.isnan(ratios) * np.arange(len(ratios))[:, None], axis=0)
        sentiment = np.nan_to_num(np.take_along_axis(ratios, latest, axis=0)).mean(axis=0)
        print(
            f"{paper.summary()}\nAlgorithm 2's Spearman with mean sentiment: "
            f"{spearmanr(-ranking.ranks, sentiment)[0]:.3f}. The most followed account, {net.agents[hub]}, "
            f"ranks {ranking.ranks[hub]} by Algorithm 2 and {fit.rank().ranks[hub]} by fit.\n"
        )


if __name__ == "__main__":
    studies = {"null": (null, 100), "size": (size, 100), "effects": (effects, 100), "real": (real, 1)}
    studies |= {"accuracy": (accuracy, 20), "coverage": (coverage, 5)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--runs", type=int)
    options = parser.parse_args()
    study, runs = studies[options.study]
    study(options.runs or runs)
