"""Tables in text. A kernel reads regular rows, and the `csv` module rewrites any other as a regular one."""

import csv
import io
import re
from collections.abc import Collection, Container, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from socialcausal.errors import option
from socialcausal.readers._files import DAMAGED, line_at
from socialcausal.readers._log import ReadLog, listed, quoted
from socialcausal.readers._tables import headers, separators
from socialcausal.readers._tables.cells import VALUE, Cells, objects
from socialcausal.readers._tables.scanning import CELLS_PER_SCAN, TextBody, scan
from socialcausal.readers._tables.table import HEAD_ROWS, SourceTable

SEPARATOR_HINT = re.compile(rb'"?sep=([,;|\t])"?[,;\t]*\n', re.I)
# A line from NetworkX's `write_edgelist`: two labels and a dictionary.
ATTRIBUTES = re.compile(rb"^([^\n\"{]+[ \t,;|])(\{(?:'[^\n]*)?\}) *$", re.M)
STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+(Z|[-+]\d\d:\d\d)?")


class TextRow(NamedTuple):
    start: int
    end: int
    cells: list[str]
    comment: str | None = None

    def is_data(self, width: int) -> bool:
        """Whether this is neither empty nor a remark, such as "#exported today", which shows by its width."""
        is_full = len(self.cells) >= width and not any(self.cells[width:])
        return any(self.cells) and (is_full or not self.cells[0].startswith(("#", "%")))


class TextTable(SourceTable):
    def __init__(self, data: bytes, log: ReadLog, agents: Container[str], separator: str | None) -> None:
        """A line that is the label of one of `agents` is one cell, whatever it holds."""
        super().__init__(log)
        self._data, self._header, self._is_regular = data, b"", False
        named = set(map(headers.plain, self.options.column_names())) - {""}
        self._read_ahead: dict[tuple[int, ...], Any] = {}
        hint = SEPARATOR_HINT.match(data)
        offset = hint.end() if hint else 0
        if not (lines := separators.sample(data, offset)):
            raise log.error("it has no rows")
        if all(ATTRIBUTES.match(line.encode()) for line in lines):
            self._data = ATTRIBUTES.sub(lambda x: b'%s"%s"' % (x[1], x[2].replace(b'"', b'""')), data)
            lines = separators.sample(self._data, offset)
        self.separator = separators.find(lines, separator or (hint and hint[1].decode()), agents, log)
        log.format = f"{separators.NAMES.get(self.separator, repr(self.separator))}-separated text"
        split = [separators.split(line, self.separator) for line in lines]
        self.width = headers.usual(list(map(len, split)))
        # Among numbered agents, "#1 2" is an edge that someone has commented out.
        self._numeric_ids = all(row[0].isdecimal() for row in split[len(split) > 1 :] if row)

        records, rows = [], list[TextRow]()
        while offset < len(self._data) and len(rows) < len(lines) + 2:
            records.append(record := self._record(offset))
            rows, offset = rows + [record] * record.is_data(self.width), record.end
        start = self._read_head(rows, named)
        self._body = TextBody(self._data, start, self.separator, self.width, self._numeric_ids)
        self.comments = [x.comment for x in records if x.comment and x.start < start]
        log.count("comment lines", len(self.comments))
        if self.names is None and self.comments and log.options.header is not False:
            names = separators.split(self.comments[-1].lstrip("#% "), self.separator)
            if len(names) == self.width and headers.known_count(names, named) >= min(2, self.width):
                self.names = names
        self._settle_head([x.cells for x in rows if x.start >= start])

    def _read_head(self, rows: list[TextRow], named: Collection[str]) -> int:
        """Settle the header and the width from the first rows. Returns the offset of the data."""
        log, cells = self.log, [row.cells for row in rows]
        if not rows:
            raise log.error("it has no rows")
        is_headed = self._data[rows[0].start] == ord('"') or headers.known_count(cells[0], named) > 1
        if is_headed and all(len(row) == len(cells[0]) + 1 and row[-1] for row in cells[1:] or [[]]):
            cells[0] = ["", *cells[0]]  # R gives its column of row names no name
        top, has_header = headers.find_header(cells, log.options.header, named)
        if top:
            log.count("rows above the table", top)
            log.note(f"The title {quoted(' '.join(filter(None, cells[0])))} was skipped.")
        if not has_header:
            self.may_have_header = log.options.header is None
            last = max(j for row in cells[top:] for j, cell in enumerate(row) if cell)
            self.width = min(headers.usual([len(row) for row in cells[top:]]), last + 1)
            return rows[top].start
        self.width = max(j for j, name in enumerate(cells[top]) if name) + 1
        self.names = cells[top][: self.width]
        if top + 1 == len(rows):
            cause = f"it has the header {listed(self.names)} and no rows; if that is data, give "
            raise log.error(cause, option("header", False))
        if headers.known_count(self.names, named) < 2 and log.options.header is None:
            log.note(f"The row {listed(self.names, 4)} is the header, unless ", option("header", False), ".")
        log.count("rows that describe the columns", described := headers.description_count(cells[top + 1 :]))
        self._header = self._data[rows[top].start : rows[top].end - 1] if self.width > 1 else b""
        return rows[top + 1 + described].start

    def _drop_repeats(self) -> bool:
        """Empty the lines that repeat the header, as in files that were joined. Says whether any did."""
        header, self._header, start = self._header, b"", self._body.start
        if not header or self._data.find(header, start) < 0:
            return False
        again = re.compile(rb"(?<=\n)(\xef\xbb\xbf)?%s(?=\n)" % re.escape(header))
        body, count = again.subn(b"", self._data[start - 1 :])
        self._body = self._body._replace(data=self._data[: start - 1] + body)
        self._data = self._body.data
        self.log.count("repeats of the header", count)
        return count > 0

    def _settle_head(self, rows: list[list[str]]) -> None:
        rows = [row for row in rows if row[: self.width] != self.names] or rows
        fitting = [row for row in rows if self._fits(row)]
        if self.names is None and len(rows) - len(fitting) > max(1, len(rows) / 5):
            self.head = rows
            raise self.column_error("its rows differ in length, as in an adjacency list, which is not read")
        self.head = [(row + [""] * self.width)[: self.width] for row in fitting or rows][:HEAD_ROWS]
        if len(fitting) < len(rows):
            self._repair()

    def _fits(self, cells: list[str]) -> bool:
        # Under a header, spreadsheets leave out the empty cells that end a row.
        may_be_short = self.names is not None and len(cells) > 1 and self.separator != " "
        return not any(cells[self.width :]) and (len(cells) >= self.width or may_be_short)

    def _parsed(self, offset: int, **dialect: Any) -> TextRow:
        """The row here, with no cells if it breaks the dialect's rules."""
        (stream := io.BytesIO(self._data)).seek(offset)
        lines = (line.decode() for line in stream)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
        cells, mark = [], self.separator
        with suppress(csv.Error):
            cells = next(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=True, **dialect))
        if self.separator == " " and "#" in cells[2:]:
            del cells[cells.index("#", 2) :]
        return TextRow(offset, stream.tell(), [cell.strip(" \t\n") for cell in cells])

    def _record(self, offset: int) -> TextRow:
        """The comment or row here: as standard CSV, or with \\" for a quotation mark, or unquoted."""
        end = self._data.index(b"\n", offset) + 1
        line = self._data[offset:end].decode().lstrip(" \t" if self.separator == " " else " ")
        if line.startswith(("#", "%")) and (self._numeric_ids or separators.COMMENT.match(line)):
            return TextRow(offset, end, [], line.strip())
        if '"' not in line and "#" not in line:
            return TextRow(offset, end, separators.split(line, self.separator))
        row = self._parsed(offset)
        if len(row.cells) != self.width and b'\\"' in self._data[offset : row.end]:
            row = self._parsed(offset, escapechar="\\")
        if row.cells and not self._swallows_rows(line, end, row.end):
            return row
        cells = self._parsed(offset, quoting=csv.QUOTE_NONE).cells
        cells = [x[1:-1] if re.fullmatch('"[^"]*"', x) else re.sub('^"', DAMAGED + '"', x) for x in cells]
        return TextRow(offset, end, cells if len(cells) == self.width else [DAMAGED + line.strip()])

    def _swallows_rows(self, line: str, start: int, end: int) -> bool:
        """Whether the further lines of a quoted cell are rows like the first, so the mark is a stray."""
        if start == end:
            return False
        texts = [line, *self._data[start : end - 1].decode().split("\n")]
        rows = [separators.split(x, self.separator) for x in texts]
        shapes = [{(j, len(x)) for j, x in enumerate(row) if VALUE.fullmatch(x)} for row in rows]
        # A text seldom holds tabs. With commas, the lines must also have a number or a date in common.
        is_alike = [self.separator == "\t" or bool(shapes[0] & shape) for shape in shapes]
        return 2 * sum(is_alike[i] and len(rows[i]) == self.width for i in range(1, len(rows))) >= len(rows)

    def _repair(self) -> None:
        """Rewrite each irregular row. Comments and rejected rows become empty lines, so that none moves."""
        self._drop_repeats()
        data, parts, done, line = self._data, [], 0, 1
        scanner = self._body.scanner([], self._body.start, len(data))
        room = np.empty((CELLS_PER_SCAN, 0), np.int32)
        while scanner.offset < len(data):
            if scanner.scan(room) == len(room) or scanner.offset == len(data):
                continue
            row, new = self._record(scanner.offset), ""
            line += data.count(b"\n", done, row.start)
            if not row.is_data(self.width):
                self.log.count("comment lines" if row.comment or any(row.cells) else "empty rows", 1)
            elif self._fits(row.cells):
                cells = [x.replace('"', '""') for x in (row.cells + [""] * self.width)[: self.width]]
                new = self.separator.join(f'"{x}"' for x in cells)
            elif row.cells[0].startswith(DAMAGED):
                cause = f'a cell that opens with " must close within {csv.field_size_limit():,} characters'
                self.log.reject(cause, ", and double any inside it", place=f"line {line:,}")
            else:
                cause = f"expected {self.width:,} cells but found {len(row.cells):,} ({listed(row.cells, 5)})"
                fix = "; quote any cell that holds the separator, start a remark with '# ', or give "
                self.log.reject(cause, fix, option("separator"), place=f"line {line:,}")
            line += (lines := data.count(b"\n", row.start, row.end))
            parts += [data[done : row.start], new.encode(), b"\n" * (lines - new.count("\n"))]
            scanner.offset = done = row.end
        self._data = b"".join([*parts, data[done:]])
        self._body = self._body._replace(data=self._data, is_repaired=True)
        self._count_empty(scanner.empty_rows)

    def _count_empty(self, rows: int) -> None:
        if not self._is_regular:
            self._is_regular = True
            self.log.count("empty rows", rows - self.log.counts.get("repeats of the header", 0))

    def _cells(self, columns: Sequence[int], numeric: bool, kind: str = "number") -> Cells:
        if numeric and (values := self._read_ahead.pop(tuple(columns), None)) is not None:
            return Cells(np.broadcast_to(np.int32(-1), values.shape), objects([]), self, values)
        beside = -1 if numeric or self.numbers_next is None else self.numbers_next
        body = self._body._replace(beside=beside)
        found = scan(body, columns, kind if numeric else None, self.options.compute)
        if found.offset < len(self._data) and not self._is_regular:
            self._repair()
            return self._cells(columns, numeric, kind)
        if self.names and self.names[columns[0]] in found.joined and self._drop_repeats():
            return self._cells(columns, numeric, kind)
        self._count_empty(found.empty_rows)
        if not len(found.codes):
            raise self.log.error("none of its rows can be read")
        if beside >= 0 and found.values is not None and not np.isnan(found.values).any():
            self._read_ahead[beside,], self.numbers_next = found.values, None
        cells = Cells(
            found.codes, objects(found.joined.split("\0")[:-1]), self, found.values if numeric else None
        )
        cells.joined = "\0" + found.joined
        return cells

    def labels(self, columns: Sequence[int]) -> Cells:
        cells = super().labels(columns)
        if "\n" in cells.joined:
            codes = [j for j, label in enumerate(cells.distinct) if "\n" in label and self.separator in label]
            if codes:
                raise cells.error(codes[0], "runs over several rows; a quotation mark is probably not closed")
        return cells

    def moments(self, column: int) -> NDArray[np.datetime64] | None:
        if not (match := STAMP.fullmatch(self.head[0][column])):
            return None
        cells = self._cells([column], True, "zoned time" if match[1] else "time")
        return None if cells.values is None or len(cells.distinct) else cells.values[:, 0].astype("M8[us]")

    def place(self, row: int) -> str:
        scanner = self._body.scanner([], self._body.start, len(self._data))
        scanner.scan(np.empty((row, 0), np.int32))
        blanks = re.compile(rb'[\s"%s]*' % re.escape(self.separator).encode())
        return line_at(self._data, blanks.match(self._data, scanner.offset).end())  # type: ignore[union-attr]
