"""Networks given as matrices: arrays, NumPy, MATLAB and Matrix Market files, and square tables."""

import io
from typing import Any

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Labels
from socialcausal.errors import InputError, Message, option
from socialcausal.network.weights import square_csr
from socialcausal.readers._files import Source
from socialcausal.readers._graphs.edges import UNWEIGHTED, SourceEdges, bad_weight, note_weights
from socialcausal.readers._log import ReadLog
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import Cells, is_count, objects, tidy
from socialcausal.readers._tables.table import HEAD_ROWS, SourceTable

BYTES_PER_LABEL = 200
# No edge list without a header has as many columns as this and as rows.
MIN_MATRIX_WIDTH = 6
COLUMNS_HINT = ". The columns sum to 1: a combination matrix takes ", option("edges", "influences")
ROWS_HINT = ". The rows sum to 1: the transpose of a combination matrix takes ", option("edges", "follows")


def numbered(count: int, first: int, log: ReadLog) -> Labels:
    """Labels for agents that a file only counts."""
    require_memory(BYTES_PER_LABEL * count, f"{log.source}, with {count:,} agents,", "check its stated size")
    return objects(list(map(str, range(first, first + count))))


def matrix_edges(matrix: Any, agents: Labels | None, log: ReadLog) -> SourceEdges:
    """An edge (u, v) for each entry [u, v] that is not 0."""
    asked = log.options
    if asked.weight not in (None, False) or asked.where:
        raise log.error("a matrix has no columns to name; its entries are the weights, unless ", UNWEIGHTED)
    if matrix.dtype.kind in "if" and (negative := (matrix < 0).sum()):
        if asked.negative == "drop":
            log.count("negative edges, left out", negative)
            matrix = sparse.csr_array(matrix).maximum(0)
        elif asked.weight is None:
            raise log.error("an edge ", bad_weight(matrix.min()))
    try:
        links = square_csr(matrix != 0 if asked.weight is False else matrix, "the matrix", transpose=False)
    except InputError as error:
        raise log.error(error.message) from None
    symmetric = (links != links.T).nnz == 0
    entries = (sparse.triu(links) if symmetric else links).tocoo()
    weights = None if (entries.data == 1).all() else entries.data
    agents = np.arange(links.shape[0]) if agents is None else agents
    found = SourceEdges(log, agents, entries.row, entries.col, weights, symmetric)
    if weights is not None:
        note_weights(log, "the matrix's entries")
        columns, rows = (np.abs(links.sum(axis) - 1).max() <= checks.SUM_TOLERANCE for axis in (0, 1))
        if columns > rows and links.diagonal().all():
            log.note("This is a combination matrix: each column sums to 1, and has a self-weight.")
            found.implied = "influences"
        elif columns != rows:
            kind = COLUMNS_HINT if columns else ROWS_HINT
            found.hint = Message(*kind, " and ", option("self_loops", False))
    return found


def matrix_market(file: Source) -> SourceEdges:
    from scipy.io import mminfo, mmread

    file.log.format = "Matrix Market"
    with file.reading("Matrix Market file"):
        rows, columns, entries = mminfo(io.BytesIO(file.text))[:3]
        if entries > len(file.text):
            raise ValueError(f"it is too short for its {entries:,} entries")
        agents = numbered(max(rows, columns), 1, file.log)
        return matrix_edges(sparse.csr_array(mmread(io.BytesIO(file.text))), agents, file.log)


def table_matrix(table: SourceTable) -> SourceEdges | None:
    """The edges of a table that is a square matrix, with labels on its rows, its columns, both or neither."""
    width, log = table.width, table.log
    if width < 3 or len(table.head) > width + 1 or table.having(headers.TARGET | headers.WEIGHT):
        return None
    if any(table.kinds(j) & {"word", "date"} for j in range(1, min(width, HEAD_ROWS))):
        return None
    if (layout := _matrix_layout(table)) is None:
        return None
    agents, columns, top = layout
    matrix = table.numbers(columns, "a weight")[top:]
    entries = np.where(empty := np.isnan(matrix), 0, matrix)
    # A small one without labels on its rows is an edge list if its first two columns are ids.
    may_be_ids = not (np.isin(entries[:, :2], (0, 1)).all() or (entries[:, :2] % 1).any())
    if len(columns) == width < MIN_MATRIX_WIDTH and may_be_ids:
        if entries.diagonal().any() and (entries != entries.T).any():
            return None
        cause = "this may be a matrix or an edge list; label its rows and columns, or give "
        raise table.column_error(cause, option("columns"))
    if table.left_out.any():
        raise log.error("a matrix needs all of its rows, so none can be left out")
    log.note("The table was read as a matrix, with an edge (u, v) for the entry in row u and column v.")
    log.count("empty cells, read as 0", np.count_nonzero(empty))
    return matrix_edges(entries, agents, log)


def _matrix_layout(table: SourceTable) -> tuple[Labels, list[int], int] | None:
    """For a square table: its agents, the columns of its entries, and the row where those start."""
    firsts, width = table.cells([0]), table.width
    rows, columns = len(firsts.codes), list(range(width))
    if table.names:
        if order := _labelled_columns(table, table.names[1:], firsts):
            return table.labels([0]).distinct, order, 0
    elif rows == len(firsts.distinct) == width - 1 >= (MIN_MATRIX_WIDTH - 1 if table.is_numeric(0) else 3):
        return table.labels([0]).distinct, columns[1:], 0
    elif rows == width + 1 and is_count(table.head[0]):  # pandas numbers the columns
        return objects(table.head[0]), columns, 1
    if rows == width and table.is_numeric(0) and headers.known_count(table.names or [], ()) < 2:
        names = list(dict.fromkeys(map(tidy, table.names or [])))
        return objects(names) if len(names) == width else numbered(width, 0, table.log), columns, 0
    return None


def _labelled_columns(table: SourceTable, names: list[str], firsts: Cells) -> list[int]:
    """The column of each row's label, or none if the rows are not labelled as the columns are."""
    labels, places = [tidy(str(x)) for x in firsts.distinct], {tidy(x): j for j, x in enumerate(names, 1)}
    is_square = len(firsts.codes) == len(labels) == len(names)
    if places.keys() >= set(labels) and (is_square or table.is_numeric(1)):
        if not is_square:
            raise table.log.error("a matrix needs the same labels, each once, on its rows and its columns")
        return [places[label] for label in labels]
    # R writes V1 or X1 over the column of agent 1, and a full stop for a space.
    pairs = enumerate(zip(map(headers.plain, names), map(headers.plain, labels), strict=False), 1)
    is_from_r = all(name in (f"v{j}", f"x{j}", label, "x" + label) for j, (name, label) in pairs)
    return list(range(1, table.width)) if is_square and is_from_r else []
