import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import best_seconds
from scipy import sparse
from threadpoolctl import threadpool_limits

import socialcausal as sc

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import episode_scenarios as scenarios

RESAMPLES = 200


def numpy_terms(x, moves, links, within):
    """The terms and the move, for each round and seat. `links` join seats, and `within` is their episodes."""
    rows, before = [], np.zeros((2, x.shape[1]))
    present = 1.0 - np.isnan(x).all(axis=0)
    for t in range(len(x) - 1):
        given, known = ~np.isnan(x[t]) * 1.0, np.nan_to_num(x[t])
        with np.errstate(invalid="ignore", divide="ignore"):
            gap = np.nan_to_num(links @ known / (links @ given) - x[t])
            others = (np.bincount(within, known)[within] - known) / (np.bincount(within, given)[within] - 1)
        crowd, ones = np.nan_to_num(others - x[t]), np.ones(len(gap))
        last = np.nan_to_num(x[t] - x[max(0, t - 1)])
        terms = [gap, before[0], crowd, before[1], crowd * abs(crowd), last, ones * (t == 0), ones * (t > 0)]
        lost = links @ (present - given) / np.maximum(links @ present, 1)
        rows.append(np.column_stack([*terms, lost * (crowd - gap), moves[t]]))
        before = gap, crowd
    return np.stack(rows)


def numpy_fit(x, moves, links, within, groups):
    """The pooled weight and its resamples, from states and links that are ready. It fits no one's traits."""
    rows, rng = numpy_terms(x, moves, links, within), np.random.default_rng(0)
    seen = ~np.isnan(rows[..., -1])
    rows, groups = rows[seen], np.broadcast_to(groups, seen.shape)[seen]
    parts = [rows[groups == group] for group in np.unique(groups)]
    samples = (
        np.concatenate([parts[g] for g in rng.integers(len(parts), size=len(parts))])
        for _ in range(RESAMPLES)
    )
    draws = [np.linalg.lstsq(each[:, :-1], each[:, -1])[0][0] for each in samples]
    return np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0][0], np.std(draws)


def bench_fit_episodes_on_becker(compare, data):
    table = pd.read_csv(data / "experiments/becker2017.csv")
    edges = pd.read_csv(data / "experiments/becker2017-links.csv")
    net = sc.Network.from_edges(edges["follower"], edges["followee"], "follows")
    how = {"user": "subject_id", "episode": ["group_number", "task"], "score": "response_*", "scale": "log"}
    episodes = sc.read_episodes(table, **how)

    within, logs = (
        table.groupby(how["episode"]).ngroup(),
        np.log(table.filter(like="response_").where(lambda x: x > 0)),
    )
    centred = logs.sub(logs["response_1"].groupby(within).transform("median"), axis=0)
    spreads = 1.4826 * centred["response_1"].abs().groupby(within).transform("median")
    x = centred.div(spreads, axis=0).to_numpy().T
    sides = np.pad(np.sign(x) * (np.abs(x) > 4), [(1, 1), (0, 0)], constant_values=np.nan)
    slips = (np.abs(x) > 4) & (np.fmax(sides[1:-1] * sides[:-2], sides[1:-1] * sides[2:]) < 1)
    x, moves = np.where(slips, np.nan, x.clip(-4, 4)), np.diff(np.where(np.abs(x) > 4, np.nan, x), axis=0)
    seats = table[["subject_id", "task"]].reset_index()
    pairs = edges.merge(seats, left_on="follower", right_on="subject_id")
    pairs = pairs.merge(seats, left_on=["followee", "task"], right_on=["subject_id", "task"])
    links = sparse.csr_array((np.ones(len(pairs)), (pairs["index_x"], pairs["index_y"])), (len(table),) * 2)
    ready = x, moves, links, within.to_numpy(), table["group_number"].to_numpy()

    fit, (weight, error) = sc.fit_episodes(net, episodes), numpy_fit(*ready)
    assert fit.peer_weight == pytest.approx(weight, abs=1e-3)
    assert fit.draws[:, 0].std() == pytest.approx(error, rel=0.25)
    with threadpool_limits(1):  # threads only slow such small solves
        baselines = {"NumPy loop of lstsq": best_seconds(lambda: numpy_fit(*ready))}
    compare(
        "fit_episodes, Becker 2017, 200 resamples",
        lambda: sc.fit_episodes(net, episodes),
        baselines,
        target=10,
    )


def many_episodes(count):
    """Episodes of five on a ring, four to each group."""
    values = scenarios.answers(np.random.default_rng(0), scenarios.ring(5, 1), count // 4)
    return scenarios.network(scenarios.ring(5, 1), count // 4), scenarios.table(values)


@pytest.mark.parametrize("step", ["read_episodes", "fit_episodes", "forecast", "rank"])
def bench_episodes_grow_with_their_number(compare, step):
    def call(count):
        net, table = many_episodes(count)
        fit = sc.fit_episodes(net, episodes := sc.read_episodes(table))
        return {
            "read_episodes": lambda: sc.read_episodes(table),
            "fit_episodes": lambda: sc.fit_episodes(net, episodes),
            "forecast": lambda: fit.forecast(net, episodes),
            "rank": fit.rank,
        }[step]

    baselines = {"10 × the time of 10,000": 10 * best_seconds(call(10_000))}
    compare(f"{step}, 100,000 episodes of five", call(100_000), baselines, target=0.5, memory=0.5)
