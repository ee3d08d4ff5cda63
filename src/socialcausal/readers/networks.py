"""Networks from files, frames, matrices and other libraries' graphs."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np
from scipy import sparse

from socialcausal.errors import option
from socialcausal.network.network import Network
from socialcausal.readers._files import Source
from socialcausal.readers._graphs import formats, matrices
from socialcausal.readers._graphs.edge_lists import table_edges
from socialcausal.readers._graphs.edges import SourceEdges
from socialcausal.readers._graphs.xml_formats import from_xml
from socialcausal.readers._log import FileOptions, Options
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.table import Column, Columns

if TYPE_CHECKING:
    import igraph
    import networkx as nx

NETWORK_NAME = r"edge|link|follow|network|graph|^out\."
GRAPH_FORMATS = {
    sources.XML: from_xml,
    sources.JSON: formats.from_node_link,
    formats.PAJEK: formats.from_pajek,
    formats.GML: formats.from_gml,
    formats.METIS: formats.refuse_metis,
}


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
    own = dict(edges=edges, columns=columns, weight=weight, negative=negative, lists=lists, post_id=post_id)
    return read_edges(source, Options(file, **own, label=label, alike=alike)).network(rule, self_loops)


def read_edges(given: object, options: Options) -> SourceEdges:
    source = Source(given, options, NETWORK_NAME)
    found = _graph(source)
    if found is None and options.label is not None:
        raise source.log.error("its nodes have no attributes for ", option("label"), " to name")
    if (found := found or _matrix(source)) is None:
        table = sources.open_table(source)
        return (options.columns is None and matrices.table_matrix(table)) or table_edges(table)
    if options.columns is not None:
        raise source.log.error("this is not a table, so it has no ", option("columns"), " to name")
    source.require_member_used()
    return found


def _graph(source: Source) -> SourceEdges | None:
    if source.kind != "text":
        return formats.from_library(source)
    for opening, reader in GRAPH_FORMATS.items():
        if opening.match(source.data) or opening.match(source.text):
            return reader(source)
    return None


def _matrix(source: Source) -> SourceEdges | None:
    """An array that is not square is an edge list."""
    if source.kind == "text" and re.match(rb"%%?MatrixMarket", source.text, re.I):
        return matrices.matrix_market(source)
    first, array, columns = int(source.kind == "mat"), sources.loaded(source), source.log.options.columns
    if not (isinstance(array, np.ndarray) or sparse.issparse(array)):
        return None
    if isinstance(array, np.ndarray) and array.ndim == 2 and (columns or len(array) != array.shape[1]):
        if len(array) == 2 and array.dtype.kind != "f" and not columns:
            source.data = array.T  # the ends are in rows, as PyTorch Geometric keeps them
        return None
    agents = matrices.numbered(max(array.shape, default=0), first, source.log) if source.is_file else None
    return matrices.matrix_edges(array, agents, source.log)
