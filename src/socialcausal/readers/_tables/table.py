"""A table, whatever it came from: finding its columns, and reading them as labels or numbers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, Labels
from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files.log import ReadLog, as_given, listed, quoted
from socialcausal.readers._files.opening import ReadOptions
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import Cells, as_labels, as_numbers, decimal_mark, objects

# A name in the header, or a position from 0.
Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
# A row's number in its file, and its cells.
Row: TypeAlias = tuple[int, list[str]]
# The rows from which a table's layout is worked out. More would be surer, and slow small files down.
HEAD_ROWS = 50


class SourceTable(ABC):
    log: ReadLog
    options: ReadOptions
    width: int
    names: list[str] | None = None
    head: list[list[str]]
    """The first rows below the header, as text."""
    comments: Sequence[str] = ()
    """The comment lines above the table."""
    separator: str | None = None
    row_labels: Labels | None = None
    """A frame's integer index, where it is not the default one."""
    may_have_header = False
    """Whether the first row was taken as data for want of any sign to the contrary."""

    @abstractmethod
    def cells(self, columns: Sequence[int], numeric: bool = False) -> Cells:
        """These columns, with the distinct cells in order of first appearance. `numeric` allows `values`."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user will find this row."""

    def moments(self, column: int) -> NDArray[np.datetime64] | None:
        """The column as NumPy times in UTC, where that needs no guesswork and is quick."""
        return None

    def error(self, row: int, *problem: str) -> InputError:
        return self.log.error(*problem, place=self.place(row))

    def labels(self, columns: Sequence[int]) -> Cells:
        return as_labels(self.cells(columns), self.separator)

    def numbers(self, columns: Sequence[int], what: str, cells: Cells | None = None) -> Floats:
        """NaN is a missing number. `cells` saves a pass where the caller has read them already."""
        decimal = self.options.decimal
        if cells is None or decimal == ",":
            cells = self.cells(columns, numeric=decimal != ",")
        if decimal is None and any("," in str(text) for text in cells.distinct):
            decimal = decimal_mark(cells := self.cells(columns))
        return as_numbers(cells, decimal or ".", what)

    def drop(self, rows: Flags, what: str) -> None:
        """Count rows that are left out, and say where the first is."""
        if rows.any():
            self.log.count(what, np.count_nonzero(rows))
            self.log.note(f"The {what} were left out; the first is {self.place(int(rows.argmax()))}.")

    @cached_property
    def roles(self) -> list[str]:
        return [headers.role(name) for name in self.names or []]

    @cached_property
    def used(self) -> list[int]:
        """The columns, less those that are blank and a first one that only numbers the rows."""
        if self.names is None:
            starts = [next(j for j, cell in enumerate(row) if cell) for row in self.head if any(row)]
            return list(range(min(starts, default=0), self.width))
        firsts = [row[0] for row in self.head]
        counter = any(firsts == [str(i + base) for i in range(len(firsts))] for base in (0, 1))
        spare = counter and self.width > 2 and self.roles[0] in ("", "index", "unnamed0")
        blank = [not name and not any(row[j] for row in self.head) for j, name in enumerate(self.names)]
        return [j for j in range(int(spare), self.width) if not blank[j]]

    def is_numeric(self, column: int) -> bool:
        """Whether most of the column's first cells are numbers or dates."""
        cells = [row[column] for row in self.head if row[column]]
        return 2 * sum(map(headers.is_value, cells)) > len(cells)

    def title(self, column: int) -> str:
        return quoted(self.names[column]) if self.names else f"column {column}"

    def titles(self, columns: Iterable[int], joint: str = " and ") -> str:
        return joint.join(map(self.title, columns))

    def column_error(self, *problem: str) -> InputError:
        """The error for a column that cannot be found, which shows those that there are."""
        if self.names:
            return self.log.error(*problem, f"; the columns are {listed(self.names)}")
        return self.log.error(*problem, f"; there is no header, and the columns are 0 to {self.width - 1}")

    def column(self, wanted: Column, keyword: str) -> int:
        """The position of the column that the caller names, with the argument `keyword`."""
        names = self.names or []
        found = [j for j, name in enumerate(names) if name == wanted]
        if not found and isinstance(wanted, str) and (plain := headers.plain(wanted)):
            found = [j for j, name in enumerate(names) if headers.plain(name) == plain]
        is_position = isinstance(wanted, Integral) and not isinstance(wanted, bool)
        if not found and (is_position or (isinstance(wanted, str) and wanted.isdecimal())):
            found = [int(wanted)] if 0 <= int(wanted) < self.width else []
        if len(found) != 1:
            problem = "several columns" if found else "no column"
            raise self.column_error(as_given(keyword, wanted), f" names {problem}")
        return found[0]

    def columns(self, wanted: Columns, keyword: str) -> list[int]:
        found = [self.column(column, keyword) for column in as_list(wanted)]
        if not found or len(set(found)) < len(found):
            raise InputError(argument(keyword), f" must name distinct columns, not {wanted!r}")
        return found

    def having(self, roles: Collection[str]) -> list[int]:
        """The columns whose names give them one of these roles."""
        return [j for j, role in enumerate(self.roles) if role in roles]

    def find(self, roles: Collection[str], keyword: str, taken: Collection[int] = ()) -> int | None:
        """The column with one of these roles, if there is one."""
        found = [j for j in self.having(roles) if j not in taken]
        if len(found) > 1:
            raise self.log.error(f"{self.titles(found)} both fit; pick one with ", option(keyword))
        return found[0] if found else None

    def _read_head(self, rows: list[Row], named: Collection[str]) -> int:
        """Settle the header and the width from the first rows. Returns how many come before the data."""
        if not rows:
            raise self.log.error("it has no rows")
        cells = [row for _, row in rows]
        top, has_header = headers.find_header(cells, self.options.header, named)
        if top:
            self.log.count("rows above the table", top)
            self.log.note(f"The title {quoted(' '.join(filter(None, cells[0])))} was skipped.")
        start = top + has_header
        if start == len(rows):
            cause = f"it has the header {listed(cells[top])} and no rows"
            raise self.log.error(cause, "; if that is data, give ", option("header", False))
        self.width = headers.usual([len(row) for row in cells[top:]])
        if has_header:
            self.width = max(j for j, name in enumerate(cells[top]) if name) + 1
            self.names = cells[top][: self.width]
            if headers.known_count(self.names, named) < 2 and self.options.header is None:
                read = f"The row {listed(self.names, 4)} was read as a header; "
                self.log.note(read, option("header", False), " makes it data.")
        else:
            self.may_have_header = self.options.header is None
            last = max(j for row in cells[top:] for j, cell in enumerate(row) if cell)
            self.width = min(self.width, last + 1)
        self.head = [self._fitted(row) for row in rows[start:]]
        return start

    def _fitted(self, row: Row) -> list[str]:
        """A row's cells, one for each column."""
        number, cells = row
        if len(cells) == self.width:
            return cells
        # Under a header, spreadsheets leave out the empty cells that end a row.
        may_be_short = self.names is not None and len(cells) > 1 and self.separator != " "
        if any(cells[self.width :]) or (len(cells) < self.width and not may_be_short):
            cause = f"expected {self.width:,} cells but found {len(cells):,} ({listed(cells, 5)})"
            fix = "; quote any cell that holds the separator, start a remark with '# ', or give "
            place = f"{'line' if self.separator else 'row'} {number:,}"
            raise self.log.error(cause, fix, option("separator"), place=place)
        return (cells + [""] * self.width)[: self.width]

    def _numbered(self, rows: list[list[str]], columns: Sequence[int], known: Sequence[str] = ()) -> Cells:
        """The cells of rows of text. The `known` ones keep their codes."""
        places = {"": -1} | {text: code for code, text in enumerate(known)}
        codes = [places.setdefault(row[j], len(places) - 1) for row in rows for j in columns]
        shaped = np.array(codes, np.int32).reshape(len(rows), len(columns))
        return Cells(shaped, objects(list(places)[1:]), None, self.error)


class RowTable(SourceTable):
    """Rows of text that a library has read: a sheet, or JSON records."""

    def __init__(self, rows: list[Row], log: ReadLog, options: ReadOptions, named: Collection[str]) -> None:
        self.log, self.options = log, options
        kept = [row for row in rows if any(row[1])]
        log.count("empty rows", kept[-1][0] - kept[0][0] + 1 - len(kept) if kept else 0)
        width = max((len(cells) for _, cells in kept), default=0)
        kept = [(number, cells + [""] * (width - len(cells))) for number, cells in kept]
        kept = kept[self._read_head(kept[:HEAD_ROWS], named) :]
        self._numbers, self._rows = [number for number, _ in kept], list(map(self._fitted, kept))

    def cells(self, columns: Sequence[int], numeric: bool = False) -> Cells:
        return self._numbered(self._rows, columns)

    def place(self, row: int) -> str:
        return f"row {self._numbers[row]:,}"


def as_list(columns: Any) -> list[Any]:
    """One column or several, as a list."""
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) or not hasattr(columns, "__iter__") else list(columns)
