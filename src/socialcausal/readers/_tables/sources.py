"""From whatever the caller gives to a table."""

import csv
import io
import json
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
from socialcausal.readers._files import Source
from socialcausal.readers._log import as_list
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import text_of
from socialcausal.readers._tables.delimited import TextTable
from socialcausal.readers._tables.table import FrameTable, SourceTable

# A remark or a code fence above it is an error in JSON, and no table's title.
JSON = re.compile(rb'((//|```).*\n)?\s*((\[\s*)?\{\s*"|\[\s*\[|\["[^\n]*\]\n\[)')
XML = re.compile(rb"\s*<(\?xml|!--|!doctype|graphml|gexf|html)", re.I)
# Numbers keep their digits.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
MAT_ORDERS: dict[bytes, Any] = {b"IM": "little", b"MI": "big"}
NOT_BLANK = re.compile(r"\S")

# A path, an open file, a pandas or polars frame, an array, or a list of rows.
TableLike: TypeAlias = FilePath | IO[Any] | io.IOBase | ArrayLike | Sequence[object]


def open_table(source: Source, agents: Container[str] = ()) -> SourceTable:
    """The one way from any source to a table. Rows that are not to be used are marked in its `left_out`."""
    log = source.log
    if source.kind == "xlsx":
        table: SourceTable = TextTable(_sheet(source), log, agents, ",")
        log.format = "xlsx"
    elif source.kind != "text":
        frame = _parquet(source) if source.kind == "parquet" else loaded(source)
        table = FrameTable(frame, log, source.is_file)
    elif XML.match(source.text):
        raise log.error("this is XML or a web page, not a table; save the table as CSV")
    elif JSON.match(source.text):
        table = FrameTable(_json_rows(source), log, True)
    else:
        table = TextTable(source.text, log, agents, log.options.separator)
    source.require_member_used()
    if log.options.where:
        table.drop(~table.rows_with(log.options.where, "where"), "rows not selected", noted=False)
    return table


def loaded(file: Source) -> Any:
    """The source's `data`, once a NumPy or MATLAB file's have become its array. Pickles are refused."""
    if file.kind in ("numpy", "mat"):
        file.log.format, load = ("NumPy", _numpy_array) if file.kind == "numpy" else ("MATLAB", _matlab_array)
        with file.reading(f"{file.log.format} file"):
            file.data, file.kind = load(file), "object"
            if hasattr(file.data, "check_format"):
                file.data.check_format()  # SciPy does not check the indices that it loads
    return file.data


def _numpy_array(file: Source) -> Any:
    names = getattr(array := np.load(io.BytesIO(file.data), allow_pickle=False), "files", [])
    if {"format", "shape", "data"} <= set(names):
        return sparse.load_npz(io.BytesIO(file.data))
    return array[file.choose(names, names)] if names else array


def _matlab_array(file: Source) -> Any:
    from scipy.io import loadmat

    end = 128  # SciPy can crash on a damaged file, so first see that its parts add up to it
    while end < len(file.data):
        end += 8 + int.from_bytes(file.data[end + 4 : end + 8], MAT_ORDERS[file.data[126:128]])
    if end != len(file.data):
        raise ValueError("it is cut short or damaged")
    found = flattened(loadmat(io.BytesIO(file.data), simplify_cells=True))
    names = [name for name in found if len(getattr(found[name], "shape", ())) == 2]
    return found[file.choose(names, [x for x in names if len(set(found[x].shape)) == 1] or names)]


def _parquet(file: Source) -> object:
    parquet = checks.optional_module("pyarrow.parquet", "parquet", "reading Parquet")
    file.log.format = "Parquet"
    with file.reading("Parquet file"):
        reader = parquet.ParquetFile(io.BytesIO(file.data))
        # Runs of equal values take next to no room in the file.
        file.admit(reader.metadata.num_rows * reader.metadata.num_columns * 2)
        return reader.read().flatten().flatten().to_pandas(integer_object_nulls=True)


def _sheet(file: Source) -> bytes:
    """The only sheet that holds a table, or the one that is named, as CSV with a line for each row."""
    checks.optional_module("defusedxml", "excel", "reading xlsx")  # with it, openpyxl refuses entities
    openpyxl = checks.optional_module("openpyxl", "excel", "reading xlsx")
    with file.reading("workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and other parts that hold no data
        book, widths = openpyxl.load_workbook(io.BytesIO(file.data), read_only=True, data_only=True), {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            top = sheet.iter_rows(max_row=headers.MAX_TITLE_ROWS, values_only=True)
            widths[sheet.title] = min(2, max((len(row) - row.count(None) for row in top), default=0))
        sheet = book[file.choose(list(widths), [x for x in widths if widths[x] == max(widths.values())])]
        # Every number in a sheet is a float, however it is stored.
        rows = [
            [text_of(float(x) if type(x) is int else x).replace("\n", " ") for x in row]
            for row in sheet.values
        ]
    width = max((j + 1 for row in rows for j, cell in enumerate(row) if cell), default=0)
    file.admit(3 * width * len(rows))
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows((row + [""] * width)[:width] if any(row) else [] for row in rows)
    return text.getvalue().encode()


def json_values(file: Source) -> list[Any]:
    """The one value in a JSON file, or the several that follow each other."""
    file.log.format, text, values, end = "JSON", file.text.decode(), list[Any](), 0
    with file.reading("JSON"):
        while start := NOT_BLANK.search(text, end):
            try:
                value, end = DECODER.raw_decode(text, start.start())
                values.append(value)
            except json.JSONDecodeError as error:
                end = text.index("\n", start.start())
                if not values and not text.startswith("\n{", end):  # so the fault is not in one line of many
                    raise
                line = error.lineno - text.count("\n", start.start(), error.pos)
                file.log.reject("this line is not whole JSON", place=f"line {line:,}")
    return values


def _json_rows(file: Source) -> Any:
    """Records or rows: one a line, in a list, on pages as an API gives them, or in one object."""
    if len(rows := json_values(file)) == 1:
        rows = _object_rows(rows[0], file) if isinstance(rows[0], dict) else rows[0]
    elif all(isinstance(page, dict) and _are(page.get("data"), list, dict) for page in rows):
        rows = [row for page in rows for row in page["data"]]
    if _are(rows, list, list):
        return rows
    if not _are(rows, list, dict):
        raise file.log.error("this JSON is neither a table nor a node-link graph; give each row an object")
    with file.reading("JSON"):
        records = list(map(flattened, rows))
    file.admit(len({name for record in records for name in record}) * len(records))
    return pd.DataFrame(records, dtype=object)


def _object_rows(whole: dict[str, Any], file: Source) -> list[Any]:
    """A list that it holds; its rows or columns, as pandas writes them; or each agent's list of others."""
    parts = [name for name, x in whole.items() if _are(x, list, dict | list)]
    if parts == ["data"] and "columns" in whole:
        return [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
    if parts:
        return [] if "nodes" in whole else whole[file.choose(parts, ["data"] if "data" in parts else parts)]
    if _are(whole, dict, dict):
        by_row, by_column = ("".join(keys).isdecimal() for keys in (whole, map("".join, whole.values())))
        if by_row != by_column:
            return list(whole.values()) if by_row else pd.DataFrame(whole, dtype=object).to_dict("records")
        return []
    if not _are(whole, dict, list):
        return [whole]
    if headers.known_count(list(whole), ()) > 1 and len(set(map(len, whole.values()))) == 1:
        return pd.DataFrame(whole, dtype=object).to_dict("records")
    return [{"source": label, "target": others} for label, others in whole.items()]


def _are(items: Any, outer: Any, inner: Any) -> bool:
    """Whether this is a list or an object that holds some of the `inner` kind, and nothing else."""
    values = (items.values() if outer is dict else items) if isinstance(items, outer) else ()
    return bool(values) and all(isinstance(x, inner) for x in values)


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects under dotted names. A list of objects gives a list under each name."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{name}.")
        elif _are(value, list, dict):
            for item in value:
                for key, inner in flattened(item, f"{prefix}{name}.").items():
                    flat[key] = [*as_list(flat.get(key)), *as_list(inner)]
        elif value is not None and not (isinstance(value, list) and not value):
            flat[prefix + name] = value
    return flat
