import csv
import json
import os
import stat

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import socialcausal as sc
from socialcausal.output import writers

AWKWARD = [
    "Pat Example",
    "007",
    "7",
    "NA",
    "1.10",
    "1.1",
    'say "hi"',
    "a,b",
    "a\nb",
    "a\tb",
    "<b>&",
    "é李",
    "-5",
]
FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@ann", " =1", "\t1", "'=1"]


def table(labels):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=len(labels)) * 10.0 ** rng.integers(-300, 300, len(labels))
    return pd.DataFrame({"rank": np.arange(len(labels)), "score": scores}, pd.Index(labels, name="agent"))


def read_back(path):
    """Rows of (agent, rank, score), through a reader that is not ours."""
    if path.suffix == ".json":
        return [tuple(row.values()) for row in json.loads(path.read_bytes())]
    if path.suffix == ".graphml":
        return [(name, data["rank"], data["score"]) for name, data in nx.read_graphml(path).nodes(data=True)]
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file, delimiter="," if path.suffix == ".csv" else "\t"))
    assert rows[0] == ["agent", "rank", "score"]
    return [(agent, int(rank), float(score)) for agent, rank, score in rows[1:]]


@pytest.mark.parametrize("kind", ["csv", "tsv", "json", "graphml"])
@pytest.mark.parametrize("labels", [AWKWARD, AWKWARD[:6], []])
def test_labels_and_every_digit_come_back(tmp_path, monkeypatch, kind, labels):
    monkeypatch.setattr(writers, "CELLS_AT_ONCE", 10)
    sc.write_table(table(labels), tmp_path / f"out.{kind}")
    assert read_back(tmp_path / f"out.{kind}") == list(table(labels).itertuples(name=None))


@pytest.mark.parametrize("kind", ["csv", "graphml"])
def test_infinity_is_kept(tmp_path, kind):
    frame = table(["a", "b"]).assign(score=[np.inf, -np.inf])
    sc.write_table(frame, tmp_path / f"out.{kind}")
    assert [row[2] for row in read_back(tmp_path / f"out.{kind}")] == [np.inf, -np.inf]


def test_json_is_strict(tmp_path):
    sc.write_table(table(["a", "b"]).assign(score=[np.nan, -np.inf]), tmp_path / "out.json")
    assert [row[2] for row in read_back(tmp_path / "out.json")] == [None, None]


def test_no_csv_cell_is_a_formula(tmp_path):
    with pytest.warns(UserWarning, match="apostrophe"):
        sc.write_table(table(FORMULAS), tmp_path / "out.csv")
    assert [row[0] for row in read_back(tmp_path / "out.csv")] == ["'" + label for label in FORMULAS]


@pytest.mark.parametrize(("label", "marked"), [("ann", False), ("é", True)])
def test_csv_has_a_byte_order_mark_only_where_excel_needs_it(tmp_path, label, marked):
    sc.write_table(table([label]), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf") == marked


def test_excel_labels_are_text_cells(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    for labels in (AWKWARD + FORMULAS, [1234567890123456789, 1234567890123456788]):
        sc.write_table(table(labels), tmp_path / "out.xlsx")
        rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)[1:]
        assert [(row[0].value, row[0].data_type) for row in rows] == [(str(x), "s") for x in labels]
        assert [row[2].value for row in rows] == pytest.approx(table(labels)["score"].tolist(), 1e-14, 0)


def test_graphml_edges_point_the_way_of_influence(tmp_path):
    net = sc.Network.from_edges(["fan", "fan"], ["star", "other"], "follows", [3, 1], self_loops=False)
    sc.write_table(table(["star", "fan"]), tmp_path / "out.graphml", net)
    graph = nx.read_graphml(tmp_path / "out.graphml")
    assert set(graph.edges(data="weight")) == {("star", "fan", 0.75), ("star", "star", 1.0)}


def test_pairs_become_graphml_edges(tmp_path):
    pairs = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "effect": [0.5, -0.25]})
    sc.write_table(pairs.set_index(["source", "target"]), tmp_path / "out.graphml")
    graph = nx.read_graphml(tmp_path / "out.graphml")
    assert list(graph.edges(data="effect")) == [("a", "b", 0.5), ("b", "c", -0.25)]


@pytest.mark.parametrize("kind", ["graphml", "xlsx"])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, kind):
    if kind == "xlsx":
        pytest.importorskip("openpyxl")
    path = tmp_path / f"out.{kind}"
    path.write_text("old")
    with pytest.raises(sc.InputError, match="control character"):
        sc.write_table(table(["fine", "bell\a"]), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
def test_replacing_keeps_the_mode_and_the_link(tmp_path):
    private, link = tmp_path / "private.csv", tmp_path / "link.csv"
    private.touch(0o600)
    link.symlink_to(private)
    sc.write_table(table(["a"]), link)
    assert link.is_symlink()
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    assert len(read_back(private)) == 1
