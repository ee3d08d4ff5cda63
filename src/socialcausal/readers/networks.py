"""Networks from files, frames, matrices and other libraries' graphs."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal.errors import option
from socialcausal.network.graphs import AttributedGraph
from socialcausal.network.network import Network
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._files.opening import FileOptions, ReadOptions, SourceFile
from socialcausal.readers._graphs import matrices
from socialcausal.readers._graphs.attributed import SourceGraph, from_gml, from_igraph
from socialcausal.readers._graphs.edge_lists import table_edges
from socialcausal.readers._graphs.edges import SourceEdges
from socialcausal.readers._graphs.pajek import from_pajek
from socialcausal.readers._graphs.xml_formats import from_xml
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.sources import TableLike
from socialcausal.readers._tables.table import Column, SourceTable, as_list

if TYPE_CHECKING:
    import igraph
    import networkx as nx

NETWORK_NAME = r"edge|link|follow|network|graph|^out\."
PAJEK = re.compile(rb"(\s*+%[^\n]*+)*+\s*+\*(vertices|network)\b", re.I)
GML = re.compile(rb'(\s*+(#[^\n]*+|(?!graph\s)\w++[ \t]++("[^"]*+"|[\d.]++))){0,20}+\s*+graph\s*+\[')
GRAPH_FORMATS = {sources.XML: from_xml, PAJEK: from_pajek, GML: from_gml}


def read_network(
    source: "TableLike | sparse.sparray | sparse.spmatrix | nx.Graph | igraph.Graph",
    edges: str | None = None,
    *,
    columns: Sequence[Column] | None = None,
    weight: Column | Literal[False] | None = None,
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
        A file may be delimited text, xlsx, Parquet, JSON records, GraphML, GEXF, GML, Pajek, Matrix Market,
        npy or npz, and may be compressed or lie in an archive.
    edges : {"follows", "influences", "both"}, optional
        Whether in an edge (u, v), u follows v, u influences v, or each hears the other. It may be left out
        where a header names the roles, the source is undirected, or it is a combination matrix.
    columns : pair of str or int, optional
        The columns of u and v, by name or by position from 0.
    weight : str, int, False or None, default None
        The column or attribute of the weights, which must exist. False ignores the weights. None finds those
        called "weight" or "Weight", if there are any; in `Network.from_networkx`, None ignores them. As in
        NetworkX, an edge without the attribute weighs 1.
    label : str, optional
        The node attribute that labels the agents of a graph, or "id".
    alike : {"same", "distinct"}, optional
        Whether an edge list's labels such as "Ann" and "ann" are one agent. Without it, they are an error.
    rule : {"averaging", "metropolis"}, default "averaging"
        As in `Network.from_edges`.
    self_loops : bool, default True
        As in `Network.from_edges`.
    **file
        The six options below, which every reader takes. Each is worked out where it is missing or None.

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
    options = ReadOptions.checked(file)
    if alike is not None:
        checks.choice(alike, "alike", ("same", "distinct"))
    return read_edges(source, options, columns, weight, label, alike).network(edges, rule, self_loops)


def read_edges(
    source: object,
    options: ReadOptions,
    columns: Sequence[Column] | None,
    weight: Column | None,
    label: str | None,
    alike: str | None,
) -> SourceEdges:
    source = sources.open_source(source, options, NETWORK_NAME)
    found = _graph(source) or _matrix(source, options, columns is not None, weight)
    if found is None:
        found = sources.open_table(source, options, [*as_list(columns), weight])
    if label is not None and not isinstance(found, SourceGraph):
        raise found.log.error("its nodes have no attributes for ", option("label"), " to name")
    if isinstance(found, SourceTable):
        matrix = matrices.table_matrix(found, weight) if columns is None else None
        return matrix or table_edges(found, columns, weight, alike)
    if columns is not None:
        raise found.log.error("this is not a table, so it has no ", option("columns"), " to name")
    return found if isinstance(found, SourceEdges) else found.edges(weight, label)


def _graph(source: Any) -> SourceGraph | None:
    if hasattr(type(source), "get_edgelist"):
        return from_igraph(source)
    if hasattr(type(source), "is_multigraph"):
        graph = AttributedGraph.from_networkx(source)
        return SourceGraph(graph, ReadLog("the graph", "NetworkX"), from_file=False)
    if isinstance(source, SourceFile) and source.kind == "text":
        for opening, reader in GRAPH_FORMATS.items():
            if opening.match(source.data) or opening.match(source.text):
                return reader(source)
    return None


def _matrix(
    source: Any, options: ReadOptions, has_columns: bool, weight: Column | None
) -> SourceEdges | SourceTable | None:
    """A square array as a matrix, and any other as an edge list."""
    from_file = isinstance(source, SourceFile)
    if from_file and source.kind == "text" and re.match(rb"%%?MatrixMarket", source.text, re.I):
        return matrices.matrix_market(source, weight)
    array = sources.load_array(source) if from_file and source.kind in ("npy", "npz") else source
    if not (isinstance(array, np.ndarray) or sparse.issparse(array)):
        return None
    log = source.log if from_file else ReadLog("the array", "array")
    if isinstance(array, np.ndarray) and array.ndim == 2 and (has_columns or len(array) != array.shape[1]):
        # Two rows are the ends of the edges, as PyTorch Geometric keeps them.
        across = len(array) == 2 and array.dtype.kind != "f" and not has_columns
        return sources.frame_table(array.T if across else array, log, options, from_file)
    agents = matrices.numbered(max(array.shape, default=0), 0, log) if from_file else None
    return matrices.matrix_edges(array, agents, log, weight)
