"""From whatever the caller gives to a table."""

import io
import json
import os
import re
import warnings
from collections.abc import Container
from typing import Any

import numpy as np
from scipy import sparse

from socialcausal._base import checks
from socialcausal._base.threads import thread_count
from socialcausal.errors import InputError
from socialcausal.readers._files.log import Log
from socialcausal.readers._files.opening import File, FileOptions
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import text_of
from socialcausal.readers._tables.delimited import TextTable
from socialcausal.readers._tables.table import Row, RowTable, Table, as_list

JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
XML = re.compile(rb"\s*<(\?xml|!--|!doctype|graphml|gexf|html)", re.I)
OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_source(source: Any, options: FileOptions, wanted: str) -> Any:
    """A path or an open file as a `File`, and anything else as it is."""
    if unknown := set(options) - set(FileOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    if options.get("decimal") is not None:
        checks.choice(options["decimal"], "decimal", (".", ","))
    if options.get("header") is not None and not isinstance(options["header"], bool):
        raise InputError(f"header must be True or False, not {options['header']!r}")
    thread_count(options.get("threads"))
    if not (isinstance(source, str | os.PathLike) or hasattr(type(source), "read")):
        return source
    file = File(source, options, wanted)
    if file.data.startswith(OLD_EXCEL):
        raise file.log.error(
            "this is an old or locked Excel file; save it as xlsx or CSV, without a password"
        )
    return file


def open_table(source: Any, options: FileOptions, columns: Any, agents: Container[str] = ()) -> Table:
    """The table in what `open_source` gave. The `columns` that the caller names mark its header."""
    named = {headers.plain(x) for x in as_list(columns) if isinstance(x, str) and not x.isdecimal()} - {""}
    if not isinstance(source, File):
        return frame_table(source, Log(f"the {type(source).__name__}"), options)
    log = source.log
    if source.kind == "xlsx":
        return RowTable(_sheet(source), log, options, named)
    if source.kind != "text":
        return frame_table(
            _parquet(source) if source.kind == "parquet" else load_array(source), log, options, True
        )
    if XML.match(source.text):
        raise log.error("this is XML or a web page, not a table; save the table as CSV")
    if JSON.match(source.text):
        return RowTable(_records(source), log, options | {"header": True}, named)
    return TextTable(source.text, log, options, named, agents)


def frame_table(frame: Any, log: Log, options: FileOptions, from_file: bool = False) -> Table:
    import pandas as pd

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


def load_array(file: File) -> Any:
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


def _parquet(file: File) -> Any:
    parquet = checks.optional_module("pyarrow.parquet", "parquet", "reading Parquet")
    file.log.format = "Parquet"
    with file.failures("Parquet file", Exception):
        reader = parquet.ParquetFile(io.BytesIO(file.data))
        # Runs of equal values take next to no room in the file.
        file.admit(reader.metadata.num_rows * reader.metadata.num_columns * 2)
        return reader.read().to_pandas(integer_object_nulls=True)


def _sheet(file: File) -> list[Row]:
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
            top = sheet.iter_rows(max_row=headers.MOST_TITLE_ROWS, values_only=True)
            widths[sheet.title] = min(2, max((len(row) - row.count(None) for row in top), default=0))
        name = file.choose(list(widths), [x for x in widths if widths[x] == max(widths.values())])
        rows = []
        for number, row in enumerate(book[name].values, 1):
            if any(cells := list(map(text_of, row))):
                rows.append((number, cells[: max(j for j, cell in enumerate(cells) if cell) + 1]))
        return rows


def _records(file: File) -> list[Row]:
    """JSON objects, one a line or in one list, as rows under a header. Numbers keep their digits."""
    file.log.format = "JSON"
    decoder, text = json.JSONDecoder(parse_int=str, parse_float=str), file.text.decode()
    records: list[Any] = []
    with file.failures("JSON", (ValueError, RecursionError)):
        end = 0
        while start := re.compile(r"\S").search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records) or "nodes" in records[0]:
        raise file.log.error("JSON must hold one object for each row; save it so, or as CSV or GraphML")
    file.admit(len(names := list({name: 0 for record in records for name in record})) * len(records))
    return [(0, names), *((i, [text_of(x.get(name)) for name in names]) for i, x in enumerate(records, 1))]
