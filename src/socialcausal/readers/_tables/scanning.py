"""Runs the scanning kernel over the rows of a text, a part for each thread."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from socialcausal._base.compute import Compute
from socialcausal._base.types import Floats, Integers, Span
from socialcausal._core.io.csv_scanner import CsvScanner

# A shorter part would cost more to hand to a thread than to read.
MIN_PART_BYTES = 1 << 20
# Each part's labels are merged into the first's on one thread.
MAX_TEXT_PARTS = 6
# Fewer make Ctrl-C act sooner, and more make the threads wait for each other less often.
CELLS_PER_SCAN = 1 << 21


class TextBody(NamedTuple):
    """Rows of text from the offset `start` on, and their layout."""

    data: bytes
    start: int
    separator: str
    width: int
    numeric_ids: bool
    is_repaired: bool = False
    beside: int = -1
    """A column whose plain numbers are to be the values, when labels are read."""

    def scanner(self, columns: Sequence[int], start: int, stop: int) -> CsvScanner:
        layout = self.separator, self.width, np.array(columns, np.int64), self.numeric_ids
        return CsvScanner(self.data, start, stop, *layout, not self.is_repaired)

    def cuts(self, parts: int) -> list[int]:
        """Offsets that cut the rows into at most this many parts, outside quotation marks."""
        data, cuts = self.data, [self.start]
        has_quotes = parts > 1 and b'"' in data
        for part in range(1, parts):
            cut = data.index(b"\n", self.start + (len(data) - self.start) * part // parts) + 1
            if cuts[-1] < cut < len(data) and not (has_quotes and data.count(b'"', cuts[-1], cut) % 2):
                cuts.append(cut)
        return [*cuts, len(data)]


class ScannedColumns(NamedTuple):
    """The regular rows, which end at `offset`. `joined` has each distinct cell, followed by a NUL."""

    codes: Integers
    values: Floats | None
    joined: str
    offset: int
    empty_rows: int


class _TextPart:
    def __init__(self, body: TextBody, columns: Sequence[int], kind: str | None, span: Span) -> None:
        start, stop = span
        self.scanner, self.kind, self.beside = body.scanner(columns, start, stop), kind, body.beside
        self.rows, self.step = 0, max(1, CELLS_PER_SCAN // body.width)
        # The first part has room for the rows of all. For a few columns a rough bound on their number saves
        # a pass, as memory that is never written costs nothing.
        end = len(body.data) if start == body.start else stop
        most = body.data.count(b"\n", start, end) if len(columns) > 2 else (end - start) // (body.width + 1)
        self.codes = np.empty((most, len(columns)), np.int32)
        self.values = np.empty((most, len(columns) if kind else 1)) if kind or body.beside >= 0 else None

    def advance(self) -> bool:
        """Read some rows, few enough for Ctrl-C to act soon. Says whether there may be more."""
        span = slice(self.rows, self.rows + self.step)
        values = None if self.values is None else self.values[span]
        rows = self.scanner.scan(self.codes[span], values, self.kind, self.beside)
        self.rows += rows
        return rows == self.step

    def append(self, other: "_TextPart") -> None:
        span = slice(self.rows, self.rows + other.rows)
        self.scanner.absorb(other.scanner, other.codes[: other.rows].ravel(), self.codes[span].ravel())
        if self.values is not None and other.values is not None:
            self.values[span] = other.values[: other.rows]
        self.rows += other.rows


def scan(body: TextBody, columns: Sequence[int], kind: str | None, compute: Compute) -> ScannedColumns:
    """These columns, up to the first irregular row. `kind` is that of the values to parse, if any."""
    count = min(compute.threads, MAX_TEXT_PARTS, (len(body.data) - body.start) // MIN_PART_BYTES)
    parts = [_TextPart(body, columns, kind, span) for span in pairwise(body.cuts(count))]
    while any(compute.map(_TextPart.advance, parts)):
        pass
    first = last = parts[0]
    empty = first.scanner.empty_rows
    for part in parts[1:]:
        if last.scanner.offset < last.scanner.stop:
            break
        first.append(last := part)
        empty += part.scanner.empty_rows
    values = None if first.values is None else first.values[: first.rows]
    codes = first.codes[: first.rows]
    return ScannedColumns(codes, values, first.scanner.texts(), last.scanner.offset, empty)
