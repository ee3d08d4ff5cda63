"""A table, whatever it came from: finding its columns, and reading them as labels or numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.labels import label_array
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.readers._files.log import ReadLog, as_given, as_list, give_either, listed, quoted
from socialcausal.readers._files.opening import DAMAGED
from socialcausal.readers._tables import cells as text
from socialcausal.readers._tables import headers

# A name in the header, or a position from 0.
Column: TypeAlias = str | int
Columns: TypeAlias = Column | Sequence[Column]
# The rows from which a table's layout is worked out. More would be surer, and slow small files down.
HEAD_ROWS = 50
# Labels that are no one's: a sign that is quick to look for, the whole label, and what went wrong.
DAMAGE = (
    ("E+", r"\d([.,]\d+)?E\+[12]\d", "is an id that a spreadsheet rounded; export the ids as text"),
    ("#", r"#(N/A|NAME\?|DIV/0!|[A-Z]{3,5}!)", "is a spreadsheet's error; restore the id or empty the cell"),
    (DAMAGED, rf"[^\0]*{DAMAGED}[^\0]*", 'holds a NUL byte, or opens with a " that is not closed'),
)


class Rows(ABC):
    """Rows that can be left out, each for one counted reason. They keep their numbers."""

    log: ReadLog
    left_out: Any = np.False_

    @abstractmethod
    def place(self, row: int) -> str:
        """Where the user will find this row."""

    def error(self, row: int, *problem: str) -> InputError:
        return self.log.error(*problem, place=self.place(row))

    def drop(self, rows: Any, what: str, noted: bool = True) -> None:
        """Leave rows out and count them. The note says where the first is."""
        if len(new := self._leave(rows)) and noted:
            self.log.note(f"The {what} were left out; the first is {self.place(new[0])}.")
        self.log.count(what, len(new))

    def reject(self, rows: Any, problem: Callable[[int], str]) -> None:
        """Refuse or skip rows that cannot be read, as `bad_rows` says."""
        if len(new := self._leave(rows)):
            self.log.reject(problem(new[0]), place=self.place(new[0]), count=len(new))

    def _leave(self, rows: Flags) -> Integers:
        new, self.left_out = np.flatnonzero(rows & ~self.left_out), rows | self.left_out
        return new


@dataclass
class Cells:
    """Some columns of a table, so that work is done once for each distinct cell.

    Cell [i, j] is `distinct[codes[i, j]]`, or else has the code −1, and is empty unless `values` holds it.
    """

    codes: Integers
    distinct: Labels
    table: "SourceTable"
    values: Floats | None = None
    rows: Integers | None = None
    """The table's row for each of these, where they differ."""

    @cached_property
    def joined(self) -> str:
        """The distinct cells between NULs. One search of it beats one of each."""
        return "\0".join(["", *(str(x).replace("\0", DAMAGED) for x in self.distinct), ""])

    def matching(self, pattern: str) -> list[int]:
        """The codes of the cells that match it whole."""
        codes, code, start = [], 0, 0
        for match in re.finditer(rf"\0(?:{pattern})(?=\0)", self.joined):
            codes.append(code := code + self.joined.count("\0", start, start := match.start()))
        return codes

    def error(self, code: int, *problem: str) -> InputError:
        """The error for the first cell with this code."""
        row = int(np.argmax((self.codes == code).any(axis=1)))
        row = row if self.rows is None else self.rows[row]
        return self.table.error(row, self._shown(code), *problem)

    def reject(self, codes: Sequence[Any], *problem: str) -> None:
        """Reject the rows that hold any of these cells."""
        if len(codes):
            bad = np.where(np.isin(self.codes, codes), self.codes, -1).max(axis=1)
            self.table.reject(bad >= 0, lambda row: Message(self._shown(bad[row]), *problem))

    def _shown(self, code: int) -> str:
        return quoted(str(self.distinct[code]).replace(DAMAGED, "")) + " "

    def spread(self, each: Any, empty: Any) -> NDArray[Any]:
        """For every cell, its entry of `each`, which has one for each distinct cell."""
        return np.append(each, [empty])[self.codes]

    def respelled(self, labels: Iterable[Any]) -> "Cells":
        """With a new spelling for each distinct cell. Equal ones merge, and "" is empty."""
        places = {"": -1}
        codes = np.array([places.setdefault(label, len(places) - 1) for label in labels], np.int32)
        return replace(self, codes=self.spread(codes, np.int32(-1)), distinct=label_array(list(places)[1:]))

    def without(self, codes: Sequence[int]) -> "Cells":
        """With these cells emptied."""
        gone = set(codes)
        return self.respelled("" if i in gone else x for i, x in enumerate(self.distinct)) if gone else self

    def lookalikes(self) -> dict[int, Any]:
        """For the code of each label that differs from an earlier one only as "ANN" from "Ann", that one."""
        if self.distinct.dtype != object or (plain := text.folded(self.joined)) == self.joined:
            return {}
        if len(set(keys := plain.split("\0")[1:-1])) == len(keys):
            return {}
        seen: dict[str, int] = {}
        firsts = [seen.setdefault(key, code) for code, key in enumerate(keys)]
        return {code: self.distinct[first] for code, first in enumerate(firsts) if first != code}

    def decimal_mark(self) -> str:
        texts = self.joined.split("\0")[1:-1]
        if not (commas := [code for code, x in enumerate(texts) if text.COMMA_NUMBER.fullmatch(x)]):
            return "."
        points = any("." in x[1:] and not text.THOUSANDS["."].fullmatch(x) for x in texts)
        if points or all(text.THOUSANDS[","].fullmatch(texts[code]) for code in commas):
            raise self.error(commas[0], "may have a decimal comma or not; ", give_either("decimal", ",."))
        return ","


class SourceTable(Rows):
    width: int
    names: list[str] | None = None
    head: list[list[str]]
    """The first rows below the header, as text."""
    comments: Sequence[str] = ()
    """The comment lines above the table."""
    row_labels: Labels | None = None
    """A frame's integer index, where it is not the default one."""
    may_have_header = False
    """Whether the first row was taken as data for want of any sign to the contrary."""

    numbers_next: int | None = None
    """A column that will be read as numbers after the next labels, so that one pass may serve both."""

    @abstractmethod
    def _cells(self, columns: Sequence[int], numeric: bool) -> Cells: ...

    def cells(self, columns: Sequence[int], numeric: bool = False) -> Cells:
        """These columns, with the distinct cells in order of first appearance. `numeric` allows `values`."""
        cells = self._cells(columns, numeric)
        if not (marks := list(map(text.text_of, as_list(self.log.options.missing)))):
            return cells
        if cells.values is not None:
            cells.values[np.isin(cells.values, np.array(list(map(text.number_in, marks)), float))] = np.nan
        return cells.without(cells.matching(rf"({'|'.join(map(re.escape, marks))})(\.0)?"))

    def moments(self, column: int) -> NDArray[np.datetime64] | None:
        """The column as NumPy times in UTC, where that needs no guesswork and is quick."""
        return None

    def labels(self, columns: Sequence[int]) -> Cells:
        """These columns as labels. Text is tidied, and rejected where it shows damage."""
        return self._tidied(self.cells(columns))

    def _tidied(self, cells: Cells) -> Cells:
        for sign, pattern, problem in DAMAGE:
            if sign in cells.joined:
                cells.reject(codes := cells.matching(pattern), problem)
                cells = cells.without(codes)
        return cells if cells.joined.isascii() else cells.respelled(map(text.tidy, cells.distinct))

    def numbers(self, columns: Sequence[int], what: str, *fix: str) -> Floats:
        """NaN is a missing number."""
        decimal = self.log.options.decimal
        cells = self.cells(columns, numeric=decimal != ",")
        if cells.values is not None and not len(cells.distinct):
            return cells.values
        if decimal is None and "," in cells.joined:
            decimal = (cells := self.cells(columns)).decimal_mark()
        numbers = [text.number_in(str(x), decimal or ".") for x in cells.distinct]
        problem = f"is not a number, as {what} must be; correct it, or give ", *(fix or [option("missing")])
        cells.reject([code for code, number in enumerate(numbers) if number is None], *problem)
        parsed = cells.spread(np.array(numbers, np.float64), np.nan)
        return parsed if cells.values is None else np.where(cells.codes < 0, cells.values, parsed)

    def rows_with(self, values: Mapping[Column, object], keyword: str) -> Any:
        """Which rows have the wanted value, or one of the wanted values, in each of these columns."""
        rows = np.True_
        for name, wanted in values.items():
            cells = self.cells([self.column(name, keyword)])
            chosen = chosen_values(cells.distinct, name, wanted, self.log, keyword)
            rows = rows & cells.spread(chosen, False)[:, 0]
        return rows

    @cached_property
    def roles(self) -> list[str]:
        return [headers.role(name) for name in self.names or []]

    @cached_property
    def used(self) -> list[int]:
        """The columns, less those that are blank and a first one that only numbers the rows."""
        if self.names is None:
            starts = [next(j for j, cell in enumerate(row) if cell) for row in self.head if any(row)]
            return list(range(min(starts, default=0), self.width))
        is_counter = text.is_count([row[0] for row in self.head])
        spare = is_counter and self.width > 2 and self.roles[0] in ("", "index", "unnamed0")
        return [j for j in range(int(spare), self.width) if self.names[j] or self.sample(j)]

    def sample(self, column: int) -> set[str]:
        """The column's first cells, less the empty ones."""
        return {row[column] for row in self.head} - {""}

    def kinds(self, column: int) -> set[str]:
        return set(map(text.kind_of, self.sample(column))) - {""}

    def holds_dates(self, column: int) -> bool:
        """Written out, or as seconds or milliseconds since 1970."""
        return self.kinds(column) == {"date"} or all(map(text.EPOCH.fullmatch, self.sample(column) or [""]))

    def is_numeric(self, column: int) -> bool:
        """Whether most of the column's first cells are numbers or dates."""
        cells = [row[column] for row in self.head if row[column]]
        return 2 * sum(map(text.is_value, cells)) > len(cells)

    def title(self, column: int) -> str:
        return quoted(self.names[column]) if self.names else f"column {column}"

    def titles(self, columns: Iterable[int], joint: str = " and ") -> str:
        return joint.join(map(self.title, columns))

    def column_error(self, *problem: str) -> InputError:
        """The error for columns that are unclear, which shows the table's top."""
        names = f"the columns are {listed(self.names, 20)}" if self.names else "there is no header"
        rows = ", ".join(f"({listed(row, 6)})" for row in self.head[:2])
        return self.log.error(*problem, f"; {names}, and the rows begin {rows}")

    def column(self, wanted: Column, keyword: str) -> int:
        """The position of the column that the caller names, with the argument `keyword`."""
        if len(found := self._called(wanted)) != 1:
            problem = "several columns" if found else "no column"
            raise self.column_error(as_given(keyword, wanted), f" names {problem}")
        return found[0]

    def columns(self, wanted: Columns, keyword: str) -> list[int]:
        """As `column`, for a list of them. In a name, * stands for anything."""
        found = []
        for name in as_list(wanted):
            found += ("*" in str(name) and self._called(name)) or [self.column(name, keyword)]
        if not found or len(set(found)) < len(found):
            raise InputError(argument(keyword), f" must name distinct columns, not {wanted!r}")
        return found

    def _called(self, wanted: Column) -> list[int]:
        """By exact name, by name without case and punctuation, or else by position."""
        names, pattern = self.names or [], ".*".join(map(headers.plain, str(wanted).split("*")))
        found = [j for j, name in enumerate(names) if name == wanted]
        if not found and pattern and isinstance(wanted, str):
            found = [j for j, name in enumerate(names) if re.fullmatch(pattern, headers.plain(name))]
        return found or ([int(wanted)] if str(wanted).isdecimal() and int(wanted) < self.width else [])

    def having(self, roles: Collection[str]) -> list[int]:
        """The columns whose names give them one of these roles."""
        return [j for j, role in enumerate(self.roles) if role in roles]

    def find(self, roles: Collection[str], keyword: str, taken: Collection[int] = ()) -> int | None:
        """The column with one of these roles, if there is one."""
        if len(found := [j for j in self.having(roles) if j not in taken]) > 1:
            raise self.column_error(f"{self.titles(found)} both fit; pick one with ", option(keyword))
        return found[0] if found else None


def chosen_values(cells: Any, name: Column, wanted: object, log: ReadLog, keyword: str) -> list[bool]:
    """Which of a column's cells the caller asks for. Asking for one that is not there is a mistake."""
    values = list(map(text.text_of, cells))
    keys, asked = list(map(text.folded, values)), {text.folded(text.text_of(x)) for x in as_list(wanted)}
    if absent := asked - set(keys):
        cause = f"no row has {quoted(min(absent))} as its {quoted(name)}, as "
        raise log.error(cause, option(keyword), f" asks; the values are {listed(dict.fromkeys(values))}")
    return [key in asked for key in keys]
