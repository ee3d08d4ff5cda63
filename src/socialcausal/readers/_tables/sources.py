"""From whatever the caller gives to a table."""

import io
import json
import os
import re
import warnings
from collections.abc import Container, Sequence
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal._base.types import FilePath
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._files.opening import ReadOptions, SourceFile
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import text_of
from socialcausal.readers._tables.delimited import TextTable
from socialcausal.readers._tables.table import Row, RowTable, SourceTable, as_list

JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
XML = re.compile(rb"\s*<(\?xml|!--|!doctype|graphml|gexf|html)", re.I)

# A path, an open file, a pandas or polars frame, an array, or a list of rows.
TableLike: TypeAlias = FilePath | IO[Any] | io.IOBase | ArrayLike | Sequence[object]


def open_source(source: object, options: ReadOptions, wanted: str) -> Any:
    """A path or an open file as a `SourceFile`, and anything else as it is."""
    is_file = isinstance(source, str | os.PathLike) or hasattr(type(source), "read")
    return SourceFile(source, options, wanted) if is_file else source


def open_table(
    source: object, options: ReadOptions, columns: object, agents: Container[str] = (), wanted: str = ""
) -> SourceTable:
    """The one way from any source to a table.

    The `columns` that the caller names mark its header, and `wanted` matches its name in an archive.
    """
    source = open_source(source, options, wanted)
    named = {headers.plain(x) for x in as_list(columns) if isinstance(x, str) and not x.isdecimal()} - {""}
    if not isinstance(source, SourceFile):
        return frame_table(source, ReadLog(f"the {type(source).__name__}"), options)
    log = source.log
    if source.kind == "xlsx":
        return RowTable(_sheet(source), log, options, named)
    if source.kind != "text":
        frame = _parquet(source) if source.kind == "parquet" else load_array(source)
        return frame_table(frame, log, options, from_file=True)
    if XML.match(source.text):
        raise log.error("this is XML or a web page, not a table; save the table as CSV")
    if JSON.match(source.text):
        return RowTable(_records(source), log, options._replace(header=True), named)
    return TextTable(source.text, log, options, named, agents)


def frame_table(frame: Any, log: ReadLog, options: ReadOptions, from_file: bool = False) -> SourceTable:
    from socialcausal.readers._tables.frames import FrameTable

    if isinstance(frame, pd.Series):
        frame = frame.rename_axis(frame.index.name or "agent").to_frame()
    elif isinstance(frame, list | tuple):
        frame = pd.DataFrame(list(frame), dtype=object)
    elif isinstance(frame, np.ndarray) and frame.ndim in (1, 2):
        frame = pd.DataFrame(frame)
    if not (isinstance(frame, pd.DataFrame) or hasattr(frame, "get_columns")):
        raise log.error("this is not a table; give a path, an open file, a data frame or a list of rows")
    return FrameTable(frame, log, options, from_file)


def load_array(file: SourceFile) -> Any:
    """The dense or sparse array in a NumPy file. Pickled objects are refused."""
    file.log.format = file.kind
    with file.failures("NumPy file", Exception):
        loaded = np.load(io.BytesIO(file.data), allow_pickle=False)
        if file.kind == "npy":
            return loaded
        if not {"format", "shape", "data"} <= set(loaded.files):
            return loaded[file.choose(loaded.files, loaded.files)]
        matrix = sparse.load_npz(io.BytesIO(file.data))
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy does not check the indices that it loads
        return matrix


def _parquet(file: SourceFile) -> object:
    parquet = checks.optional_module("pyarrow.parquet", "parquet", "reading Parquet")
    file.log.format = "Parquet"
    with file.failures("Parquet file", Exception):
        reader = parquet.ParquetFile(io.BytesIO(file.data))
        # Runs of equal values take next to no room in the file.
        file.admit(reader.metadata.num_rows * reader.metadata.num_columns * 2)
        return reader.read().to_pandas(integer_object_nulls=True)


def _sheet(file: SourceFile) -> list[Row]:
    """The rows of the only sheet that holds a table, or of the one that is named."""
    checks.optional_module("defusedxml", "excel", "reading xlsx")  # with it, openpyxl refuses entities
    openpyxl = checks.optional_module("openpyxl", "excel", "reading xlsx")
    file.log.format = "xlsx"
    with file.failures("workbook", Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and other parts that hold no data
        book = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True)
        widths = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            top = sheet.iter_rows(max_row=headers.MAX_TITLE_ROWS, values_only=True)
            widths[sheet.title] = min(2, max((len(row) - row.count(None) for row in top), default=0))
        name = file.choose(list(widths), [x for x in widths if widths[x] == max(widths.values())])
        rows = []
        for number, row in enumerate(book[name].values, 1):
            if any(cells := list(map(text_of, row))):
                rows.append((number, cells[: max(j for j, cell in enumerate(cells) if cell) + 1]))
        return rows


def _records(file: SourceFile) -> list[Row]:
    """JSON objects, one a line or in one list, as rows under a header. Numbers keep their digits."""
    file.log.format = "JSON"
    decoder, text = json.JSONDecoder(parse_int=str, parse_float=str), file.text.decode()
    records: list[Any] = []
    with file.failures("JSON", ValueError, RecursionError):
        end = 0
        while start := re.compile(r"\S").search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records) or "nodes" in records[0]:
        raise file.log.error("JSON must hold one object for each row; save it so, or as CSV or GraphML")
    file.admit(len(names := list({name: 0 for record in records for name in record})) * len(records))
    return [(0, names), *((i, [text_of(x.get(name)) for name in names]) for i, x in enumerate(records, 1))]
