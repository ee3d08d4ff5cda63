"""Reading networks and posts, against pandas, polars, pyarrow and NetworkX.

Our times include building the finished `Network`. The others' stop at two columns of codes.
"""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import socialcausal as sc


def random_edges(count, size):
    """Followers at random, and followees with a heavy tail."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(size)
    return pl.DataFrame(
        {"u": rng.integers(size, size=count), "v": ids[(size * rng.random(count) ** 3).astype(int)]}
    )


def pandas_codes(path, **options):
    return pd.factorize(pd.read_csv(path, **options).iloc[:, :2].to_numpy().ravel())


def polars_codes(path):
    frame = pl.read_csv(path, infer_schema=False)
    return pl.concat(frame.get_columns()).cast(pl.Categorical).to_physical()


def named(edges):
    return edges.select(u="account_" + pl.col("u").cast(str), v="account_" + pl.col("v").cast(str))


def arrow_codes(path):
    texts = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(("source", "target"), pyarrow.string()))
    table = pyarrow.csv.read_csv(path, convert_options=texts)
    return pyarrow.chunked_array(table["source"].chunks + table["target"].chunks).dictionary_encode()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("labels", ["numbered", "named"])
def bench_ten_million_edges(compare, tmp_path, labels, weighted):
    edges = random_edges(10_000_000, 1_000_000)
    edges = (named(edges) if labels == "named" else edges).rename({"u": "source", "v": "target"})
    if weighted:
        edges = edges.with_columns(weight=np.random.default_rng(1).random(len(edges)))
    edges.write_csv(path := tmp_path / "edges.csv")
    del edges

    def ours():
        return sc.read_network(path, "follows")

    # Each side may be timed only once, so neither should pay for the first use of its memory.
    assert len(ours()) == len(pandas_codes(path)[1])
    work = f"read 10 million {labels}{', weighted' * weighted} edges"
    compare(work, ours, {"pandas read_csv and factorize": lambda: pandas_codes(path)}, target=1 / 1.5)
    if labels == "named" and not weighted:  # the lead for which we keep a scanner of our own
        compare(work, ours, {"pyarrow read_csv and dictionary_encode": lambda: arrow_codes(path)}, target=2)
    path.unlink()


@pytest.mark.parametrize(("count", "size"), [(2_000_000, 200_000), (1_000, 100)])
def bench_named_edges(compare, tmp_path, count, size):
    names = named(random_edges(count, size)).rename({"u": "follower", "v": "followee"})
    names.write_csv(path := tmp_path / "edges.csv")
    baselines = {
        "pandas read_csv and factorize": lambda: pandas_codes(path, dtype=object, na_filter=False),
        "polars read_csv and Categorical": lambda: polars_codes(path),
    }
    compare(f"read {count:,} edges between names", lambda: sc.read_network(path), baselines)


def bench_slashdot(compare, data):
    path = data / "soc-Slashdot0902.txt.gz"
    baselines = {"NetworkX read_edgelist": lambda: nx.read_edgelist(path, create_using=nx.DiGraph)}
    compare("read Slashdot", lambda: sc.read_network(path, "follows"), baselines, target=5)


def bench_graphml(compare, data):
    path = data / "mention.graphml.gz"
    baselines = {"NetworkX read_graphml": lambda: nx.read_graphml(path)}
    compare("read GraphML, 15,159 edges", lambda: sc.read_network(path, "influences"), baselines)


def pandas_beliefs(path, agents):
    posts = pd.read_csv(path, parse_dates=["time"])
    share = posts["score"].clip(0.001, 0.999)
    days = posts["time"].dt.floor("D")
    odds = np.log(share / (1 - share)).groupby([days, posts["user"]]).mean().unstack()
    odds = odds.reindex(index=pd.date_range(days.min(), days.max()), columns=agents).to_numpy()
    return -np.log1p(np.exp(np.stack([-odds, odds], axis=-1)))


@pytest.mark.parametrize(("count", "size"), [(2_000_000, 10_000), (2_000, 20)])
def bench_posts(compare, tmp_path, count, size):
    rng = np.random.default_rng(0)
    names = np.array([f"user{k}" for k in range(size)])
    seconds = np.sort(rng.integers(200 * 86400, size=count))
    times = (np.datetime64("2024-01-01") + seconds.astype("m8[s]")).astype("M8[ms]")
    posts = pl.DataFrame(
        {"user": rng.choice(names, count), "time": times, "score": rng.random(count).round(6)}
    )
    posts.write_csv(path := tmp_path / "posts.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    net = sc.Network.from_edges(names, np.roll(names, 1), "follows")
    np.testing.assert_allclose(sc.read_posts(path, net).log_shared, pandas_beliefs(path, net.agents))
    baselines = {"pandas read_csv and groupby": lambda: pandas_beliefs(path, net.agents)}
    compare(f"read {count:,} posts into days", lambda: sc.read_posts(path, net), baselines)
