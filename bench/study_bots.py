"""The tables of docs/accuracy.md. Run as `python bench/study_bots.py DATA_FOLDER`."""

import sys
from pathlib import Path

import numpy as np

import socialcausal as sc

FILES = {"wiki-Vote": "wiki-Vote.txt", "Slashdot": "soc-Slashdot0902.txt.gz"}
LINKS_PER_BOT = 400
DRAWS = 10
DEFENDED = 20


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |")


def gains(net, budget):
    """Each method's mean belief, and the belief that it takes against what "exact" takes."""
    fixed, drawn = sc.bots.METHODS[:2], sc.bots.METHODS[2:]
    chosen = sc.bots.compare(net, budget, methods=fixed)
    draws = [sc.bots.compare(net, budget, methods=drawn, rng=seed).to_frame() for seed in range(DRAWS)]
    frames = dict.fromkeys(fixed, (chosen.to_frame(),)) | dict.fromkeys(drawn, draws)
    exact = chosen.to_frame().loc["exact", "loss"]
    for method, runs in frames.items():
        belief, loss, share, predicted = (
            np.array([frame.loc[method, name] for frame in runs])
            for name in ("belief", "loss", "regular_share", "predicted")
        )
        spread = f" ± {belief.std(ddof=1):.3f}" if len(runs) > 1 else ""
        cells = f"{loss.mean():.3f}", f"{loss.mean() / exact - 1:+.1%}", f"{1 - share.mean():.4f}"
        row(method, f"{belief.mean():.3f}{spread}", *cells, f"{predicted.mean():.3f}")
    return chosen.placement("direct")


def defences(net, bots):
    """The share of the loss won back by shielding, for our choice and for plain rules."""
    ours, exposed = sc.bots.shield(net, bots, DEFENDED), sc.bots.exposure(net, bots)
    hearing = np.flatnonzero(bots)

    def recovered(scores):
        left = bots.copy()
        left[hearing[np.argsort(-scores[hearing], kind="stable")[:DEFENDED]]] = 0
        gain = sc.bots.expected_belief(net, left).mean[-1] - ours.before[-1]
        return gain / (ours.bot_free[-1] - ours.before[-1])

    at_random = np.mean([recovered(np.random.default_rng(seed).random(len(net))) for seed in range(DRAWS)])
    rules = recovered(np.bincount(net.listening.indices)), recovered(exposed.loss), at_random
    row("shield, largest audience, most exposed, random", *(f"{x:.1%}" for x in (ours.recovered, *rules)))


def main(folder):
    for name, file in FILES.items():
        net = sc.read_network(folder / file, edges="follows")
        budget = net.link_count // LINKS_PER_BOT
        print(f"\n{name}, {budget:,} bots")
        defences(net, gains(net, budget))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
