"""Networks given as matrices: arrays, NumPy and Matrix Market files, and square tables."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.memory import require_memory
from socialcausal._base.types import Label, Labels
from socialcausal.errors import InputError, Message, option
from socialcausal.network.weights import square_csr
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._files.opening import SourceFile
from socialcausal.readers._graphs.edges import UNWEIGHTED, SourceEdges, note_weights
from socialcausal.readers._tables.cells import objects, tidy
from socialcausal.readers._tables.table import SourceTable

BYTES_PER_LABEL = 200
# No edge list without a header has as many columns as this and as rows.
MIN_MATRIX_WIDTH = 6
COLUMNS_HINT = ". The columns sum to 1: a combination matrix takes ", option("edges", "influences")
ROWS_HINT = ". The rows sum to 1: the transpose of a combination matrix takes ", option("edges", "follows")


def numbered(count: int, first: int, log: ReadLog) -> Labels:
    """Labels for agents that a file only counts."""
    require_memory(BYTES_PER_LABEL * count, f"{log.source}, with {count:,} agents,", "check its stated size")
    return objects(list(map(str, range(first, first + count))))


def matrix_edges(matrix: Any, agents: Labels | None, log: ReadLog, weight: Label) -> SourceEdges:
    """An edge (u, v) for each entry [u, v] that is not 0."""
    if weight not in (None, False):
        raise log.error("a matrix has no columns to name; its entries are the weights, unless ", UNWEIGHTED)
    try:
        links = square_csr(matrix != 0 if weight is False else matrix, "the matrix", transpose=False)
    except InputError as error:
        raise log.error(error.message) from None
    symmetric = (links != links.T).nnz == 0
    entries = (sparse.triu(links) if symmetric else links).tocoo()
    weights = None if (entries.data == 1).all() else entries.data
    agents = np.arange(links.shape[0]) if agents is None else agents
    found = SourceEdges(log, agents, entries.row, entries.col, weights, symmetric)
    if weights is not None:
        note_weights("the matrix's entries", log)
        columns, rows = (np.abs(links.sum(axis) - 1).max() <= checks.SUM_TOLERANCE for axis in (0, 1))
        if columns != rows:
            found.is_combination = bool(columns and links.diagonal().all())
            kind = COLUMNS_HINT if columns else ROWS_HINT
            found.hint = Message(*kind, " and ", option("self_loops", False))
    return found


def matrix_market(file: SourceFile, weight: Label) -> SourceEdges:
    from scipy.io import mminfo, mmread

    file.log.format = "Matrix Market"
    with file.failures("Matrix Market file", ValueError, OverflowError, RuntimeError):
        rows, columns, entries = mminfo(io.BytesIO(file.text))[:3]
        if entries > len(file.text):
            raise ValueError(f"it is too short for its {entries:,} entries")
        agents = numbered(max(rows, columns), 1, file.log)
        return matrix_edges(mmread(io.BytesIO(file.text)), agents, file.log, weight)


def table_matrix(table: SourceTable, weight: Label) -> SourceEdges | None:
    """The edges of a table that is a square matrix and not an edge list."""
    if table.names is not None:
        names = [tidy(name) for name in table.names[1:]]
        firsts = [tidy(row[0]) for row in table.head]
        if len(names) < 2 or not set(firsts) <= set(names) or not table.is_numeric(1):
            # The labels may stand over the columns only.
            if MIN_MATRIX_WIDTH <= table.width == len(set(table.names)) and _is_square(table):
                return _from_columns(table, range(table.width), objects(table.names), weight)
            return None
        cells = table.labels([0])
        places = {name: j for j, name in enumerate(names, 1)}
        order = [places.get(tidy(str(label)), 0) for label in cells.distinct]
        if not (all(order) and len(order) == len(cells.codes) == len(names)):
            raise table.log.error("a matrix needs the same labels, each once, on its rows and its columns")
        return _from_columns(table, order, cells.distinct, weight)
    if table.width < 3 or len(table.head) < min(table.width, 5) or not _is_square(table):
        return None
    matrix = table.numbers(range(table.width), "a weight")
    ends = matrix[:, :2]
    if table.width >= MIN_MATRIX_WIDTH or np.isin(ends, (0, 1)).all() or (ends != np.floor(ends)).any():
        return _from_columns(table, range(table.width), numbered(table.width, 0, table.log), weight)
    if not matrix.diagonal().any() or (matrix == matrix.T).all():
        cause = "this may be a matrix or an edge list"
        raise table.log.error(cause, "; label its rows and columns, or give ", option("columns"))
    return None


def _is_square(table: SourceTable) -> bool:
    if len(table.head) > table.width or not all(map(table.is_numeric, range(table.width))):
        return False
    return len(table.cells([0]).codes) == table.width


def _from_columns(table: SourceTable, columns: Sequence[int], agents: Labels, weight: Label) -> SourceEdges:
    matrix = table.numbers(columns, "a weight")
    table.log.note("The table was read as a matrix, with an edge (u, v) for the entry in row u and column v.")
    table.log.count("empty cells, read as 0", np.count_nonzero(empty := np.isnan(matrix)))
    return matrix_edges(np.where(empty, 0, matrix), agents, table.log, weight)
