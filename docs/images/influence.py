"""Draws the README's picture from made-up data. Run it as `python docs/images/influence.py`."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.legend import Legend

import socialcausal as sc

# The tutorial's accounts: they follow each other at random, and all trust user07 five times as much.
rng = np.random.default_rng(0)
names = np.array([f"user{number:02}" for number in range(20)])
follower, followee = np.nonzero((rng.random((20, 20)) < 0.25) & ~np.eye(20, dtype=bool))
edges = names[follower], names[followee], "follows"
graph = sc.Network.from_edges(*edges, agents=names).with_attributes(
    {name: name == "user07" for name in names}
)
hidden = sc.Network.from_edges(*edges, np.where(followee == 7, 5.0, 1.0), agents=names)
posts = sc.simulate(hidden, sc.Gaussian(np.tile([0, 0.6], (20, 1))), steps=1000, delta=0.3, rng=0)

figure = plt.figure(figsize=(11, 4), layout="constrained")
left, right = figure.subfigures(1, 2, width_ratios=(4, 5))
left.suptitle("From the graph alone", x=0.01, ha="left", size=14, weight="bold")
sc.Model(graph, 0.1, delta=0.1).rank().plot(left.add_subplot(), kind="network")
right.suptitle("From the graph and the posts", x=0.01, ha="left", size=14, weight="bold")
sc.fit(graph, posts, rng=0).rank_intervals().plot(right.add_subplot(), top=8)
for legend in figure.findobj(Legend):  # the README's caption explains the colours
    legend.set_visible(False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
