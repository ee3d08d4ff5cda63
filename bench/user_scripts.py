"""What a user would write in place of each command: `python user_scripts.py COMMAND GRAPH OUTPUT [MORE]`.

They use the defaults of the commands, on an edge list of integers where u follows v. They check nothing,
and each imports only what it needs.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse

DELTA = INFORMATIVENESS = 0.1
KEPT = 1 - DELTA
IDLE = INFORMATIVENESS / DELTA  # every agent's log-ratio, as all are equally informed
ROUNDS = 260  # KEPT ** ROUNDS is 1e-12


def read(path):
    """The labels, and who hears whom, without self-loops."""
    ends = pd.read_csv(path, sep=r"\s+", comment="#", header=None).to_numpy()
    codes, labels = pd.factorize(ends.ravel())
    u, v = codes.reshape(-1, 2)[ends[:, 0] != ends[:, 1]].T
    return labels, sparse.csr_array((np.ones(len(u), bool), (u, v)), (len(labels),) * 2).astype(float)


def averaging(links):
    links = links + sparse.eye_array(links.shape[0])
    return (sparse.diags_array(1 / links.sum(axis=1)) @ links).tocsr()


def fall(shift, kept=KEPT, idle=IDLE):
    """The effect, from the change in the shared log-ratio."""
    return 1 / (1 + np.exp(-idle)) - 1 / (1 + np.exp(-idle - shift / kept))


def inverse(links, kept=KEPT):
    matrix = np.eye(links.shape[0]) - kept * averaging(links).toarray()
    return np.linalg.inv(matrix)


def all_pairs(links):
    return effects_of(inverse(links))


def effects_of(shares, kept=KEPT, idle=IDLE):
    """Entry [k, m] is the effect of m on k, by rank-one updates of one inverse."""
    effects = fall(shares * (-idle / shares.diagonal()), kept, idle)
    np.fill_diagonal(effects, 0)
    return effects


def pinned(listening, group, shifts):
    """The change in everyone's log-ratio while `group` is shifted. It is quicker than a sparse LU."""
    change = np.zeros(listening.shape[0])
    for _ in range(ROUNDS):
        change = KEPT * (listening @ change)
        change[group] = shifts
    return change


def scores(effects):
    vector = np.ones(len(effects))
    for _ in range(100):
        product = vector @ effects
        previous, vector = vector, (vector + product / product.sum()) / 2
        if np.abs(vector - previous).max() < 1e-12:
            break
    return vector


def rank(labels, links):
    return pd.DataFrame({"agent": labels, "score": scores(all_pairs(links))}).sort_values("score")[::-1]


def pairs(labels, links):
    index = pd.MultiIndex.from_product([labels, labels], names=["source", "target"])
    table = pd.Series(all_pairs(links).T.ravel(), index, name="effect")
    return table.sort_values(ascending=False).reset_index()


def intervene(labels, links, *agents):
    group = pd.Index(labels).get_indexer(list(map(int, agents)))
    effects = fall(pinned(averaging(links), group, -IDLE))
    return pd.DataFrame({"agent": labels, "effect": effects}).drop(group)


def dose_response(labels, links, agent):
    place, doses = pd.Index(labels).get_loc(int(agent)), np.linspace(0.01, 0.99, 21)
    shares = np.delete(pinned(averaging(links), [place], 1.0), place)
    means = fall(np.outer(np.log(doses / (1 - doses)) - IDLE, shares)).mean(axis=1)
    return pd.DataFrame({"dose": doses, "mean_effect": means})


def exposure(labels, links, agent):
    return pd.DataFrame({"agent": labels, "effect": all_pairs(links)[pd.Index(labels).get_loc(int(agent))]})


def susceptibility(labels, links):
    return pd.DataFrame({"agent": labels, "exposure": all_pairs(links).sum(axis=1) / (len(labels) - 1)})


def remove(labels, links, removed, liar):
    left = labels != int(removed)
    before = pinned(averaging(links), labels == int(liar), -IDLE)[left]
    after = pinned(averaging(links[left][:, left]), labels[left] == int(liar), -IDLE)
    return pd.DataFrame({"agent": labels[left], "effect": fall(after) - fall(before)})


def greedy(labels, links, against, goal, loss, picks=3):
    """Pin `against` undecided, then pick agents to pin to `goal`, updating the inverse after each."""
    shares, change, free = inverse(links), np.zeros(len(labels)), np.ones(len(labels), bool)
    chosen = list(pd.Index(labels).get_indexer(against))
    for turn in range(len(against) + picks):
        if turn >= len(against):
            gains = (goal - change) / np.where(free, shares.diagonal(), 1)
            losses = loss(fall(change[:, None] + shares * gains))
            totals = free @ losses - losses.diagonal()
            chosen.append(np.where(free, totals, np.inf).argmin())
        pick = chosen[turn]
        column = shares[:, pick] / shares[pick, pick]
        change += column * ((-IDLE if turn < len(against) else goal) - change[pick])
        shares -= np.outer(column, shares[pick])
        free[pick] = False
    return pd.DataFrame({"agent": labels[chosen[len(against) :]]})


def choose(labels, links):
    return greedy(labels, links, [], -IDLE, lambda effects: -np.abs(effects))


def defend(labels, links, liar):
    return greedy(labels, links, [int(liar)], np.log(99) - IDLE, lambda effects: np.maximum(effects, 0))


def bots(labels, links, budget, theta=0.5, eta=0.9, steps=100):
    """The exact placement, with a heap, and the mean belief that it leaves."""
    import heapq

    links = links + sparse.diags_array((links.sum(axis=1) == 0).astype(float))
    heard, hearers, placed = links.sum(axis=1), links.sum(axis=0), np.zeros(len(labels))
    heap = list(zip((-hearers / (heard + 1)).tolist(), range(len(labels)), strict=True))
    heapq.heapify(heap)
    for _ in range(int(budget)):
        k = heap[0][1]
        placed[k] += 1
        voices = heard[k] + placed[k]
        heapq.heapreplace(heap, (-hearers[k] * heard[k] / (voices * (voices + 1)), k))
    alpha = np.ones(len(labels))
    for _ in range(steps):
        alpha = (1 - eta) * (alpha + theta) + eta * (links @ alpha + placed) / (heard + placed)
    return pd.DataFrame({"belief": [alpha.mean() / (2 + (1 - eta) * steps)]})


def regressions(heard, earlier, later):
    """Non-negative ones, with no shrinkage or test."""
    from scipy.optimize import nnls

    weights = np.zeros((len(heard),) * 2)
    earlier, later = (np.ascontiguousarray((x - x.mean(axis=0)).T) for x in (earlier, later))
    for k, speakers in enumerate(heard):
        weights[k, speakers] = nnls(earlier[speakers].T, later[k])[0]
    return weights


def log_odds(labels, posts):
    wide = pd.read_csv(posts).pivot(index="time", columns="user", values="score")[labels].to_numpy()
    return np.log(wide / (1 - wide))


def fitted_ranking(labels, weights, means):
    shares = np.linalg.inv(np.eye(len(labels)) - weights)
    after = means[:, None] - shares * (means / shares.diagonal())
    effects = np.abs(1 / (1 + np.exp(-means[:, None])) - 1 / (1 + np.exp(-after)))
    np.fill_diagonal(effects, 0)
    return {"agent": labels, "score": scores(effects)}


def from_posts(labels, links, posts, save=None):
    odds = log_odds(labels, posts)
    weights = regressions(averaging(links).tolil().rows, odds[:-1], odds[1:])
    if save:
        kept = sparse.coo_array(weights)
        np.savez(save, values=kept.data, places=kept.coords, odds=odds)
    return fitted_ranking(labels, weights, odds.mean(axis=0))


def from_saved(labels, links, path):
    with np.load(path) as saved:
        weights = sparse.coo_array((saved["values"], saved["places"]), links.shape).toarray()
        return fitted_ranking(labels, weights, saved["odds"].mean(axis=0))


def compare(labels, links, *paths, resamples=20, block=10):
    """The change in the mean harmonic influence, with an interval from a moving block bootstrap."""
    rng, heard, found = np.random.default_rng(0), averaging(links).tolil().rows, []
    for path in paths:
        with np.load(path) as saved:
            odds = saved["odds"]
        starts = rng.integers(len(odds) - block, size=(resamples, len(odds) // block, 1))
        for rows in [np.arange(len(odds) - 1), *(starts + np.arange(block)).reshape(resamples, -1)]:
            weights = regressions(heard, odds[rows], odds[rows + 1])
            found.append(reach(np.linalg.inv(np.eye(len(labels)) - weights)).mean())
    changes = np.subtract(*np.reshape(found, (2, -1))[::-1])
    return {
        "change": changes[:1],
        "low": np.quantile(changes[1:], 0.05),
        "high": np.quantile(changes[1:], 0.95),
    }


@cache
def table(path):
    return pd.read_csv(path)


def values(labels, path):
    """The second column of a file with a row for each of the agents 0, 1, 2 and so on."""
    return table(path).iloc[:, 1].to_numpy()[labels]


def solve(listening, kept, right, guess=None):
    """x = kept · (listening @ x) + right, by the quicker of LAPACK and BiCGSTAB."""
    if len(right) < 300:
        return np.linalg.solve(np.eye(len(right)) - np.reshape(kept, (-1, 1)) * listening.toarray(), right)
    from scipy.sparse import linalg

    pivots = 1 - kept * listening.diagonal()
    system = linalg.LinearOperator(
        listening.shape, lambda x: (x - kept * (listening @ x)) / pivots, dtype=float
    )
    x, failed = linalg.bicgstab(system, right / pivots, guess, rtol=1e-12)
    assert not failed
    return x


def steady_beliefs(labels, links, path):
    listening = averaging(links)
    return {
        "agent": labels,
        "belief_0": 1 / (1 + np.exp(-(listening @ solve(listening, KEPT, values(labels, path))))),
    }


def steady_opinions(labels, links, path):
    listening = averaging(links)
    x = solve(listening, KEPT, DELTA * values(labels, path))
    print(np.square(x - x.mean()).sum(), (listening @ x**2 - 2 * x * (listening @ x) + x**2).sum())
    return {"agent": labels, "opinion": x}


def pin_opinion(labels, links, path, agent, opinion):
    listening, right, free = averaging(links), DELTA * values(labels, path), labels != int(agent)
    before = solve(listening, KEPT, right)
    after = solve(listening, KEPT * free, np.where(free, right, float(opinion)), before)
    return {"agent": labels[free], "effect": (before - after)[free]}


def reach(shares):
    return (shares.sum(axis=0) / shares.diagonal() - 1) / (len(shares) - 1)


def harmonic(labels, links):
    return {"agent": labels, "harmonic": reach(inverse(links))}


def group_means(labels, links, path):
    members = np.eye(2)[values(labels, path)]
    sizes = members.sum(axis=0)
    return {
        "effect": (members.T @ all_pairs(links) @ members / (np.outer(sizes, sizes) - np.diag(sizes))).ravel()
    }


def sensitivity(labels, links):
    """Two scores at three deltas and three strengths of evidence, with one inverse for each delta."""
    ranks = []
    for delta in (DELTA / 2, DELTA, 2 * DELTA):
        shares = inverse(links, 1 - delta)
        for factor in (0.1, 1, 10):
            effects = effects_of(shares, 1 - delta, factor * INFORMATIVENESS / delta)
            vector, totals = scores(effects), effects.sum(axis=0)
            attenuation, damped = 0.5 / max((vector @ effects).sum() / vector.sum(), 1), totals
            for _ in range(20):
                damped = totals + attenuation * (damped @ effects)
            ranks += [1 + np.argsort(np.argsort(-x)) for x in (vector, damped)]
    return {"agent": labels, "best": np.min(ranks, axis=0), "worst": np.max(ranks, axis=0)}


def ban(labels, links, path, count):
    """Greedy, with a solve for each suspect in each round. The suspects are pinned to a belief of 0.05."""
    listening, suspects = averaging(links), pd.Index(labels).get_indexer(table(path)["agent"])
    free, heard = np.ones((2, len(labels)))
    free[suspects] = 0
    right = (1 - free) * (np.log(0.05 / 0.95) - IDLE)

    def harm(banned, guess):
        heard[:], heard[banned] = 1, 0
        left = sparse.csr_array(
            (listening.data * heard[listening.indices], listening.indices, listening.indptr)
        )
        change = solve(left, KEPT * free / np.maximum(left @ heard, 1e-300), right, guess)
        return free @ fall(change), change

    chosen, undone = [], []
    whole, change = harm(chosen, np.full(len(labels), 1e-3))  # from 0, so sparse a right side breaks it down
    for _ in range(int(count)):
        tried = {x: harm([*chosen, x], change) for x in suspects if x not in chosen}
        chosen.append(min(tried, key=lambda x: tried[x][0]))
        left, change = tried[chosen[-1]]
        undone.append(1 - left / whole)
    return {"agent": labels[chosen], "undone": undone}


def episodes(labels, links, path, resamples=200):
    """The pooled weight on the others' mean, with a bootstrap of episodes. It fits nobody's own traits."""
    answers = table(path).pivot(index=["episode", "user"], columns="round", values="score")
    x = answers.to_numpy().reshape(answers.index.levshape[0], -1, answers.shape[1])
    gaps = (x.sum(axis=1, keepdims=True) - x) / (x.shape[1] - 1) - x
    terms = np.stack([gaps[..., :-1], x[..., :-1], np.diff(x)], axis=-1).reshape(len(x), -1, 3)
    moments = np.einsum("eni,enj->eij", terms, terms).reshape(len(x), -1)
    draws = np.random.default_rng(0).integers(len(x), size=(resamples, len(x)))
    sums = np.array([np.bincount(draw, minlength=len(x)) @ moments for draw in draws]).reshape(-1, 3, 3)
    return {"weight": np.quantile(np.linalg.solve(sums[:, :2, :2], sums[:, :2, 2:])[:, 0, 0], [0.05, 0.95])}


def pagerank(labels, links):
    """No script answers the questions that try every agent on a large graph. This is a yardstick."""
    walk, x = averaging(links).T, np.full(len(labels), 1 / len(labels))
    for _ in range(100):
        x = 0.85 * (walk @ x) + 0.15 / len(labels)
    return {"agent": labels, "pagerank": x}


if __name__ == "__main__":
    command, graph, output, *more = sys.argv[1:]
    pd.DataFrame(globals()[command](*read(graph), *more)).to_csv(output, index=False)
