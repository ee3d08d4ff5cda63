"""Networks from files, frames, matrices and other libraries' graphs."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from scipy import sparse

from socialcausal.errors import option
from socialcausal.network.graphs import AttributedGraph
from socialcausal.network.network import Network
from socialcausal.network.weights import DIRECTIONS
from socialcausal.readers._files.log import FileOptions, ReadLog, ReadOptions, as_list, check_choices
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs import matrices
from socialcausal.readers._graphs.attributed import SourceGraph, from_gml, from_igraph, from_node_link
from socialcausal.readers._graphs.edge_lists import table_edges
from socialcausal.readers._graphs.edges import EdgeOptions, SourceEdges
from socialcausal.readers._graphs.pajek import from_pajek
from socialcausal.readers._graphs.xml_formats import from_xml
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.frames import FrameTable
from socialcausal.readers._tables.table import Column, Columns, SourceTable

if TYPE_CHECKING:
    import igraph
    import networkx as nx

NETWORK_NAME = r"edge|link|follow|network|graph|^out\."
PAJEK = re.compile(rb"(\s*+%[^\n]*+)*+([^*\n]*+\n){0,20}+\s*+\*(vertices\s+\d|network\b)", re.I)
GML = re.compile(rb'(\s*+(#[^\n]*+|(?!graph\s)\w++[ \t]++("[^"]*+"|[\d.]++))){0,20}+\s*+graph\s*+\[')
GRAPH_FORMATS = {sources.XML: from_xml, PAJEK: from_pajek, GML: from_gml, sources.JSON: from_node_link}


def read_network(
    source: "sources.TableLike | sparse.sparray | sparse.spmatrix | nx.Graph | igraph.Graph",
    edges: str | None = None,
    *,
    columns: Sequence[Columns] | None = None,
    weight: Column | Literal[False] | None = None,
    negative: str | None = None,
    lists: str | bool | None = None,
    post_id: Column | Literal[False] | None = None,
    label: str | None = None,
    alike: str | None = None,
    rule: str = "averaging",
    self_loops: bool = True,
    **file: Unpack[FileOptions],
) -> Network:
    """Read a network from an edge list, a matrix or a graph.

    The format is told from the contents. Where they could mean two things, the error names the line and the
    option that settles it. The direction of the edges is never guessed.

    Parameters
    ----------
    source : path, open file, data frame, array, list of rows, or NetworkX or igraph graph
        A file may be delimited text, xlsx, Parquet, JSON, GraphML, GEXF, GML, Pajek, Matrix Market, npy, npz
        or MATLAB, and may be compressed or lie in an archive.
    edges : {"follows", "influences", "both"}, optional
        Whether in an edge (u, v), u follows v, u influences v, or each hears the other. It may be left out
        where a header names the roles, the source is undirected, or it is a combination matrix.
    columns : pair of str or int, optional
        The columns of u and v, by name or by position from 0. v may be several, as a list or as "friend*".
    weight : str, int, False or None, default None
        The column or attribute of the weights, which must exist. False ignores the weights. None finds those
        called "weight" or "Weight", if there are any; in `Network.from_networkx`, None ignores them. As in
        NetworkX, an edge without the attribute weighs 1. "count" counts repeated edges, such as replies.
    negative : {"error", "drop"}, optional
        Whether to leave out edges of negative weight, which are an error by default.
    lists : str or False, optional
        The mark between several agents in one cell, or False if no cell lists any.
    post_id : str, int or False, optional
        The column of posts' ids, where v is a parent post that stands for its author. False if v is an agent.
    label : str, optional
        The node attribute that labels the agents of a graph, or "id".
    alike : {"same", "distinct"}, optional
        Whether an edge list's labels such as "Ann" and "ann" are one agent. Without it, they are an error.
    rule : {"averaging", "metropolis"}, default "averaging"
        As in `Network.from_edges`.
    self_loops : bool, default True
        As in `Network.from_edges`.
    **file
        The options below, which every reader takes. Each is worked out where it is missing or None.

        separator : str
            The mark between cells, or "tab" or "space".
        decimal : {".", ","}
            The decimal mark.
        encoding : str
            Needed for any but UTF-8, UTF-16 with a BOM and Windows-1252.
        header : bool
            Whether the table's first row names its columns.
        member : str
            The file in an archive, or the sheet in a workbook.
        missing : value or list of values
            Further marks for an empty cell, such as -99.
        where : mapping
            From a column or an edge's attribute to the value, or the list of values, of the rows to use.
        bad_rows : {"error", "skip"}
            Whether rows that cannot be read stop the reading, as by default, or are left out and counted.
        threads : int
            The most threads that read a large text file. By default every core, up to 6.

    Returns
    -------
    Network
        Labels from a file are text, and others keep their types. Its `origin` tells what was read, assumed
        and left out.

    Raises
    ------
    InputError
        If the source is malformed or ambiguous, or has no edges.
    TooLargeError
        If it would not fit in memory, or passes a limit on its size.

    Examples
    --------
    >>> import io
    >>> import socialcausal as sc
    >>> sc.read_network(io.StringIO("follower,followee\\nann,bo\\nbo,ann\\n"))
    Network(2 agents, 2 links, strongly connected)
    """
    asked = EdgeOptions(columns, weight, label, alike, negative, lists, post_id)
    check_choices(locals(), edges=DIRECTIONS, alike=("same", "distinct"), negative=("error", "drop"))
    return read_edges(source, ReadOptions.checked(file), asked).network(edges, rule, self_loops, negative)


def read_edges(source: Any, options: ReadOptions, asked: EdgeOptions) -> SourceEdges:
    source = sources.open_source(source, options, NETWORK_NAME)
    found = _graph(source, options) or _matrix(source, options, asked)
    if found is None:
        ends = [x for end in as_list(asked.columns) for x in as_list(end)]
        weight = None if asked.weight == "count" else asked.weight
        found = sources.open_table(source, options, [*ends, asked.post_id, weight])
    if isinstance(source, SourceFile):
        source.require_member_used()
    if asked.label is not None and not isinstance(found, SourceGraph):
        raise found.log.error("its nodes have no attributes for ", option("label"), " to name")
    if isinstance(found, SourceTable):
        return (asked.columns is None and matrices.table_matrix(found, asked)) or table_edges(found, asked)
    if asked.columns is not None:
        raise found.log.error("this is not a table, so it has no ", option("columns"), " to name")
    return found if isinstance(found, SourceEdges) else found.edges(asked)


def _graph(source: Any, options: ReadOptions) -> SourceGraph | None:
    if hasattr(type(source), "get_edgelist"):
        return from_igraph(source, ReadLog("the graph", options, "igraph"))
    if hasattr(type(source), "is_multigraph"):
        log = ReadLog("the graph", options, "NetworkX")
        return SourceGraph(AttributedGraph.from_networkx(source), log, from_file=False)
    if isinstance(source, SourceFile) and source.kind == "text":
        for opening, reader in GRAPH_FORMATS.items():
            if opening.match(source.data) or opening.match(source.text):
                return reader(source)
    return None


def _matrix(source: Any, options: ReadOptions, asked: EdgeOptions) -> SourceEdges | SourceTable | None:
    """A square array as a matrix, and any other as an edge list."""
    kind = source.kind if isinstance(source, SourceFile) else None
    if kind == "text" and re.match(rb"%%?MatrixMarket", source.text, re.I):
        return matrices.matrix_market(source, asked)
    array = sources.load_array(source) if kind in ("npy", "npz", "mat") else source
    if not (isinstance(array, np.ndarray) or sparse.issparse(array)):
        return None
    log = source.log if kind else ReadLog("the array", options, "array")
    if isinstance(array, np.ndarray) and array.ndim == 2 and (asked.columns or len(array) != array.shape[1]):
        # Two rows are the ends of the edges, as PyTorch Geometric keeps them.
        across = len(array) == 2 and array.dtype.kind != "f" and not asked.columns
        return FrameTable(array.T if across else array, log, bool(kind))
    agents = matrices.numbered(max(array.shape, default=0), int(kind == "mat"), log) if kind else None
    return matrices.matrix_edges(array, agents, log, asked)
