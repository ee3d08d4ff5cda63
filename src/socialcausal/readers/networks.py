"""Networks from files, frames, matrices and other libraries' graphs."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Unpack

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal.network import Network
from socialcausal.readers._files.log import Log
from socialcausal.readers._files.opening import File, FileOptions
from socialcausal.readers._graphs import attributed, matrices
from socialcausal.readers._graphs.edge_labels import ALIKE
from socialcausal.readers._graphs.edge_tables import table_edges
from socialcausal.readers._graphs.edges import Edges
from socialcausal.readers._graphs.pajek import from_pajek
from socialcausal.readers._graphs.xml_formats import from_xml
from socialcausal.readers._tables import sources
from socialcausal.readers._tables.table import Column, Table, as_list

LIKELY_NAME = r"edge|link|follow|network|graph|^out\."
GRAPH_FORMATS = {
    sources.XML: from_xml,
    re.compile(rb"(\s*+%[^\n]*+)*+\s*+\*(vertices|network)\b", re.I): from_pajek,
    re.compile(
        rb'(\s*+(#[^\n]*+|(?!graph\s)\w++[ \t]++("[^"]*+"|[\d.]++))){0,20}+\s*+graph\s*+\['
    ): attributed.from_gml,
}


def read_network(
    source: Any,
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
    """Read a network from a path, an open file, a data frame, a matrix, or a NetworkX or igraph graph.

    `edges` says whether an edge (u, v) means that u "follows" v, "influences" v, or "both". It may be left
    out only where the source settles it. `columns` names u and v, by header or by position from 0. `weight`
    names the column or attribute of the weights; by default that is one called "weight", and False ignores
    it. `label` names the node attribute that labels the agents in a graph format. `alike` says whether an
    edge list's labels such as "Ann" and "ann" are the "same" agent or "distinct". `rule` and `self_loops`
    are those of `Network.from_edges`. `separator`, `decimal`, `encoding`, `header` and `member` say how a
    file is written, where that cannot be worked out. Large text files are read on `threads` threads.

    Labels from a file are text. The network's `origin` tells what was read, assumed and left out.

    >>> import io
    >>> sc.read_network(io.StringIO("follower,followee\\nann,bo\\nbo,ann\\n"))
    Network(2 agents, 2 links, strongly connected)
    """
    if alike is not None:
        checks.choice(alike, "alike", ALIKE)
    return read_edges(source, columns, weight, label, alike, file).network(edges, rule, self_loops)


def read_edges(
    source: Any, columns: Any, weight: Any, label: str | None, alike: str | None, options: FileOptions
) -> Edges:
    source = sources.open_source(source, options, LIKELY_NAME)
    found = _graph(source) or _matrix(source, columns, weight, options)
    if found is None:
        found = sources.open_table(source, options, [*as_list(columns), weight])
    if label is not None and not isinstance(found, attributed.Graph):
        raise found.log.error("its nodes have no attributes for label= to name")
    if isinstance(found, Table):
        return (columns is None and matrices.table_matrix(found, weight)) or table_edges(
            found, columns, weight, alike
        )
    if columns is not None:
        raise found.log.error("this is not a table, so it has no columns= to name")
    return found if isinstance(found, Edges) else found.edges(weight, label)


def _graph(source: Any) -> attributed.Graph | None:
    if hasattr(type(source), "get_edgelist"):
        return attributed.from_igraph(source, Log("the graph", "igraph"))
    if hasattr(type(source), "is_multigraph"):
        return attributed.from_networkx(source, Log("the graph", "NetworkX"))
    if isinstance(source, File) and source.kind == "text":
        for opening, reader in GRAPH_FORMATS.items():
            if opening.match(source.data) or opening.match(source.text):
                return reader(source)
    return None


def _matrix(source: Any, columns: Any, weight: Any, options: FileOptions) -> Edges | Table | None:
    """A square array as a matrix, and any other as an edge list."""
    from_file = isinstance(source, File)
    if from_file and source.kind == "text" and re.match(rb"%%?MatrixMarket", source.text, re.I):
        return matrices.matrix_market(source, weight)
    array = sources.load_array(source) if from_file and source.kind in ("npy", "npz") else source
    if not (isinstance(array, np.ndarray) or sparse.issparse(array)):
        return None
    log = source.log if from_file else Log("the array", "array")
    if (
        not sparse.issparse(array)
        and array.ndim == 2
        and (columns is not None or len(array) != array.shape[1])
    ):
        # Two rows are the ends of the edges, as PyTorch Geometric keeps them.
        across = len(array) == 2 and array.dtype.kind != "f" and columns is None
        return sources.frame_table(array.T if across else array, log, options, from_file)
    agents = matrices.numbered(max(array.shape, default=0), 0, log) if from_file else None
    return matrices.matrix_edges(array, agents, log, weight)
