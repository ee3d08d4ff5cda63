import io
import pickle

import igraph
import networkx as nx
import pandas as pd
import polars as pl
import pytest

import socialcausal as sc
from socialcausal.cli import main

NET = sc.Network.from_edges(["ann", "bo", "cy"], ["bo", "ann", "ann"], "follows")
PARTIES = {"cy": "007", "stranger": "x", "ann": "=left"}


@pytest.mark.parametrize(
    "table",
    [
        {"party": PARTIES},
        {label: {"party": party} for label, party in PARTIES.items()},
        {"user": list(PARTIES), "party": list(PARTIES.values())},
        pd.Series(PARTIES, name="party"),
        pd.DataFrame({"party": PARTIES}),
        pd.DataFrame(PARTIES.items(), columns=["blog", "party"]),
        pl.DataFrame({"party": list(PARTIES.values()), "user": list(PARTIES)}),
        io.StringIO("blog;party\ncy;007\nstranger;x\nann;=left\nbo;\n"),
    ],
)
def test_attributes_are_matched_by_label_and_stay_text(table):
    found = NET.with_attributes(table).attributes
    assert found.to_dict() == {"party": {"ann": "=left", "bo": None, "cy": "007"}}
    assert NET.attributes.shape == (3, 0)


def test_numbered_agents_and_numbers_as_text():
    ring = sc.Network.ring(3)
    for table in ({2: 1, 0: 0}, pd.DataFrame({"group": [0, None, 1]}), pd.Series([1, 0], [2, 0])):
        assert ring.with_attributes(table).attributes["group"].tolist() == ["0", None, "1"]


def test_attributes_are_replaced_by_name_and_survive():
    net = NET.with_attributes({"age": {"bo": 3}, "party": {"bo": "x"}}).with_attributes({"party": PARTIES})
    copy = net.attributes
    copy.iloc[0, 0] = "changed"
    core = pickle.loads(pickle.dumps(net)).largest_component()
    assert core.attributes.to_dict("list") == {"age": [None, "3"], "party": ["=left", None]}


def test_tables_that_do_not_fit():
    with pytest.raises(sc.InputError, match="no agent is labelled 'x'"):
        NET.with_attributes(io.StringIO("user,party\nx,left"))
    with pytest.raises(sc.InputError, match="'bo' has two rows"):
        NET.with_attributes(io.StringIO("user,party\nbo,left\nbo,right"))


def test_graphs_bring_theirs(tmp_path):
    graph = nx.Graph([("ann", "bo")])
    graph.nodes["bo"]["party"] = 1
    nets = [
        sc.Network.from_networkx(graph),
        *map(sc.read_network, (graph, igraph.Graph.from_networkx(graph))),
    ]
    for write in (nx.write_graphml, nx.write_gexf, nx.write_gml):
        write(graph, tmp_path / "graph")
        nets.append(sc.read_network(tmp_path / "graph"))
    for net in nets:
        assert net.attributes["party"].tolist() == [None, "1"]
        assert "label" not in net.attributes


def test_the_command_takes_users(tmp_path, capsys):
    (graph := tmp_path / "g.csv").write_text("follower,followee\nann,bo\nbo,ann\n")
    (users := tmp_path / "u.csv").write_text("user,party\nann,left\n")
    assert main(["rank", str(graph), "--users", str(users)]) == 0
    assert "'party' for 1" in capsys.readouterr().err
