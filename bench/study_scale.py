"""The approximate ranking against the exact one. docs/scale.md sums up its tables.

    python bench/study_scale.py DATA CACHE [NAME ...]

The exact rankings, which take minutes on Slashdot, are kept in the folder CACHE.
"""

import sys
from pathlib import Path

import graphs
import numpy as np
from scipy.stats import kendalltau

import socialcausal as sc

GRAPHS = {
    "email-Eu-core": ("email-Eu-core.txt", "influences"),
    "polblogs": ("polblogs.mtx", "follows"),
    "CollegeMsg": ("CollegeMsg.txt.gz", "influences"),
    "bitcoin-otc": ("soc-sign-bitcoinotc.csv.gz", "follows"),
    "wiki-Vote": ("wiki-Vote.txt", "follows"),
    "mention": ("mention.graphml.gz", "influences"),
}
LARGE = {"Deezer": ("deezer-RO.csv", "both"), "Slashdot": ("soc-Slashdot0902.txt.gz", "follows")}
# These families have a small enough core for an exact ranking of twice the usual size.
SIZE, SPARSER = 10_000, ("geometric", "geometric, directed", "roads", "preferential, directed")
ASL = [(delta, strength) for delta in (0.02, 0.1, 0.5) for strength in (1, 10)]
NBSL = [(0, 1), (0, 10)]


def informativeness(size, strength=1):
    """Drawn from the paper's Table 1, times `strength`."""
    return strength * np.random.default_rng(0).choice(np.ravel(sc.examples.informativeness()), size)


def agreement(approximate, exact):
    """Kendall's τ, and how many of the approximate top 100 are in the exact one or tie with its last."""
    count = min(100, len(exact))
    leaders = np.argsort(-approximate, kind="stable")[:count]
    return kendalltau(approximate, exact)[0], 100 * np.mean(exact[leaders] >= np.sort(exact)[-count] - 1e-9)


def both_rankings(name, model, cache):
    """The approximate ranking, and the exact log-scores and log AIR for the same score."""
    found = model.rank(method="approximate")
    if not (saved := cache / f"{name} {found.score}.npy").exists():
        exact = model.rank(method="exact", score=found.score)
        np.save(saved, [exact.log_scores, exact.log_air])
    return found, *np.load(saved)


def study_defaults(name, net, cache):
    found, scores, _ = both_rankings(name, sc.Model(net, 0.1, 0.1), cache)
    heard, leaders = np.isfinite(scores), np.argsort(-found.log_scores, kind="stable")[:100]
    in_order = np.r_[np.abs(scores[leaders] - np.sort(scores)[::-1][:100]) > 1e-9, True].argmax()
    error, shared = (
        np.abs(found.log_scores[heard] - scores[heard]).mean(),
        agreement(found.log_scores, scores)[1],
    )
    figures = f"{in_order} | {shared:.0f} | {error:.3%} | {found.error:.3%}"
    print(f"| {name} | {len(net):,} | {found.score} | {figures} |", flush=True)


def study_settings(name, net, settings, cache):
    """Print the worst of each figure over the settings."""
    rows = []
    for delta, strength in settings:
        model = sc.Model(net, informativeness(len(net), strength), delta)
        found, scores, air = both_rankings(f"{name} {delta} {strength}", model, cache)
        rows.append([*agreement(found.log_scores, scores), *agreement(found.log_air, air), -found.error])
        print(name, delta, strength, found.score, np.round(np.abs(rows[-1]), 4), file=sys.stderr, flush=True)
    figures = "{:.3f} | {:.0f} | {:.3f} | {:.0f} | {:.4f}".format(*np.abs(np.min(rows, axis=0)))
    print(f"| {name} | {len(net):,} | {'ASL' if settings[0][0] else 'NBSL'} | {figures} |", flush=True)


def main(data, cache, *names):
    data, cache = Path(data), Path(cache)
    cache.mkdir(parents=True, exist_ok=True)
    print("| graph | agents | score | in order | top 100 | true error | reported |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for name in filter(lambda name: not names or name in names, [*graphs.FAMILIES, *LARGE]):
        if name in LARGE:
            study_defaults(name, sc.read_network(data / LARGE[name][0], LARGE[name][1]), cache)
        else:
            study_defaults(name, graphs.FAMILIES[name](SIZE * (1 + (name in SPARSER))), cache)
    print("\n| graph | agents | model | τ | top 100 | τ of AIR | top 100 by AIR | reported error |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for name in filter(lambda name: not names or name in names, GRAPHS):
        net = sc.read_network(data / GRAPHS[name][0], GRAPHS[name][1])
        study_settings(name, net, ASL, cache)
        if not net.is_strongly_connected:
            name, net = f"{name}, largest component", net.largest_component()
            study_settings(name, net, ASL, cache)
        study_settings(name, net, NBSL, cache)


if __name__ == "__main__":
    main(*sys.argv[1:])
