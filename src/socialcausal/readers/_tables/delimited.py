"""Tables in text. The `csv` module defines the reading, and a kernel takes the regular rows faster."""

import csv
import io
import re
from collections.abc import Collection, Container, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._files.opening import ReadOptions
from socialcausal.readers._tables import headers, separators
from socialcausal.readers._tables.cells import Cells, objects
from socialcausal.readers._tables.scanning import ScannedColumns, TextBody, scan
from socialcausal.readers._tables.table import HEAD_ROWS, SourceTable

COMMENT_MARKS = ("#", "%")
# "#ai" may be a label, but "# ai" is not.
COMMENT = re.compile(r"([#%])( |$|\1)")
SEPARATOR_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\n', re.I)
# A line from NetworkX's `write_edgelist`: two labels and a dictionary.
ATTRIBUTES = re.compile(rb"^([^\n\"{]+[ \t,;|])(\{(?:'[^\n]*)?\}) *$", re.M)
STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)?")
# With very long lines, a few show the layout as well as `HEAD_ROWS` would.
SAMPLE_BYTES = 1 << 20


class TextRow(NamedTuple):
    line: int
    offset: int
    cells: list[str]
    comment: str | None = None

    def is_data(self, width: int) -> bool:
        """Whether this is neither empty nor a remark, such as "#exported today", which shows by its width."""
        if not any(cells := self.cells):
            return False
        return not cells[0].startswith(COMMENT_MARKS) or (len(cells) >= width and not any(cells[width:]))


class TextTable(SourceTable):
    separator: str

    def __init__(
        self, data: bytes, log: ReadLog, options: ReadOptions, named: Collection[str], agents: Container[str]
    ) -> None:
        """A line that is the label of one of `agents` is one cell, whatever it holds."""
        self.log, self.options, self._data = log, options, data
        self.width = 0
        self._rest: list[TextRow] | None = None
        hint = SEPARATOR_HINT.match(data)
        start = hint.end() if hint else 0
        self._settle_dialect(start, options.separator or (hint[1].decode() if hint else None), agents)
        log.format = f"{separators.NAMES.get(self.separator, repr(self.separator))}-separated text"

        records = self._first_records(start)
        size = headers.usual([len(x.cells) for x in records if any(x.cells)] or [0])
        rows = [x for x in records if x.is_data(size)]
        start = rows[self._read_head([(x.line, x.cells) for x in rows], named)].offset
        self._body = TextBody(self._data, start, self.separator, self.width, self._numeric_ids)
        self.comments = [x.comment for x in records if x.comment and x.offset < start]
        if self.names is None and self.comments and options.header is not False:
            names = separators.split(self.comments[-1].lstrip("#% "), self.separator)
            if len(names) == self.width and headers.known_count(names, named) >= min(2, self.width):
                self.names = names

    def _settle_dialect(self, start: int, separator: str | None, agents: Container[str]) -> None:
        lines = self._sample(start)
        if all(ATTRIBUTES.match(line.encode()) for line in lines):
            self._data = ATTRIBUTES.sub(lambda x: b'%s"%s"' % (x[1], x[2].replace(b'"', b'""')), self._data)
            lines = self._sample(start)
        whole = 2 * sum(line in agents for line in lines) >= len(lines)
        lines = separators.unquoted(lines)
        if separator:
            self.separator = separators.checked(separator)
        else:
            self.separator = "\t" if whole else separators.find(lines, self.log)
        # Among numbered agents, "#1 2" is an edge that someone has commented out.
        firsts = ["".join(separators.split(line, self.separator)[:1]) for line in lines[len(lines) > 1 :]]
        self._numeric_ids = all(first.isdecimal() for first in firsts)

    def _lines(self, start: int) -> io.BytesIO:
        stream = io.BytesIO(self._data)
        stream.seek(start)
        return stream

    def _sample(self, start: int) -> list[str]:
        """The first lines that hold cells."""
        lines, stream = [], self._lines(start)
        for raw in stream:
            if (line := raw.decode().strip(" \n")).strip(" \t,;") and not COMMENT.match(line):
                lines.append(line)
            if _is_enough(len(lines), stream.tell() - start):
                break
        if not lines:
            raise self.log.error("it has no rows")
        return [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines

    def _first_records(self, start: int) -> list[TextRow]:
        records, rows = [], 0
        for record in self._records(start):
            records.append(record)
            if _is_enough(rows := rows + any(record.cells), record.offset):
                break
        return records

    def _records(self, start: int) -> Iterator[TextRow]:
        """Every row and comment from this offset on."""
        stream, spaced = self._lines(start), self.separator == " "
        blanks = " \t" if spaced else " "
        number = self._data.count(b"\n", 0, start)
        opening: list[str] = []

        def lines() -> Iterator[str]:
            """The line that opens a row, and those that a quoted cell runs on into."""
            nonlocal number
            while line := opening.pop() if opening else stream.readline().decode():
                number += 1
                yield line.replace("\t", " ").rstrip(" \n") + "\n" if spaced else line

        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        while (offset := stream.tell()) < len(self._data):
            first, line = number + 1, stream.readline().decode().lstrip(blanks)
            if line.startswith(COMMENT_MARKS) and (self._numeric_ids or COMMENT.match(line)):
                number += 1
                yield TextRow(first, offset, [], line.strip())
                continue
            opening.append(line)
            try:
                cells = [cell.strip(" \t\n") for cell in next(reader)]
            except csv.Error as error:
                problem = f'{error}; a cell that opens with " must close with one, and double any inside it'
                raise self.log.error(problem.replace("\t", r"\t"), place=f"line {first:,}") from None
            if spaced and "#" in cells[self.width or 2 :]:
                del cells[cells.index("#", self.width or 2) :]
            yield TextRow(first, offset, cells)

    def _irregular_rows(self, found: ScannedColumns) -> list[TextRow]:
        """The rows from where the kernel stopped."""
        if self._rest is None:
            self._rest, empty, comments = [], found.empty_rows, len(self.comments)
            for record in self._records(found.offset) if found.offset < len(self._data) else ():
                if record.is_data(self.width):
                    self._rest.append(record._replace(cells=self._fitted((record.line, record.cells))))
                elif record.comment or any(record.cells):
                    comments += 1
                else:
                    empty += 1
            self.log.count("comment lines", comments)
            self.log.count("empty rows", empty)
        return self._rest

    def cells(self, columns: Sequence[int], numeric: bool = False) -> Cells:
        return self._scan(columns, "number" if numeric else None)

    def moments(self, column: int) -> NDArray[np.datetime64] | None:
        if not (match := STAMP.fullmatch(self.head[0][column])):
            return None
        cells = self._scan([column], "zoned time" if match[1] else "time")
        if cells.values is None or len(cells.distinct):
            return None
        return cells.values[:, 0].astype("M8[us]")

    def _scan(self, columns: Sequence[int], kind: str | None) -> Cells:
        found = scan(self._body, columns, kind, self.options.compute)
        texts = found.joined.split("\0")[:-1]
        if not (rest := self._irregular_rows(found)):
            return Cells(found.codes, objects(texts), found.values, self.error, found.joined)
        tail = self._numbered([record.cells for record in rest], columns, texts)
        if found.values is not None:
            tail.values = np.concatenate([found.values, np.full(tail.codes.shape, np.nan)])
        tail.codes = np.concatenate([found.codes, tail.codes])
        return tail

    def place(self, row: int) -> str:
        scanner = self._body.scanner([], self._body.start, len(self._data))
        row -= scanner.scan(np.empty((row, 0), np.int32))
        rows = (x for x in self._records(scanner.offset) if x.is_data(self.width))
        return f"line {next(islice(rows, row, None)).line:,}"


def _is_enough(rows: int, size: int) -> bool:
    return rows >= HEAD_ROWS or (size > SAMPLE_BYTES and rows > 4)
