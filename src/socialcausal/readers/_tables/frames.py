"""Tables whose columns have types: pandas and polars frames, Parquet, JSON, arrays and lists of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.lazy import pd
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._tables.cells import objects, text_of
from socialcausal.readers._tables.table import HEAD_ROWS, Cells, SourceTable


class FrameTable(SourceTable):
    """Labels keep their types, unless the frame came `from_file`."""

    def __init__(self, frame: Any, log: ReadLog, from_file: bool = False) -> None:
        self.log, self._from_file = log, from_file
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

    def place(self, row: int) -> str:
        return f"row {row:,} (counting from 0)"


def _from_polars(column: Any) -> NDArray[Any]:
    """polars' own `to_pandas` needs pyarrow, and its `to_numpy` rounds long ids where one is null."""
    has_gaps = column.dtype.is_integer() and column.null_count()
    return objects(column.to_list()) if has_gaps else column.to_numpy()
