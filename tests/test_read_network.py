import bz2
import csv
import gzip
import io
import itertools
import lzma
import pickle
import random
import tarfile
import zipfile

import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io
from marks import marked, unmarked
from scipy import sparse

import socialcausal as sc
from socialcausal import InputError, TooLargeError
from socialcausal.readers import _files

EDGES = [("Ann Lee", "Zoë", 0.5), ("Zoë", "cy", 1.25), ("cy", "Ann Lee", 2.0), ("Ann Lee", "cy", 1234.5)]
CLEAN = "source,target,weight\n" + "".join(f"{u},{v},{weight}\n" for u, v, weight in EDGES)
SEMICOLONS = CLEAN.replace(",", ";")


def read(content, edges="follows", **options):
    return sc.read_network(
        io.BytesIO(content.encode() if isinstance(content, str) else content), edges, **options
    )


def weights(net):
    entries = net.matrix.tocoo()
    places = zip(net.agents[entries.row], net.agents[entries.col], strict=True)
    return dict(zip(places, entries.data.round(12), strict=True))


def follows(net):
    return {(listener, speaker) for speaker, listener in weights(net) if speaker != listener}


def expected(edges="follows"):
    u, v, values = zip(*EDGES, strict=True)
    return weights(sc.Network.from_edges(u, v, edges, values))


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("Ann Lee", '"Ann Lee"').replace(",", "   "),
    "padding": CLEAN.replace(",", " , "),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "hint": "sep=;\n" + SEMICOLONS,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,\n",
    "header's case": CLEAN.replace("source,target,weight", " Source ID,TARGET ,Weight"),
    "title": "Our network, 2024\n\n" + CLEAN,
    "comments": '# a "quote\n#exported today\n' + CLEAN.replace("cy,Ann", "% more, here\ncy,Ann"),
    "commented header": "# a graph\n# " + CLEAN,
    "reversed columns": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.split("\n")),
    "pandas index": pd.read_csv(io.StringIO(CLEAN)).to_csv(),
    "quoted": pd.read_csv(io.StringIO(CLEAN)).to_csv(index=False, quoting=csv.QUOTE_ALL),
    "JSON lines": pd.read_csv(io.StringIO(CLEAN)).to_json(orient="records", lines=True),
    "one decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "one no-break space": CLEAN.replace(" ", "\xa0", 1),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "zip": zipped(
        {"README.txt": "hello", "x/nodes.csv": "id", "x/edges.csv": CLEAN, "__MACOSX/._edges.csv": ""}
    ),
    "xlsx": workbook(
        notes=[["Read me"]],
        data=[["Title"], [], [None, "source", "target", "weight"], *[[None, *x] for x in EDGES]],
    ),
    "Parquet": written(pd.read_csv(io.StringIO(CLEAN)).to_parquet),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_clean_result(name):
    net = read(SPELLINGS[name])
    assert weights(net) == expected()
    assert net.agents.tolist() == ["Ann Lee", "Zoë", "cy"]
    assert not unmarked(net.origin.summary())


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("write", [nx.write_graphml, nx.write_gexf, nx.write_gml, nx.write_pajek, None])
def test_graph_formats(write, directed):
    graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    graph.add_weighted_edges_from(EDGES)
    graph.add_node("alone")
    source = io.BytesIO(written(lambda stream: write(graph, stream))) if write else graph
    net = sc.read_network(source, "follows" if directed else None)
    assert weights(net) == expected("follows" if directed else "both") | {("alone", "alone"): 1}


def graph_with(kind, attribute):
    """It has a repeated edge, a self-loop, an edge without the attribute and an isolated node."""
    graph = kind()
    graph.add_node("alone")
    graph.add_weighted_edges_from([("a", "b", 5), ("a", "b", 6), ("a", "a", 2), ("b", "c", 3)], attribute)
    graph.add_edge("a", "c")
    return graph


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph, nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize(
    ("attribute", "options", "weighted"),
    [
        ("weight", {}, True),
        ("Weight", {}, True),
        ("strength", {}, False),
        ("strength", {"weight": "strength"}, True),
        ("weight", {"weight": "weight"}, True),
        ("weight", {"weight": False}, False),
    ],
)
def test_both_ways_in_from_networkx_agree(kind, attribute, options, weighted):
    graph = graph_with(kind, attribute)
    edges = "follows" if graph.is_directed() else None
    built, found = sc.Network.from_networkx(graph, edges, **options), sc.read_network(graph, edges, **options)
    assert built.agents.tolist() == found.agents.tolist() == ["alone", "a", "b", "c"]
    assert (built.matrix != found.matrix).nnz == 0
    heard = np.array([0, 2, 11 if graph.is_multigraph() else 6, 1] if weighted else [0, 1, 1, 1])
    np.testing.assert_allclose(found.matrix.toarray()[:, :2].T, [[1, 0, 0, 0], heard / heard.sum()])


@pytest.mark.parametrize("build", [sc.Network.from_networkx, sc.read_network])
def test_both_ways_in_from_networkx_refuse_alike(build):
    with pytest.raises(InputError, match='no edge has the attribute weight="wieght"') as caught:
        build(graph_with(nx.Graph, "weight"), weight="wieght")
    assert marked(caught.value.message) == [("weight", "wieght")]
    with pytest.raises(InputError, match="the weight 'lots' is not a number"):
        build(nx.Graph([(0, 1, {"weight": "lots"})]))


def test_no_weight_means_ignore_in_from_networkx_and_find_in_read_network():
    graph = graph_with(nx.Graph, "weight")
    assert weights(sc.Network.from_networkx(graph, weight=None))["b", "a"] == pytest.approx(1 / 3)
    assert weights(sc.read_network(graph, weight=None))["b", "a"] == pytest.approx(6 / 9)


def test_a_graph_files_weights_may_be_written_as_people_do():
    def content(weight):
        graph = nx.Graph([("a", "b", {"weight": weight}), ("a", "c", {"weight": "0.25"})])
        return written(lambda stream: nx.write_graphml(graph, stream))

    assert weights(read(content("75%"), self_loops=False))["b", "a"] == 0.75
    in_memory = nx.parse_graphml(content("75%"))
    assert weights(sc.read_network(in_memory, self_loops=False))["b", "a"] == 0.75
    with pytest.raises(InputError, match="the file: the weight 'lots' is not a number"):
        read(content("lots"))


def test_frames_and_igraph(tmp_path):
    names = ["source", "target", "weight"]
    graph = igraph.Graph.TupleList(EDGES, directed=True, weights=True)
    graph.write_graphml(str(path := tmp_path / "x.graphml"))
    for source in (pd.DataFrame(EDGES, columns=names), pl.DataFrame(EDGES, names, orient="row"), graph, path):
        assert weights(sc.read_network(source, "follows")) == expected()
    assert sc.read_network(path, "follows", label="id").agents.tolist() == ["n0", "n1", "n2"]


def test_a_frames_integers_stay_integers():
    big = 10**18 + 1
    for frame in (
        pd.DataFrame({"u": [big, 3, 5], "v": pd.array([3, big + 1, None], "Int64")}),
        pl.DataFrame({"u": [big, 3, 5], "v": [3, big + 1, None]}),
    ):
        assert sc.read_network(frame, "follows").agents.tolist() == [3, big, big + 1]
    assert sc.read_network(pd.DataFrame({"u": [1, 2], "v": [2, None]}), "follows").agents.tolist() == [1, 2]
    with pytest.raises(InputError, match="rounded"):
        sc.read_network(pd.DataFrame({"u": [1, 2], "v": [big, None]}), "follows")


def test_matrices():
    matrix = np.array([[0, 2, 0.5], [0, 0, 1], [1, 0, 0]])
    labelled = pd.DataFrame(matrix, list("abc"), list("abc"))
    sources = [
        written(lambda stream: np.save(stream, matrix)),
        written(lambda stream: np.savez(stream, matrix)),
        written(lambda stream: sparse.save_npz(stream, sparse.csr_array(matrix))),
        written(lambda stream: scipy.io.mmwrite(stream, sparse.coo_array(matrix))),
        labelled[list("cab")].to_csv().encode(),
    ]
    for source in (
        *map(io.BytesIO, sources),
        matrix,
        sparse.csr_array(matrix),
        labelled,
        pd.DataFrame(matrix, [3, 5, 7], [3, 5, 7]),
    ):
        net = sc.read_network(source, "follows")
        assert (net.matrix != sc.Network.from_adjacency(matrix, "follows").matrix).nnz == 0
    assert follows(read("0,1,0\n0,0,1\n1,0,0\n")) == {("0", "1"), ("1", "2"), ("2", "0")}
    for array in (pairs := np.array([[5, 6], [6, 7], [7, 5]]), pairs.T):
        assert follows(sc.read_network(array, "follows")) == {(5, 6), (6, 7), (7, 5)}


def test_a_matrix_needs_a_direction_unless_it_is_a_combination_matrix():
    matrix = np.array([[0.5, 0.25], [0.5, 0.75]])
    assert (sc.read_network(matrix).matrix.toarray() == matrix).all()
    shares = np.array([[0, 0.5, 1], [0.25, 0, 0], [0.75, 0.5, 0]])
    for other, hint in ((matrix.T, "transpose"), (sc.Network.ring(3).matrix, ""), (shares, "columns sum")):
        with pytest.raises(InputError, match=f"which way.*{hint}"):
            sc.read_network(other)
    assert (sc.read_network(shares, "influences", self_loops=False).matrix.toarray() == shares).all()


@pytest.mark.parametrize(
    ("first", "second"), [("Ann", "ann"), ("12", "12.0"), ("a b", "a  b"), ("a", "a\u200b"), ("a", "@a")]
)
def test_labels_that_look_alike_are_as_the_caller_says(first, second):
    content = f"from,to\n{first},x\nx,{second}\n{second},y\n"
    assert follows(read(content, alike="same")) == {(first, "x"), ("x", first), (first, "y")}
    assert read(content, alike="distinct").agents.tolist() == [first, "x", second, "y"]
    with pytest.raises(InputError, match=r"line 3: .*alike="):
        read(content)


WESTERN = ["Conceição", "Þórður", "Guðný", "Määttä", "O’Néill", "D’Arcy", "“É”", "Weiß", "Nº 5", "¿Qué?"]
WESTERN += ["Acme®", "£5", "m²", "François", "Søren", "Muñoz", "Niccolò", "Zoë", "süß", "JÄÄSKELÄINEN"]


def test_western_names_in_windows_1252():
    for names in (WESTERN, *itertools.combinations(WESTERN, 2)):
        content = "from,to\n" + "".join(f"{name},x\n" for name in names)
        assert set(read(content.encode("cp1252")).agents) == {*names, "x"}


def test_an_accent_among_numbers_is_windows_1252():
    rows = "".join(f"{k},{k + 1},0.{k}\n" for k in range(3000))
    for name in WESTERN:
        for content in (f"{name},0,1\n{rows}", f"{rows}{name},0,1\n"):
            assert name in read(f"from,to,weight\n{content}".encode("cp1252")).agents


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        ("Иван", "cp1251"),
        ("Ольга Пётр Юрий", "koi8-r"),
        ("Γιώργος Ελένη", "cp1253"),
        ("שרה דוד משה", "cp1255"),
        ("محمد فاطمة", "cp1256"),
        ("Michał", "cp1250"),
        ("刘洋 陈静 杨磊", "gbk"),
        ("陳志明 林淑芬 黃俊傑", "big5"),
        ("佐藤 ひろし 鈴木", "cp932"),
        ("민준 서연 지훈", "cp949"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(names, encoding):
    text = "from,to\n" + "".join(f"bo,{name}\n" for name in names.split())
    with pytest.raises(InputError, match=r"line 2: this is not utf-8 text; .*with encoding=\. "):
        read(text.encode(encoding))
    named = read(text.encode(encoding), encoding=encoding)
    assert named.agents[1:].tolist() == names.split()
    assert named.origin.notes == read(text).origin.notes


def test_a_code_page_that_passes_for_windows_1252_gets_a_note():
    stated = read("from,to\nbo,Zoë\n".encode("mac-roman")).origin.notes[0]
    assert stated == "The text was read as Windows-1252; if names look garbled, give encoding=."


def test_only_utf_8_goes_without_saying():
    for encoding, is_stated in (("utf-8", False), ("utf-8-sig", False), ("utf-16", True)):
        assert ("The text was read as" in read(CLEAN.encode(encoding)).origin.summary()) == is_stated


def test_a_missing_value_among_numbered_agents_is_no_hub():
    net = read("from,to\n0,NA\n1,0\n2,NA\nNULL,3\n3,1\n")
    assert follows(net) == {("1", "0"), ("3", "1")}
    assert net.origin.counts == {"agents": 3, "edges": 2, "rows without both ends": 3}


def test_tar_archives_and_members():
    def write(stream):
        with tarfile.open(fileobj=stream, mode="w:bz2") as bundle:
            for name in ("x/README.x", "x/meta.x", "x/out.x"):
                entry = tarfile.TarInfo(name)
                entry.size = 4
                bundle.addfile(entry, io.BytesIO(b"1 2\n" if "out" in name else b"text"))

    assert follows(read(written(write))) == {("1", "2")}
    assert follows(read(zipped({"a.csv": "1,2", "d/b.csv": "3,4"}), member="b.csv")) == {("3", "4")}
    assert follows(read(workbook(a=[[1, 2]], b=[[3, 4.0]]), member="b")) == {("3", "4")}


BOTH = {("a", "b"), ("b", "a")}


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        ("follower,followee\na,b", {("a", "b")}),
        ("Followee ID,Follower ID\na,b", {("b", "a")}),
        ("user,follower\na,b", {("b", "a")}),
        ("user,follows\na,b", {("a", "b")}),
        ("time,influencer,influenced\n5,a,b", {("b", "a")}),
        ("# follower followee\na b", {("a", "b")}),
        ("Source,Target,Type\na,b,Undirected", BOTH),
        ("% sym unweighted\na b", BOTH),
        ("# Undirected graph: x.txt\na\tb", BOTH),
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2', BOTH),
        ("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1", {("1", "2"), ("2", "1")}),
    ],
)
def test_the_source_may_settle_the_direction(content, pairs):
    assert follows(read(content, None)) == pairs


@pytest.mark.parametrize(
    "content",
    [
        "Source,Target,Type\na,b,Undirected\nb,c,Directed",
        "*Vertices 3\n1 a\n2 b\n3 c\n*Arcs\n2 3\n*Edges\n1 2 1 c Blue\n*Partition p\n*Vertices 3\n1\n1\n2",
        "*Network n\n*Vertices 3\n1 a\n2 b\n3 c\n*Arcslist\n2 1 3\n1 2",
        "*Vertices 3\n1 a\n2 b\n3 c\n*Matrix\n0 1 0\n1 0 1\n0 0 0",
        '<graphml><graph edgedefault="directed"><node id="a"/><node id="b"/><node id="c"/>'
        '<edge source="a" target="b" directed="false"/><edge source="b" target="c"/></graph></graphml>',
        'graph [ directed 1 node [ id 1 label "a" ] node [ id 2 label "b" ] node [ id 3 label "c" ]'
        + "".join(f" edge [ source {u} target {v} ]" for u, v in ("12", "12", "21", "23"))
        + "]",
    ],
)
def test_mixed_graphs(content):
    assert follows(read(content)) == BOTH | {("b", "c")}


@pytest.mark.parametrize(
    ("content", "agents", "edges"),
    [
        ("# comment\na b#1\na b#2\nc#x d", ["a", "b#1", "b#2", "c#x", "d"], 3),
        ('"Pat Example",NA\n007,7\n1.10,1.1', ["Pat Example", "NA", "007", "7", "1.10", "1.1"], 3),
        ('"Pat Example" 007\n7 NA\n1.10 1.1', ["Pat Example", "007", "7", "NA", "1.10", "1.1"], 3),
        ("a,b\nb,NA", ["a", "b", "NA"], 2),
        ("user1,user2\nuser3,user4", ["user1", "user2", "user3", "user4"], 2),
        ("5,10", ["5", "10"], 1),
        ("1234567890123456788 1234567890123456789", ["1234567890123456788", "1234567890123456789"], 1),
        ("#ai,#ml\n#ml,bo\nbo,#ai", ["#ai", "#ml", "bo"], 3),
        ("1 2\n#2 3\n2 1 # back", ["1", "2"], 2),
        ("1 2\n2\t1\n1   3\n", ["1", "2", "3"], 3),
        ("Lee, A\tDoe, B\nDoe, B\tLee, A", ["Lee, A", "Doe, B"], 2),
        ("id_1,id_2\n1,2\n2,3", ["1", "2", "3"], 2),
        ("A graph of friends\n1 2\n2 3", ["1", "2", "3"], 2),
        ("a b {}\nb c {'colour': 'red, dark', 'x': \"it's\"}", ["a", "b", "c"], 2),
    ],
)
def test_labels_are_text_as_written(content, agents, edges):
    net = read(content)
    assert (net.agents.tolist(), net.link_count) == (agents, edges)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_awkward_labels_round_trip(separator, encoding):
    rng = random.Random(0)
    pieces = [*"ab,;|\"'#%\\{}<=é李😀", "0", "07", "1.0", "NA", "a b", "null", "1e5", "source"]
    for _ in range(60):
        labels = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(8)]
        pairs = [rng.choices(labels, k=2) for _ in range(rng.choice([1, 3, 80]))]
        quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        if any(u[:2] in ("#", "%", "##", "%%") for u, _ in pairs):
            quoting = csv.QUOTE_ALL  # or it would be a comment
        csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
            [("from", "to"), *pairs]
        )
        net = read(text.getvalue().encode(encoding))
        assert net.agents.tolist() == list(dict.fromkeys(x for pair in pairs for x in pair)), text.getvalue()
        assert follows(net) == {(u, v) for u, v in pairs if u != v}


def test_a_third_column_is_a_weight_only_when_something_says_so():
    def heard(content, **options):
        return weights(read(content, self_loops=False, **options))["b", "a"]

    assert heard("a b 3\na c 1") == heard("from to weight\na b 3\na c 1", weight=False) == 0.5
    assert heard("a b 3\na c 1", weight=2) == heard("% asym posweighted\na b 3\na c 1") == 0.75
    assert heard("from,to,weight\na,b,75%\na,c,0.25") == 0.75
    assert heard("a b {'weight': np.float64(3.0)}\na c {}") == 0.75
    assert heard("n,y,x\n1,b,a\n2,b,a\n1,c,a", columns=("X", "y"), weight="n") == 0.75
    assert heard("from;to;weight\na;b;3,000\na;c;1000", decimal=".") == 0.75


def test_every_row_is_counted():
    net = read("Title\nfrom,to,weight\na,b,1\n\na,b,1\n# note\na,a,1\nb,c,0\nTotal,,3\n")
    assert net.origin.counts == {
        "agents": 3,
        "edges": 4,
        "rows above the table": 1,
        "comment lines": 1,
        "empty rows": 1,
        "rows without both ends": 1,
        "self-loops": 1,
        "edges of weight 0, left out": 1,
        "repeated edges, added up": 1,
    }
    for words in ("the first is line 9", "'a' follows 'b'"):
        assert words in net.origin.summary()


ENTITY = '<!DOCTYPE g [<!ENTITY a "aaaa">]><graphml><graph><node id="&a;"/></graph></graphml>'


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,a\nann,bo\na,bo", {"edges": None}, "'ann' follows 'bo'.*'ann' influences 'bo'"),
        ("followee,follower\na,b", {}, "the header says that 'a' influences 'b'"),
        ("a,b", {"edges": "likes"}, "edges must be one of"),
        ("", {}, "no rows"),
        ("source,target\n", {}, "no rows"),
        ("a\nb\n", {}, "two columns"),
        ("a,b\n" * 99 + "Lee, A,b\n", {}, "line 100: expected 2 cells but found 3"),
        ("a,b\n" * 99 + "c d\n", {}, "line 100: expected 2 cells but found 1"),
        ('a,b\n"c,d\ne,f\n', {}, "line 2: .*not closed"),
        ('from,to\na,b\n"c,d\ne",f\n', {}, "line 3: .*not closed"),
        ("boss,worker\na,b\nb,c\nc,a\na,c", {}, "line 1: .*header=True"),
        ("Node1,Node2\na,b", {}, "header=True"),
        ("11 10\n" + "".join(f"{k} {k + 1}\n" for k in range(10)), {}, "header=True"),
        ("1,2.0\n2,1.0", {}, "line 2: '2' looks like '2.0'"),
        ("Ann,bo\nbo,ann", {}, "line 2: 'ann' looks like 'Ann'; give alike="),
        ("a,b", {"alike": "merge"}, "alike must"),
        ("(1, 2)\n(2, 3)", {}, "in brackets"),
        ("ann: bo cy\nbo: cy ann", {}, "a colon"),
        ("| from | to |\n|---|---|\n| a | b |", {}, "line 2: .*ruled line"),
        ('from,to\ncy,ann\nann,"bo, cy"\nbo,ann', {}, "line 3: 'bo, cy' may list several"),
        ("user,following\nann,120\nbo,45\ncy,7", {}, "names and numbers"),
        ("from,to\na,b\nb,#NAME?", {}, "line 3: .*spreadsheet's error"),
        ("a -> b\nb -> c", {}, "columns="),
        ("Id,Label\n1,a", {}, "columns="),
        ("x,y,z\n1,2,3\n2,3,4", {}, "columns="),
        ("2024-01-01,a,b\n2024-01-02,b,c", {}, "columns="),
        ("x,y\n1,2", {"columns": ("x", "z")}, "'z' names no column; the columns are 'x', 'y'"),
        ("1,2", {"columns": (0, 0)}, "distinct"),
        ("a,b,x;y\nb,c,y;z", {}, "separator="),
        ("1 2 0,5\n2 3 0,25", {}, "separator="),
        ("0,2,3\n2,0,1\n3,4,0", {}, "matrix or an edge list"),
        ("from,to,weight\n\na,b,1\nb,c,-2", {}, "line 4: .*weight -2"),
        ("from,to,weight\na,b,1\nb,c,", {}, "line 3: .*no weight"),
        ("from,to,weight\na,b,1\n# x\nb,c,lots", {}, "line 4: 'lots' is not a number"),
        ("from;to;weight\na;b;1,234", {}, "decimal="),
        ("from;to;weight\na;b;1,5\nb;c;2.5", {}, "decimal="),
        ("from,to\n1.23457E+18,5", {}, "spreadsheet rounded"),
        (workbook(a=[[1234567890123456789, 5]]), {}, "spreadsheet rounded"),
        ("% bip unweighted\n1 1", {}, "bipartite"),
        ("a,b\0", {}, "line 1: .*NUL"),
        ("a,é".encode("cp1252"), {"encoding": "utf-8"}, "not utf-8"),
        ("user,time,text\nann,1,hello\nbo,2,bye", {}, "columns="),
        ("a,b", {"encoding": "morse"}, "encoding must"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", {}, "no text or known format"),
        ("a,b", {"member": "x"}, "member="),
        ("a,b", {"label": "x"}, "label="),
        (gzip.compress(b"a,b\n" * 99)[:-9], {}, "cannot be read"),
        (zipped({"a.csv": "1,2", "b.csv": "3,4"}), {}, "'a.csv', 'b.csv'; say which with member="),
        (written(lambda stream: np.save(stream, np.array([{}]))), {}, "allow_pickle"),
        (ENTITY, {}, "entities are never expanded"),
        (ENTITY.encode("utf-16"), {}, "entities are never expanded"),
        ("<graphml><graph>", {}, "XML cannot be read"),
        ("<graphml><graph/><graph/></graphml>", {}, "second graph"),
        ('<graphml><graph><edge source="a" target="b"/></graph></graphml>', {}, "not among the nodes"),
        ("<html><body>Not found</body></html>", {}, "not GraphML"),
        ("graph [ node [", {}, "GML file cannot be read"),
        ("*Vertices 2\n*Arcs\n1 x", {}, "line 3"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 999999999999\n1 1 1", {}, "too short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_errors_name_the_cause(content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, **options)
    assert not unmarked(caught.value.message)


def test_options_are_marked_and_the_users_own_text_is_not(tmp_path):
    (path := tmp_path / "weight=3.csv").write_text("from,to,weight\nheader=True,label=x,2\n")
    with pytest.raises(InputError, match=r"weight=3\.csv: .*'header=True' follows 'label=x'") as caught:
        sc.read_network(path)
    assert marked(caught.value.message) == [("edges", x) for x in ("follows", "influences", "both")]
    net = sc.read_network(path, "follows")
    for origin in (net.origin, pickle.loads(pickle.dumps(net)).origin, net.largest_component().origin):
        assert marked(origin.summary()) == [("weight", False)]


@pytest.mark.parametrize("source", ["a b 3", "x,y\n1,2", "a b {'weight': 2}", "0,.5,0\n0,0,1\n1,0,0"])
def test_notes_mark_their_options(source):
    assert not unmarked(read(source).origin.summary())


@pytest.mark.parametrize("threads", [0, -5, "two", 1.5])
def test_threads_is_checked_for_every_source(threads):
    net = sc.Network.ring(2)
    pairs = [(0, 1), (1, 0)]
    sources = [io.StringIO("0,1"), io.BytesIO(SPELLINGS["xlsx"]), pairs, pd.DataFrame(pairs), np.eye(2)]
    for source in [*sources, sparse.eye_array(2), nx.Graph(pairs), igraph.Graph(pairs)]:
        with pytest.raises(InputError, match="threads must"):
            sc.read_network(source, threads=threads)
        for name in ("read_posts", "read_values", "read_group", "read_agents", "read_links"):
            with pytest.raises(InputError, match="threads must"):
                getattr(sc.readers, name)(source, net, threads=threads)


def test_sources_that_are_not_there(tmp_path):
    for source, message in (
        (tmp_path / "none.csv", "cannot read"),
        (tmp_path, "cannot read"),
        (5, "not a table"),
    ):
        with pytest.raises(InputError, match=message):
            sc.read_network(source, "follows")
    with pytest.raises(TypeError, match="'sep'"):
        read("a,b", sep=",")


@pytest.mark.parametrize(
    ("limit", "pack", "message"),
    [
        ("MAX_FILE_BYTES", bytes, "holds more than"),
        ("MAX_LINE_BYTES", bytes, "line 2 is longer"),
        ("FREE_EXPANSION", gzip.compress, "expands"),
        ("FREE_EXPANSION", lambda data: zipped({"a.csv": data}), "expands"),
    ],
)
def test_limits(limit, pack, message, monkeypatch):
    monkeypatch.setattr(_files, limit, 1000)
    with pytest.raises(TooLargeError, match=message):
        read(pack(b"a,b\n" + b"c" * 1_000_000))


def test_a_stated_size_is_checked_before_it_is_allocated():
    for content in (
        "*Vertices 99999999999",
        "%%MatrixMarket matrix coordinate real general\n9999999999 9999999999 0",
    ):
        with pytest.raises(TooLargeError, match="stated size"):
            read(content)


@pytest.mark.parametrize(
    ("name", "edges", "agents", "rows", "core"),
    [
        ("wiki-Vote.txt", "follows", 7115, 103_689, 1300),
        ("soc-Slashdot0902.txt.gz", "follows", 82_168, 948_464, 71_307),
        ("email-Eu-core.txt", "influences", 1005, 25_571, 803),
        ("soc-sign-bitcoinotc.csv.gz", "follows", 5881, 35_592, 4709),
        ("CollegeMsg.txt.gz", "influences", 1899, 59_835, 1294),
        ("polblogs.gml", "follows", 1490, 19_090, 793),
        ("polblogs.mtx", "follows", 1490, 19_025, 793),
        ("out.moreno_highschool_highschool", "follows", 70, 366, 67),
        ("mention.graphml.gz", "influences", 7175, 15_159, 659),
        ("quaker-edges.csv", "both", 96, 162, 96),
        ("hiTech.zip", "follows", 36, 147, 30),
        ("congress/congress.edgelist", "influences", 475, 13_289, 469),
        ("twitter-delhi/edges_twitter.txt", "follows", 548, 5271, 548),
    ],
)
def test_real_files(data, name, edges, agents, rows, core):
    net = sc.read_network(data / name, edges)
    assert (len(net), net.origin.counts["edges"], len(net.largest_component())) == (agents, rows, core)
