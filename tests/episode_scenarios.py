"""Simulated episodes with a known truth, for the tests and for bench/study_episodes.py."""

import numpy as np
import pandas as pd

import socialcausal as sc


def ring(size, reach=2):
    """Row k has the people whom k hears."""
    offsets = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    return ((offsets > 0) & (np.minimum(offsets, size - offsets) <= reach)).astype(float)


def star(size):
    links = np.zeros((size, size))
    links[0, 1:] = links[1:, 0] = 1
    return links


def complete(size):
    return 1 - np.eye(size)


def network(links, groups=1):
    """`groups` copies of the links, side by side."""
    listeners, sources = np.nonzero(links)
    shifts = len(links) * np.arange(groups)[:, None]
    ends = (listeners + shifts).ravel(), (sources + shifts).ravel()
    weights = np.tile(links[listeners, sources], groups)
    return sc.Network.from_edges(*ends, "follows", weights, agents=range(groups * len(links)))


def answers(
    rng, links, groups=12, tasks=4, rounds=3, weight=0.3, pull=0.15, noise=0.3, news=0.0, openness=1,
    voices=1, first=None, heard=1, silent=0,
):  # fmt: skip
    """An array of (groups, tasks, rounds, people), who move toward those they hear and toward the truth, 0.

    `news` moves everyone in an episode alike. `openness` and `voices` are (groups, people), and `heard` is
    (groups, tasks), with 0 for a control. A share `silent` of the answers is never given: nobody hears
    those, and they are NaN.
    """
    shape = groups, tasks, len(links)
    attention = links * np.broadcast_to(voices, (groups, len(links)))[:, None]
    openness = np.broadcast_to(openness, (groups, len(links)))[:, None]
    found = [rng.normal(size=shape) if first is None else first]
    given = rng.random((rounds, *shape)) >= silent if silent else np.ones((rounds, *shape), bool)
    for spoke in given[:-1]:
        now = found[-1]
        sums, totals = (np.einsum("gkl,gtl->gtk", attention, x) for x in (now * spoke, spoke))
        gaps = (sums - now * totals) / np.where(totals, totals, 1) * np.asarray(heard)[..., None]
        chance = noise * rng.normal(size=shape) + news * rng.normal(size=(groups, tasks, 1))
        found.append(now + openness * (weight * gaps - pull * now) + chance)
    return np.stack(np.where(given, found, np.nan), axis=2)


def table(values):
    """The long table of such an array. Each group has people and episodes of its own."""
    group, task, step, person = np.indices(values.shape).reshape(4, -1)
    keys = {
        "episode": group * values.shape[1] + task,
        "user": group * values.shape[3] + person,
        "round": step,
    }
    return pd.DataFrame(keys | {"task": task, "score": values.ravel()})


def in_other_units(rng, values):
    sizes = 10 ** rng.uniform(-2, 4, (*values.shape[:2], 1, 1))
    return sizes * (values + rng.normal(0, 5, sizes.shape))


def with_outliers(rng, values, share=0.01):
    return np.where(rng.random(values.shape) < share, values * 1000, values)


def with_gaps(rng, values, share=0.1):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def experiment(rng, links=None, spoil=None, controls=False, **how):
    """A network and its episodes. With `controls`, all hear each other, except in every second task."""
    links = ring(20) if links is None else links
    if controls:
        how["heard"] = np.arange(how.get("tasks", 4)) % 2
    values = answers(rng, links, **how)
    frame = table(values if spoil is None else spoil(rng, values))
    control = {"task": list(range(0, values.shape[1], 2))} if controls else None
    return None if controls else network(links, len(values)), sc.read_episodes(frame, control=control)


def debate(rng, tasks=20, rounds=4, voice=20, options=3, **how):
    """Five agents give probabilities. Agent 2 hardly listens, and counts `voice` times as much as another."""
    leads = np.arange(5) == 2
    people = {"voices": np.where(leads, voice, 1), "openness": np.where(leads, 0.2, 1), "weight": 0.5} | how
    logs = answers(rng, complete(5), 1, tasks * options, rounds, **people).reshape(tasks, options, rounds, 5)
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return sc.read_episodes(shares.transpose(0, 2, 3, 1))
