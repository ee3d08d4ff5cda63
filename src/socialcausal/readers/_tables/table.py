"""A table, whatever it came from: finding its columns, and reading them as labels or numbers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.lazy import pd
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Labels
from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files import DAMAGED
from socialcausal.readers._log import ReadLog, Rows, as_given, as_list, listed, quoted
from socialcausal.readers._tables import cells as text
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import Cells, objects, text_of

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


class SourceTable(Rows, ABC):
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
        if not (marks := list(map(text_of, as_list(self.options.missing)))):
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
        decimal = self.options.decimal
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
    def words(self) -> list[str]:
        """Each column's name without case and punctuation, or "" if it has none."""
        return [headers.plain(name) for name in self.names or [""] * self.width]

    @cached_property
    def roles(self) -> list[str]:
        return [headers.role(name) for name in self.names or [""] * self.width]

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

    def name(self, column: int) -> Column:
        return self.names[column] if self.names else column

    def titles(self, *columns: int, joint: str = " and ") -> str:
        return joint.join(quoted(self.names[j]) if self.names else f"column {j}" for j in columns)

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
        pattern = ".*".join(map(headers.plain, str(wanted).split("*")))
        found = [j for j, name in enumerate(self.names or []) if name == wanted]
        if self.names and not found and pattern and isinstance(wanted, str):
            found = [j for j, word in enumerate(self.words) if re.fullmatch(pattern, word)]
        return found or ([int(wanted)] if str(wanted).isdecimal() and int(wanted) < self.width else [])

    def having(self, roles: Collection[str]) -> list[int]:
        """The columns whose names give them one of these roles."""
        return [j for j, role in enumerate(self.roles) if role in roles]

    def find(
        self, keyword: str, roles: Collection[str] = (), taken: Collection[int] = (), several: bool = False
    ) -> list[int]:
        """The column that the option `keyword` names, or else the one, if any, with one of these roles."""
        if (wanted := getattr(self.options, keyword)) is not None:
            return self.columns(wanted, keyword) if several else [self.column(wanted, keyword)]
        if len(found := [j for j in self.having(roles) if j not in taken]) > 1:
            raise self.column_error(f"{self.titles(*found)} both fit; pick one with ", option(keyword))
        return found


class FrameTable(SourceTable):
    """A frame, an array or a list of rows. Labels keep their types, unless it came `from_file`."""

    def __init__(self, frame: Any, log: ReadLog, from_file: bool = False) -> None:
        super().__init__(log)
        self._from_file = from_file
        if isinstance(frame, pd.Series):
            frame = frame.rename_axis(frame.index.name or "agent").to_frame()
        elif isinstance(frame, list | tuple):
            frame = pd.DataFrame(list(frame), dtype=object)
        elif isinstance(frame, np.ndarray) and frame.ndim in (1, 2):
            frame = pd.DataFrame(frame)
        elif hasattr(type(frame), "get_columns"):
            frame = pd.DataFrame({column.name: _from_polars(column) for column in frame.get_columns()})
        if not isinstance(frame, pd.DataFrame):
            raise log.error("this is not a table; give a path, an open file, a data frame or a list of rows")
        if frame.empty:
            raise log.error("it has no rows")
        headed = list(frame.columns) != list(range(frame.shape[1]))
        named = any(name is not None for name in frame.index.names)
        if named or frame.index.dtype.kind not in "iu" or (headed and frame.index.equals(frame.columns)):
            frame = frame.reset_index(allow_duplicates=True, names=[x or "" for x in frame.index.names])
            headed = True
        elif not frame.index.equals(pd.RangeIndex(len(frame))):
            self.row_labels = frame.index.to_numpy()
        self._frame, self.width = frame, frame.shape[1]
        self.names = list(map(text_of, frame.columns)) if headed else None
        top = frame.head(HEAD_ROWS).astype(object)
        self.head = [list(map(text_of, row)) for row in top.where(top.notna(), None).to_numpy()]

    def _cells(self, columns: Sequence[int], numeric: bool) -> Cells:
        part = self._frame.iloc[:, list(columns)]
        kinds = {dtype.kind for dtype in part.dtypes}
        if numeric and kinds <= set("biuf"):
            values = part.to_numpy(np.float64, na_value=np.nan, copy=True)
            return Cells(np.full(part.shape, -1, np.int32), objects([]), self, values)
        whole = len(set(part.dtypes)) == 1 and kinds <= set("iu") and not part.isna().any(axis=None)
        flat = (part.to_numpy(kinds.pop() + "8") if whole else part.astype(object).to_numpy()).ravel()
        try:
            codes, distinct = pd.factorize(flat)
        except TypeError:  # lists, which become text as in a file
            codes, distinct = pd.factorize(objects([x if x.__hash__ else text_of(x) for x in flat]))
        return Cells(codes.reshape(part.shape), distinct, self)

    def labels(self, columns: Sequence[int]) -> Cells:
        cells = self.cells(columns)
        if cells.distinct.dtype != object and not self._from_file:
            return cells
        labels = cells.distinct.tolist()
        for code, label in enumerate(labels):
            # pandas turns integers into floats where one is missing.
            if isinstance(label, float) and label.is_integer():
                if abs(label) >= 2**53:
                    raise cells.error(code, "is a long id that was rounded to a float; load the ids as text")
                labels[code] = int(label)
        cells = cells.respelled(map(text_of, labels) if self._from_file else labels)
        return self._tidied(cells) if self._from_file else cells

    def moments(self, column: int) -> NDArray[np.datetime64] | None:
        if (series := self._frame.iloc[:, column]).dtype.kind != "M":
            return None
        return pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy()


def _from_polars(column: Any) -> NDArray[Any]:
    """polars' own `to_pandas` needs pyarrow, and its `to_numpy` rounds long ids where one is null."""
    has_gaps = column.dtype.is_integer() and column.null_count()
    return objects(column.to_list()) if has_gaps else column.to_numpy()


def chosen_values(cells: Any, name: Column, wanted: object, log: ReadLog, keyword: str) -> list[bool]:
    """Which of a column's cells the caller asks for. Asking for one that is not there is a mistake."""
    values = list(map(text_of, cells))
    keys, asked = list(map(text.folded, values)), {text.folded(text_of(x)) for x in as_list(wanted)}
    if absent := asked - set(keys):
        cause = f"no row has {quoted(min(absent))} as its {quoted(name)}, as "
        raise log.error(cause, option(keyword), f" asks; the values are {listed(dict.fromkeys(values))}")
    return [key in asked for key in keys]
