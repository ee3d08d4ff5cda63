"""Results as files: CSV, TSV, JSON, GraphML and Excel. Numbers keep every digit, and labels stay text."""

import codecs
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import orjson

from socialcausal._base import checks
from socialcausal._base.files import replacing
from socialcausal._base.lazy import pd
from socialcausal._base.result import Result
from socialcausal._base.threads import spans
from socialcausal._base.types import FilePath
from socialcausal._base.wording import some_labels
from socialcausal._core.output.table_rows import interleave
from socialcausal.errors import InputError, TooLargeError
from socialcausal.network.network import Network
from socialcausal.output.display import flat

CELLS_AT_ONCE = 1 << 17  # more would take more memory, and fewer more calls
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_DIGITS = 1_048_576, 16_384, 15
# A spreadsheet runs a cell that starts like this, quoted or not. A plain negative number is harmless.
FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r\n])")
NEEDS_NO_ESCAPE = re.compile(r"[\w. ]*", re.ASCII)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XML_SPACES = {ord(space): f"&#{ord(space)};" for space in "\t\n\r"}
TEXT_DELIMITER = b"\xff"  # never part of UTF-8


class Column(NamedTuple):
    cells: Callable[[int, int], bytes]  # those of rows start to stop, as they are written
    delimiter: bytes  # what parts them


def write_table(result: "Result | pd.DataFrame", path: FilePath, network: Network | None = None) -> None:
    """Write a result's table in the format that `path` ends in. Numbers keep every digit.

    Parameters
    ----------
    result : Result or pandas.DataFrame
        What to write. A table with no rows gives a file with none.
    path : str or path-like
        The file: .csv, .tsv, .json, .graphml or .xlsx, which needs the `excel` extra. It appears whole or
        not at all, and replaces any file of that name.
    network : Network, optional
        For GraphML, whose links join a table of agents. By default, that of the result's model. A table of
        (source, target) pairs becomes edges itself.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.write_table(sc.Model(sc.Network.ring(3), 0.1, delta=0.1).rank(), "ranking.csv")
    >>> import pandas as pd
    >>> pd.read_csv("ranking.csv")["rank"].tolist()
    [1, 1, 1]
    """
    writer = writer_for(Path(path))
    if writer is write_graphml:
        if network is None and hasattr(result, "model"):
            network = result.model.network
        writer = partial(writer, network=network)
    frame = result.to_frame() if isinstance(result, Result) else result
    with replacing(Path(path)) as file:
        writer(frame, file)


def writer_for(path: Path) -> Callable[..., None]:
    writers: dict[str, Callable[..., None]] = {
        ".csv": write_csv,
        ".tsv": partial(write_csv, separator="\t"),
        ".json": write_json,
        ".graphml": write_graphml,
        ".xlsx": write_excel,
    }
    if (writer := writers.get(path.suffix.lower())) is None:
        raise InputError(f"cannot tell which format to write {path} in; end its name in {', '.join(writers)}")
    if writer is write_excel:
        checks.optional_module("openpyxl", "excel", "writing .xlsx")
    return writer


def write_csv(frame: "pd.DataFrame", file: BinaryIO, separator: str = ",") -> None:
    table, guarded, unusual = flat(frame), [], []

    def quoted(text: str) -> str:
        if not text.isascii():
            unusual.append(text)
        if FORMULA.match(text):
            guarded.append(text)
            text = "'" + text
        return '"' + text.replace('"', '""') + '"'

    columns = [_column(values, quoted, ("", "inf", "-inf")) for _, values in table.items()]
    header = separator.join(map(quoted, table.columns)) + "\n"
    # Without the mark, Excel reads UTF-8 as the local code page.
    file.write((codecs.BOM_UTF8 if unusual else b"") + header.encode())
    file.writelines(_rows(["", *[separator] * (len(columns) - 1), "\n"], columns, len(table)))
    if guarded:
        warnings.warn(
            f"An apostrophe was put before {some_labels(dict.fromkeys(guarded))}, which a spreadsheet would "
            "take for a formula; .json and .xlsx keep labels exactly.",
            stacklevel=3,
        )


def write_json(frame: "pd.DataFrame", file: BinaryIO) -> None:
    """A list with an object for each row. JSON has no NaN or infinity, so those are null.

    `orjson.dumps` of records needs a dict for each row, and takes several times as long.
    """

    def quoted(text: str) -> str:
        return orjson.dumps(text).decode()

    table = flat(frame)
    keys = [f", {quoted(name)}: " for name in table.columns]
    columns = [_column(values, quoted, ("null",) * 3) for _, values in table.items()]
    blocks = _rows([",\n{" + keys[0][2:], *keys[1:], "}"], columns, len(table))
    file.write(b"[" + next(blocks, b"")[1:])
    file.writelines(blocks)
    file.write(b"\n]\n")


def write_graphml(frame: "pd.DataFrame", file: BinaryIO, network: Network | None = None) -> None:
    """Every edge points the way that influence flows."""
    table = flat(frame)
    if {"source", "target"} <= set(table.columns) and "agent" not in table.columns:
        edges, nodes = table, pd.DataFrame({"agent": pd.concat([table["source"], table["target"]]).unique()})
    elif "agent" in table.columns and table["agent"].is_unique:
        edges, nodes = pd.DataFrame({"source": [], "target": []}), table
        if network is not None:
            links = network.listening.tocoo()
            kept = np.zeros(len(network), bool)
            kept[network.positions(table["agent"].to_numpy())] = True
            names = pd.Index(network.agents, tupleize_cols=False)
            source, target = (pd.Categorical.from_codes(codes, names) for codes in (links.col, links.row))
            edges = pd.DataFrame({"source": source, "target": target, "weight": links.data})
            edges = edges[kept[links.col] & kept[links.row]]
    else:
        raise InputError(
            "GraphML holds a row for each agent or pair, and this result has not; use .csv or .json"
        )

    node_keys, node_rows = _graphml_elements("node", nodes, {"agent": "id"})
    edge_keys, edge_rows = _graphml_elements("edge", edges, {"source": "source", "target": "target"})
    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    )
    file.write(f'{node_keys}{edge_keys}<graph edgedefault="directed">\n'.encode())
    file.writelines(node_rows)
    file.writelines(edge_rows)
    file.write(b"</graph>\n</graphml>\n")


def _graphml_elements(
    tag: str, table: "pd.DataFrame", ids: dict[str, str]
) -> tuple[str, Iterator[memoryview]]:
    """The declarations of a table's columns, and its rows. `ids` are the columns that become attributes."""
    data = [(name, values) for name, values in table.items() if name not in ids]
    types = {"f": "double", "i": "long", "u": "long", "b": "boolean"}
    keys = "".join(
        f'<key id="{tag}{i}" for="{tag}" attr.name="{_xml(name)}" '
        f'attr.type="{types.get(values.dtype.kind, "string")}"/>\n'
        for i, (name, values) in enumerate(data)
    )
    attributes = "".join(f' {attribute}="%"' for attribute in ids.values())
    children = "".join(f'<data key="{tag}{i}">%</data>' for i in range(len(data)))
    cells = [table[name] for name in ids] + [values for _, values in data]
    # GraphML's types are Java's, and so are these spellings.
    columns = [_column(values, _xml, ("NaN", "Infinity", "-Infinity")) for values in cells]
    return keys, _rows(f"<{tag}{attributes}>{children}</{tag}>\n".split("%"), columns, len(table))


def write_excel(frame: "pd.DataFrame", file: BinaryIO) -> None:
    import openpyxl

    table = flat(frame)
    if len(table) >= EXCEL_ROWS or table.shape[1] > EXCEL_COLUMNS:
        raise TooLargeError(
            f"a sheet cannot hold {len(table):,} rows of {table.shape[1]:,} columns; use .csv"
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("socialcausal")

    def cell(value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**EXCEL_DIGITS):
            return value if np.isfinite(value) else None
        text = openpyxl.cell.WriteOnlyCell(sheet, _fit_for_xml(str(value)))
        text.data_type = "s"  # or else a leading = makes a formula
        return text

    try:
        sheet.append([cell(name) for name in table.columns])
        for row in table.itertuples(index=False):
            sheet.append([cell(value) for value in row])
    finally:
        book.save(file)  # which also clears away the library's own temporary file


def _fit_for_xml(text: str) -> str:
    if NOT_IN_XML.search(text):
        raise InputError(f"this format cannot hold the control character in {text!r}; use .csv or .json")
    return text


def _xml(text: str) -> str:
    return escape(_fit_for_xml(text)).translate(XML_SPACES)


def _column(values: "pd.Series", quoted: Callable[[str], str], special: tuple[str, ...]) -> Column:
    """Text is written as `quoted` spells it. `special` spells NaN, ∞ and −∞."""
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
        numbers = values.to_numpy()
        return Column(lambda start, stop: _numerals(numbers[start:stop], special), b",")
    if values.dtype == "category":
        codes, labels = values.array.codes, values.array.categories
    else:
        codes, labels = np.where(values.isna(), -1, np.arange(len(values))), values
    texts = list(map(str, np.asarray(labels, object).tolist()))
    if texts and NEEDS_NO_ESCAPE.fullmatch("".join(texts)):
        before, after = quoted("x").split("x")
        cells = (before + f"{after}\n{before}".join(texts) + after).encode().split(b"\n")
    else:
        cells = [quoted(text).encode() for text in texts]
    spelled = np.array([*cells, special[0].encode()], dtype=object)
    return Column(
        lambda start, stop: TEXT_DELIMITER.join(spelled[codes[start:stop]].tolist()), TEXT_DELIMITER
    )


def _numerals(numbers: np.ndarray, special: tuple[str, ...]) -> bytes:
    # orjson finds the shortest digits that read back exactly, ten times as fast as repr.
    listed = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    if np.isfinite(numbers).all():
        return listed
    cells = np.array(listed.split(b","), dtype=object)
    for spelling, found in zip(
        special, (np.isnan(numbers), numbers == np.inf, numbers == -np.inf), strict=True
    ):
        cells[found] = spelling.encode()
    return b",".join(cells.tolist())


def _rows(between: Sequence[str], columns: Sequence[Column], count: int) -> Iterator[memoryview]:
    """Blocks of rows, where a row is between[0], a cell, between[1], ..., a cell, between[-1]."""
    parts = [piece for text in between for piece in (text.encode(), b"")][:-1]
    delimiters, fixed = b"".join(column.delimiter for column in columns), sum(map(len, parts))
    for start, stop in spans(count, CELLS_AT_ONCE // len(columns) + 1):
        parts[1::2] = [column.cells(start, stop) for column in columns]
        text, bounds = b"".join(parts), np.cumsum([0, *map(len, parts)], dtype=np.int64)
        out = np.empty(len(text) + fixed * (stop - start), np.uint8)
        yield out[: interleave(text, bounds, delimiters, stop - start, out)].data
