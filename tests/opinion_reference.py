"""Friedkin and Johnsen's model by its definition: the step as a dense matrix, raised to a high power."""

import numpy as np

import socialcausal as sc


def step_matrix(model, pins=()):
    """The step on (opinions, innate opinions). A pinned agent's row keeps its opinion."""
    size = len(model.network)
    delta, step = np.broadcast_to(model.stubbornness, size), np.eye(2 * size)
    step[:size] = np.c_[(1 - delta)[:, None] * model.network.listening.toarray(), np.diag(delta)]
    step[list(pins)] = np.eye(2 * size)[list(pins)]
    return step


def settled(model, pins=None):
    """The opinions after 2^60 steps, with `pins` from position to opinion."""
    step, start = step_matrix(model, pins or ()), np.r_[model.innate, model.innate]
    start[list(pins or ())] = list((pins or {}).values())
    for _ in range(60):
        step = step @ step
        step /= step.sum(axis=1, keepdims=True)
    return (step @ start)[: len(model.innate)]


def effects(model, opinion):
    before = settled(model)
    return np.array([before - settled(model, {m: opinion}) for m in range(len(before))])


def random_model(seed, size=14):
    """Directed and weighted, in one to three parts, with stubbornness of 0 and 1, on a scale of its own."""
    rng = np.random.default_rng(seed)
    part = rng.integers(1 + seed % 3, size=size)
    weights = rng.random((size, size)) * (rng.random((size, size)) < 0.4) * (part[:, None] == part)
    weights[:2] = rng.random((2, size)) * (rng.random((2, size)) < 0.3)  # two who listen across the parts
    weights[2:, :2] *= seed % 2
    net = sc.Network.from_adjacency(weights, "follows")
    mixed = rng.choice([0, 0, 1, rng.random()], size)
    stubbornness = [rng.uniform(0.05, 1, size), mixed, 0, mixed * (part == 0), 1e-12][seed % 5]
    centre, unit = [(0, 1), (3e4, 1e4), (0, 1e-9), (1e6, 10)][seed % 4]
    return sc.FriedkinJohnsen(net, centre + unit * rng.normal(size=size), stubbornness)
