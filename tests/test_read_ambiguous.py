"""Graphs as other programs write them: each is read rightly, or refused with the cause and the way on."""

import csv
import io
import itertools
import json
import random
import sys

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
from marks import unmarked
from scipy import sparse
from test_read_network import follows, read, weights, workbook, written

import socialcausal as sc
from socialcausal import InputError

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

LINKS = {("a", "b"), ("a", "c"), ("b", "c"), ("c", "d"), ("d", "a")}
NUMBERED = {(str(ord(u) - 96), str(ord(v) - 96)) for u, v in LINKS}
GRAPH = nx.DiGraph(sorted(LINKS))
FRAME = pd.DataFrame(sorted(LINKS), columns=["source", "target"])
LISTS = {"a": ["b", "c"], "b": ["c"], "c": ["d"], "d": ["a"], "e": []}
MATRIX = nx.to_numpy_array(GRAPH, dtype=int)
ROWS = "".join(f"{u},{v}\n" for u, v in sorted(LINKS))


def lines(records):
    return "\n".join(map(json.dumps, records))


def listing(header, spell):
    return header + "\n" + "".join(f"{user}\t{spell(others)}\n" for user, others in LISTS.items())


def gexf(edges, graph='defaultedgetype="directed"', before=""):
    nodes = "".join(f'<node id="{x}"/>' for x in "abc")
    return f"<gexf><graph {graph}>{before}<nodes>{nodes}</nodes><edges>{edges}</edges></graph></gexf>"


SPELLINGS = {
    **{f"pandas {x}": FRAME.to_json(orient=x) for x in ("columns", "index", "split", "values", "table")},
    "JSON columns": json.dumps(FRAME.to_dict("list")),
    "JSON lists": json.dumps(LISTS),
    "JSON pairs on lines": lines(sorted(LINKS)),
    "wrapped": json.dumps({"count": 5, "edges": FRAME.to_dict("records")}, indent=1),
    "node-link": json.dumps(nx.node_link_data(GRAPH, edges="links")),
    "Cytoscape": json.dumps(nx.cytoscape_data(GRAPH)),
    "D3": json.dumps(
        {
            "nodes": [{"name": x} for x in "abcd"],
            "links": [{"source": int(u) - 1, "target": int(v) - 1} for u, v in NUMBERED],
        }
    ),
    "nested": lines({"from": {"name": u}, "to": {"name": v}} for u, v in LINKS),
    "nested lists": lines(
        {"author": {"username": u}, "entities": {"mentions": [{"start": 3, "username": x} for x in v]}}
        for u, v in LISTS.items()
    ),
    "Python lists": listing("user\tfriends", str),
    "bare lists": listing("user\tfriends", lambda x: f"[{', '.join(x)}]"),
    **{f"lists with {x!r}": listing("user\tfollowing", x.join) for x in (",", "; ", "|", " ")},
    "tuples": listing("from\tto", lambda x: str(tuple(x)) if x else ""),
    "years called from and to": "p1,p2,from,to\n" + ROWS.replace("\n", ",2020,2021\n"),
    "kinds of message": "from,to,type\n"
    + ROWS.replace("\n", ",mutual\n", 1).replace("c\n", "c,directed message\n"),
    "survey codes": "ego,alter1,alter2\na,b,c\nb,c,999\nc,d,999\nd,a,n.a.\n",
    "sets": listing("user\tfriends", lambda x: "{" + ",".join(x) + "}"),
    "R lists": listing("user\tfriends", lambda x: f"c({json.dumps(x)[1:-1]})"),
    "handles": listing("author\tmentions", lambda others: " ".join("@" + x for x in others)),
    "Parquet lists": written(pd.DataFrame(LISTS.items(), columns=["user", "following"]).to_parquet),
    "nominations": "name,age,Friend 1,Friend 2\na,9,b,c\nb,8,c,\nc,9,d,NA\nd,7,,a\n",
    "R row names": '"x" "y"\n' + "".join(f'"{3 * i}" "{u}" "{v}"\n' for i, (u, v) in enumerate(LINKS)),
    "dates called from and to": "p1,p2,from,to\n" + ROWS.replace("\n", ",2020-01-01,2021-05-05\n"),
    "spans": "Source,Target,Start,End\n" + ROWS.replace("\n", ",1,2\n"),
    "numbered edges": "id,node1,node2\n" + "".join(f"{i},{u},{v}\n" for i, (u, v) in enumerate(LINKS)),
    "a kind of edge": ROWS.replace("\n", ",friend\n"),
    "joined files": "from,to\n" + ROWS + "\ufefffrom,to\nfrom,to\n" + ROWS,
    **{x: f"from,to\na,{x}\n{ROWS}b,{x}\n" for x in ("NA", "None", "nan", "-1", "-99", "[deleted]", "-")},
    "labelled matrix": pd.DataFrame(MATRIX, list("abcd"), list("abcd")).to_csv().replace("0", "-"),
    "matrix of thousands": pd.DataFrame(MATRIX, list("abcd"), list("abcd"))
    .to_csv()
    .replace("1", '"1,200.5"'),
    "matrix under names": pd.DataFrame(MATRIX, columns=list("abcd")).to_csv(index=False),
    "matrix of truths": pd.DataFrame(MATRIX > 0, list("abcd"), list("abcd")).to_csv(),
    "matrix beside names": pd.DataFrame(MATRIX, list("abcd")).to_csv(header=False),
    "zstd": zstd.compress(ROWS.encode()),
    "NodeXL": workbook(
        Edges=[[None, None, "Looks"], ["Vertex 1", "Vertex 2", "Width"], *[[*x, 2] for x in LINKS]]
    ),
    "untidy Parquet": written(FRAME.replace({"source": {"a": " a\xa0"}}).to_parquet),
    "yEd": '<graphml xmlns:y="y "><key id="d" for="node"/><graph edgedefault="directed">'
    + "".join(
        f'<node id="n{i}"><data key="d"><y:S><y:NodeLabel>{x}\v<y:M/></y:NodeLabel></y:S></data></node>'
        for i, x in enumerate("abcd", 1)
    )
    + "".join(f'<edge source="n{u}" target="n{v}"/>' for u, v in NUMBERED)
    + "</graph></graphml>",
    "Gephi GML": 'graph\n[\n Creator "Gephi"\n directed 1\n'
    + "".join(f'node\n[\nid "{x}"\n_x -Inf graphics [ x 1.0E-4 ]\n]\n' for x in "abcd")
    + "".join(f'edge [ source "{u}" target "{v}" ] # ]\n' for u, v in LINKS)
    + "]",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_other_spellings_of_one_graph(name):
    net = read(SPELLINGS[name])
    assert (follows(net), set(net.agents)) == (LINKS, set("abcd"))
    assert not unmarked(net.origin.summary())


@pytest.mark.parametrize(
    "content",
    [
        written(
            lambda x: scipy.io.savemat(x, {"A": sparse.csc_array(MATRIX * 1.0), "info": np.ones((4, 7))})
        ),
        written(lambda x: scipy.io.savemat(x, {"Problem": {"A": MATRIX, "name": "x"}}, do_compression=True)),
        pd.DataFrame(MATRIX, [1, 2, 3, 4], ["V1", "V2", "V3", "V4"]).to_csv(),
        pd.DataFrame(MATRIX, columns=[1, 2, 3, 4]).to_csv(index=False),
        "user_id,in_reply_to_user_id\n1,-1\n2,-1\n" + "".join(f"{u},{v}\n" for u, v in NUMBERED),
        "Our survey\nof 2024\n*Vertices 4\n*Arcs\n" + "".join(f"{u} {v}\n" for u, v in NUMBERED),
    ],
    ids=range(6),
)
def test_numbered_agents(content):
    assert follows(read(content)) == NUMBERED


def test_lists_in_frames_keep_their_type():
    columns = {"user": [1, 2, 3], "following": [[2, 3], [], [9]]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert follows(sc.read_network(frame)) == {(1, 2), (1, 3), (3, 9)}


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        ("a likes b\na likes c\nb likes c\nc likes d\nd likes a", "columns=", {"columns": (0, 2)}),
        ("".join(f"{i},{x}\n" for i, x in enumerate(ROWS.split())), "columns=", {"columns": (1, 2)}),
        ("0,1\n" + ROWS, "header=True", {"header": True}),
        ("id,x,y\na,b,c\nb,c,\nc,d,\nd,a,", "columns=", {"columns": ("id", ["x", "y"])}),
        ("id,q1,q2\na,b,c\nb,c,\nc,d,\nd,a,", "columns=", {"columns": ("id", "q*")}),
        ("from,to\na,b c\nb,c\nc,d\nd,a", "lists=", {"lists": " "}),
        ("from,to,x\nb,a,no\n" + ROWS.replace("\n", ",yes\n"), "no tie", {"where": {"x": "Yes"}}),
        ("from,to,tie\nb,a,FALSE\n" + ROWS.replace("\n", ",TRUE\n"), 'weight="tie"', {"weight": "tie"}),
        ("from,to,knows\nb,a,N\n" + ROWS.replace("\n", ",Y\n"), "no tie", {"where": {"knows": "y"}}),
        ("from,to,tie\nb,a,\n" + ROWS.replace("\n", ",1.0\n"), "line 2: .*no tie", {"where": {"tie": 1}}),
        ("from,to\na,b/c\nb,c\nc,d\nd,a", "lists=", {"lists": "/"}),
        ("b,a,0\n" + ROWS.replace("\n", ",1\n"), "weight=2", {"weight": 2}),
        ("% asym signed\nb,a,-1\n" + ROWS.replace("\n", ",1\n"), "negative=", {"negative": "drop"}),
        ("from,to,weight\nb,a,-9\n" + ROWS.replace("\n", ",1\n"), "-9", {"missing": -9, "bad_rows": "skip"}),
        (
            '*Vertices 4\n1 a\n2 b\n3 c\n4 d\n*Arcs :1 "hates"\n2 1\n'
            '*Arcslist :2 "likes"\n1 2 3\n2 3\n3 4\n4 1',
            "'hates', 'likes'",
            {"where": {"relation": "likes"}},
        ),
    ],
    ids=range(15),
)
def test_a_refusal_names_the_option_that_settles_it(content, message, options):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert not unmarked(caught.value.message)
    assert follows(read(content, **options)) == LINKS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("DL N=3\nFORMAT=FULLMATRIX\nDATA:\n0 1 0\n1 0 1\n0 1 0", "UCINET"),
        ("nodedef> name\na\nedgedef> node1,node2\na,a", "GDF"),
        ('// by hand\nstrict graph "g" {\na -- b\n}', "DOT"),
        ("1 a\n2 b\n#\n1 2\n2 1\n", "Trivial Graph Format"),
        ("Von,Nach\na,b\nb,c\nc,a", "header=True"),
        ("user,follows\nann,Bo Wu\nBo,ann", "lists="),
        ('// saved today\n{"from": "a", "to": "b"}', "line 1: this line is not whole JSON"),
        ("*Node data\nID\na", "VNA"),
        ("c x\np edge 2 1\ne 1 2", "DIMACS"),
        (b"\x80\x04\x95", "pickle"),
        (written(lambda x: scipy.io.savemat(x, {"A": MATRIX}))[:-3], "cut short or damaged"),
        (b"MATLAB 7.3 MAT-file", "MATLAB 7.3"),
        (json.dumps(nx.adjacency_data(GRAPH)), "neither a table"),
        (json.dumps(nx.to_dict_of_dicts(GRAPH)), "neither a table"),
        ("\n".join(nx.generate_adjlist(nx.karate_club_graph())), "adjacency list"),
        ("% sym dynamic\n1 2 +1 5\n1 2 -1 6", "removes edges"),
        ("1 2 3\n2 3 4\n3 4 1\n4 1 2", "columns="),
        ("".join(f"{t} {t % 5} {(t + 2) % 5}\n" for t in range(40)), "columns="),
        ("20 7 8\n20 8 9\n40 7 9\n40 9 7", "columns="),
        ("0 1 1\n1 0 0\n0 0 1\n1 1 0\n0 1 0", "not square"),
        ("Id,Label,in,out\n1,a,2,1\n2,b,1,2", "the rows begin .'1', 'a'"),
        ("name,party\na,left\nb,right\nc,left", "about agents"),
        ("user_id,followers\n1,120\n2,45\n3,7", "about agents"),
        ("age,grade\n12,7\n13,8\n12,7\n13,9", "about agents"),
        ("X1,X2\na,b\nb,c", "header=True"),
        ("Ann Lee\nBo Wu\nCy Oh\nDi Ray", "about agents"),
        ("Address,Boosts\na@x,true\nb@y,false", "columns="),
        ("author,parent_id\na,t1_x", "post_id="),
        ("id,author,reply_to\n1,2,\n2,1,1", "posts or their authors"),
        (workbook(a=[["from", "to"], [1234567890123450, 5]]), "rounded"),
        ("from,to,weight\nAnn Lee,Bo Wu,about 5\na,b,1", "line 2: 'about 5'"),
        ("from,to\na,#SPILL!", "spreadsheet's error"),
    ],
    ids=lambda x: x[:20] if isinstance(x, str) else "",
)
def test_what_is_no_edge_list_is_refused(content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert not unmarked(caught.value.message)


@pytest.mark.parametrize(
    "bad", [b"a,b,c,d", b"junk", b"x,y,lots", b'"x,y,1', b"x\0,y,1", b"1.2E+17,y,1", b"x,y,", b"\xe5\x8f,y,1"]
)
@pytest.mark.parametrize("before", [3, 200])
def test_a_bad_row_is_named_or_skipped(bad, before):
    content = b"from,to,weight\n" + b"a,b,1\n" * before + bad + "\nb,小,1\n".encode()
    with pytest.raises(InputError, match=f'line {before + 2}: .*bad_rows="skip"'):
        read(content)
    net = read(content, bad_rows="skip")
    assert (net.agents.tolist(), net.origin.counts["rows that cannot be read"]) == (["a", "b", "小"], 1)


@pytest.mark.parametrize("mark", [",", ", ", ";", "; ", "|", " "])
@pytest.mark.parametrize("header", ["source,target", "ego,named"])
@pytest.mark.parametrize(
    "rows",
    [
        [("ann bo", "cy"), ("cy", "bo di ann"), ("di bo cy", "ann cy")],
        [("ann", "ed flo"), ("bo", "gus"), ("cy", "hal ida jo")],
    ],
    ids=["in both columns", "of outsiders"],
)
def test_lists_are_never_taken_for_agents(mark, header, rows):
    content = header + "".join(f'\n"{u}","{v}"'.replace(" ", mark) for u, v in rows)
    with pytest.raises(InputError, match="may list several agents; give lists="):
        read(content)
    pairs = {(u, v) for us, vs in rows for u in us.split() for v in vs.split() if u != v}
    assert follows(read(content, lists=mark[0])) == pairs


@pytest.mark.parametrize(
    "names",
    [
        ["Lee, Ann", "Lee, Bo", "Wu, Ann", "Ray, Di"],
        ["ann lee", "bo lee", "ann marie wu", "di ray"],
        ["Cher", "Ann Lee", "Juan de la Cruz", "Bo van Wu"],
        ["x.org/a/b", "x.org/b", "y.org/a", "y.org/b/a"],
    ],
)
def test_names_with_marks_are_no_lists(names):
    pairs = set(itertools.permutations(names, 2))
    assert follows(read("user\tfollows\n" + "".join(f"{u}\t{v}\n" for u, v in sorted(pairs)))) == pairs


def test_brackets_in_both_columns_are_coordinates_or_a_question():
    frame = nx.to_pandas_edgelist(grid := nx.grid_2d_graph(2, 3))
    assert set(sc.read_network(frame, "both").agents) == set(grid)
    assert set(read(frame.to_csv()).agents) == set(map(str, grid))
    content = lines([{"from": ["a", "b"], "to": ["c"]}, {"from": ["c"], "to": ["a", "d"]}])
    with pytest.raises(InputError, match=r'lists="\["'):
        read(content)
    assert follows(read(content, lists="[")) == {*map(tuple, ["ac", "bc", "ca", "cd"])}


def test_small_lgl_and_metis_files_are_refused(tmp_path):
    for graph in nx.graph_atlas_g()[3:53]:
        if not graph.edges:
            continue
        rows = "".join(" ".join(str(v + 1) for v in graph[u]) + "\n" for u in graph)
        with pytest.raises(InputError, match="METIS"):
            read(f"% a graph\n{len(graph)} {len(graph.edges)}\n{rows}")
        copy = igraph.Graph.from_networkx(graph)
        copy.vs["name"], copy.es["weight"] = list("abcde")[: len(graph)], [2] * len(graph.edges)
        for names, weight in itertools.product(["name", None], ["weight", None]):
            copy.write_lgl(str(tmp_path / "x"), names, weight)
            with pytest.raises(InputError, match="LGL" if weight else "two columns"):
                read((tmp_path / "x").read_text())
    assert len(follows(read("2 1\n1 3\n3 2"))) == len(follows(read("# edges\n3 1\n1 2\n2 3"))) == 3
    assert follows(read("# 2024\n1 2", columns=(0, 1))) == {("1", "2")}


def test_irregular_rows_anywhere_against_the_rows_that_were_written():
    rng = random.Random(0)
    for _ in range(150):
        mark, rows, text = rng.choice(",;\t"), [], io.StringIO()
        writer = csv.writer(text, delimiter=mark, lineterminator="\n")
        writer.writerow(["from", "to", "note"])
        for _ in range(rng.choice([8, 90])):
            rows.append(row := [f"u{rng.randrange(9)}", f"u{rng.randrange(9)}"])
            note = rng.choice(["x", "", f"one{mark} two\n# three\n\nfour", 'say "hi"', None, "5' 3\" tall"])
            if note is None or "tall" in note:
                text.write(mark.join([*row, note] if note else row) + "\n")
            else:
                writer.writerow([*row, note])
            text.write(rng.choice(["", "", "", "\n", '# a "remark\n']))
        net = read(text.getvalue(), weight="count", self_loops=False)
        u, v = zip(*rows, strict=True)
        assert weights(net) == weights(sc.Network.from_edges(u, v, "follows", [1] * len(u), self_loops=False))


def heard(net, listener="a"):
    return {speaker: share for (speaker, k), share in weights(net).items() if k == listener}


def test_numbers_in_graph_files(tmp_path):
    graph = igraph.Graph.TupleList([("a", "b", 1e-05), ("a", "c", 3e-05)], directed=True, weights=True)
    graph.write_gml(str(tmp_path / "x"))
    timed = '<edge source="a" target="{}"><attvalues>{}</attvalues></edge>'
    spell = '<attvalue for="weight" value="{}" start="{}"/>'.format
    for content in (
        (tmp_path / "x").read_text(),
        gexf('<edge source="a" target="b" weight="0x1p-1"/><edge source="a" target="c" weight="0x1.8p+0"/>'),
        gexf(timed.format("b", spell(1, 0) + spell(1, 1)) + timed.format("c", spell(5, 0) + spell(1, 1))),
    ):
        assert heard(read(content, self_loops=False)) == {"b": 0.25, "c": 0.75}


def test_directions_in_graph_files():
    edges = '<edge source="a" target="b" type="friend"/>'
    assert follows(read(gexf(edges, 'defaultedgetype="undirected"'))) == {("a", "b"), ("b", "a")}
    assert follows(read(gexf(edges, ""))) == {("a", "b")}
    assert follows(read(gexf(edges, ""), None)) == {("a", "b"), ("b", "a")}
    gml = "graph [ node [ id 1 ] node [ id 2 ] node [ id 3 ] edge [ source 1 target 3 ] {} ]"
    assert read(gml.format("")).link_count == 2
    assert read(gml.format("edge [ source 1 target 2 ] edge [ source 2 target 1 ]")).link_count == 3
    for one, both in (
        ("Orienté", "Non orienté"),
        ("Dirigida", "No dirigida"),
        ("Diretto", "Non diretto"),
        ("Gerichtet", "Ungerichtet"),
    ):
        assert read(f"Source,Target,Type\na,b,{one}\nb,c,{both}").link_count == 3


def test_other_weights_and_names_get_a_note():
    graph = nx.DiGraph([(7, 8, {"calls": 3})])
    nx.set_node_attributes(graph, {7: "a", 8: "b"}, "name")
    for write in (nx.write_graphml, nx.write_gexf):
        notes = read(written(lambda x, write=write: write(graph, x))).origin.summary()
        assert "weights from 'calls'" in notes
        assert 'label="name"' in notes


def test_an_edge_without_its_node_is_named_or_skipped():
    content = gexf('<edge source="a" target="b"/><edge source="a" target="z"/>')
    with pytest.raises(InputError, match=r"\('a', 'z'\).*bad_rows"):
        read(content)
    assert follows(read(content, bad_rows="skip")) == {("a", "b")}


def test_parents_that_are_no_posts():
    content = "child_id,parent_id\n1,2\n2,3"
    assert follows(read(content)) == {("1", "2"), ("2", "3")}
    with pytest.raises(InputError, match="which way"):
        read(content, None)


def test_later_columns_that_are_no_agents_raise_no_doubt():
    for rest in ("1700000000", "0.5", "2024-01-01", "fan"):
        assert follows(read(f"1 9 {rest}\n2 9 {rest}")) == {("1", "9"), ("2", "9")}


def test_plain_edge_lists_raise_no_doubt():
    assert follows(read("a,x,work\nb,x,kin\na,y,work\nb,z,work")) == {*map(tuple, ["ax", "bx", "ay", "bz"])}
    for header in ("from,to,weight,kind", "source,target,x,y"):
        assert follows(read(f"{header}\n2001,2002,1,a\n2002,2003,2,b")) == {
            ("2001", "2002"),
            ("2002", "2003"),
        }
    late = "user,reply_to_user,place,device\n" + "a,,x,y\n" * 60 + "a,b,x,y\n"
    assert follows(read(late)) == {("a", "b")}


def test_a_graph_inside_a_node_has_its_own_direction():
    inner = (
        '<graph edgedefault="undirected"><node id="b"/><node id="c"/><edge source="b" target="c"/></graph>'
    )
    key = '<key id="w" for="edge" attr.name="weight"><default>3</default></key>'
    edges = '<edge source="a" target="b"><data key="w">1</data></edge><edge source="a" target="c"/>'
    content = (
        f'<graphml>{key}<graph edgedefault="directed"><node id="a">{inner}</node>{edges}</graph></graphml>'
    )
    net = read(content, self_loops=False)
    assert (heard(net), heard(net, "b"), heard(net, "c")) == ({"b": 0.25, "c": 0.75}, {"c": 1}, {"b": 1})


def test_marks_for_nobody_can_be_kept():
    assert len(read("user,reply_to_user\n12345678,0\n23456789,12345678")) == 2
    assert "NA" in read("from,to\na,NA\nb,NA", missing=[]).agents
    assert "'NA' was read as an agent" in read("from,to\na,NA\nNA,b").origin.summary()


def test_distrust_in_a_matrix():
    with pytest.raises(InputError, match='negative="drop"'):
        sc.read_network(signed := MATRIX - np.eye(4)[::-1] * (MATRIX == 0), "follows")
    assert (
        sc.read_network(signed, "follows", negative="drop").matrix
        != sc.read_network(MATRIX, "follows").matrix
    ).nnz == 0


@pytest.mark.parametrize(
    ("post", "author", "parent", "spell"),
    [
        ("id", "author", "parent_id", "t1_{}".format),
        ("tweet_id", "screen_name", "in_reply_to_status_id", str),
        ("id", "account", "in_reply_to_id", float),
        ("id", "from", "reply_to_message_id", str),
        ("id", "user", "retweeted_user", None),
    ],
)
def test_an_export_serves_as_graph_and_posts(post, author, parent, spell):
    rows = [(11, "b", None), (12, "c", None), (13, "a", 11), (14, "a", 12), (15, "a", 12), (16, "a", 12)]
    authors = {number: who for number, who, _ in rows}
    records = [
        {post: number, author: who, parent: to and (spell or authors.get)(to), "time": 1, "sentiment": 0.3}
        for number, who, to in [*rows, (17, "c", 99)]
    ]
    for content in (lines(records), pd.DataFrame(records).to_csv(index=False)):
        net = read(content, None, weight="count", self_loops=False)
        assert (heard(net), net.link_count) == ({"b": 0.25, "c": 0.75}, 2)
        assert sc.read_posts(io.StringIO(content), net).post_counts.sum() == 7


def test_episodes_that_look_alike_are_pointed_out():
    text = "user,episode,round,score\nann,cows,1,5\nann,COWS,2,6\n"
    assert "'COWS' and 'cows' are kept apart" in sc.read_episodes(io.StringIO(text)).origin.summary()


@pytest.mark.parametrize("between", ["", "# a remark\n"])
def test_a_header_that_repeats_far_down_is_no_row(between):
    rows = "from,to,weight\n" + "".join(f"{k},{k + 1},2\n" for k in range(200))
    counts = read(rows + between + "\ufeff" + rows).origin.counts
    assert (counts["agents"], counts["edges"], counts["repeats of the header"]) == (201, 400, 1)
    assert "empty rows" not in counts
