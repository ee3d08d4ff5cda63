"""Numbers, labels and tables as people read them."""

import shutil
import sys
import textwrap
import unicodedata

from socialcausal._base.lazy import pd
from socialcausal._base.wording import number

MAX_TEXT_WIDTH = 100  # characters; longer lines are hard to read
MAX_PAIRED_LENGTH = 20  # of each label in a pair


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a label cannot command a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shortened(label: object, most: int) -> str:
    text = printable(str(label))
    return text if len(text) <= most else text[: most - 1] + "…"


def pair_names(pairs: "pd.Index") -> list[str]:
    return [" → ".join(shortened(label, MAX_PAIRED_LENGTH) for label in pair) for pair in pairs]


def wrapped(text: str) -> str:
    """Each line of `text`, made printable and, on a terminal, folded to fit."""
    lines = [printable(line) for line in text.splitlines()]
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, MAX_TEXT_WIDTH)
        lines = [textwrap.fill(line, width, break_on_hyphens=False) for line in lines]
    return "\n".join(lines)


def flat(frame: "pd.DataFrame") -> "pd.DataFrame":
    """`frame` with its index as leading columns, unless that only numbers the rows, and text for names."""
    index = frame.index
    table = frame.reset_index(drop=True)
    if isinstance(index, pd.MultiIndex):
        for place, (level, codes) in enumerate(zip(index.levels, index.codes, strict=True)):
            # As categories, each label is handled once, however many rows it has.
            values = pd.Categorical.from_codes(codes, level) if level.dtype.kind == "O" else level[codes]
            table.insert(place, level.name or f"level_{place}", values, allow_duplicates=True)
    elif index.name is not None or index.dtype.kind != "i":
        table.insert(0, index.name or "index", index, allow_duplicates=True)
    names = [" ".join(map(str, x)).strip() if isinstance(x, tuple) else str(x) for x in table.columns]
    return table.set_axis(names, axis=1)


def shown_columns(frame: "pd.DataFrame") -> list[tuple[str, "pd.Series", "pd.Series | None"]]:
    """(name, values, logs) for each column to show. A column `log_x` serves only to display `x`.

    Text that only repeats the rows' labels, as a graph file's `label` does, is left out.
    """
    columns = list(flat(frame).items())
    labels = len(columns) - frame.shape[1]
    numbers = {name: values for name, values in columns if values.dtype.kind == "f"}
    hidden = {f"log_{name}" for name in numbers}
    if labels == 1 < len(frame) and (first := columns[0][1]).dtype.kind == "O":
        hidden |= {name for name, x in columns[1:] if x.dtype.kind == "O" and x.tolist() == first.tolist()}
    return [
        (name, values.astype(str) if place < labels and values.dtype.kind != "f" else values, logs)
        for place, (name, values) in enumerate(columns)
        if name not in hidden
        for logs in [numbers.get(f"log_{name}")]
    ]


def texts(values: "pd.Series") -> list[str]:
    """A missing value is an empty cell."""
    return ["" if absent else str(x) for x, absent in zip(values.tolist(), values.isna(), strict=True)]


def text_table(frame: "pd.DataFrame") -> str:
    """`frame` in aligned columns: text to the left, numbers to the right."""
    columns = []
    for name, values, logs in shown_columns(frame):
        if values.dtype.kind == "f":
            cells = list(map(number, values) if logs is None else map(number, values, logs))
        elif values.dtype.kind in "iu":
            cells = [f"{x:,}" for x in values]
        else:
            cells = list(map(printable, texts(values)))
        cells.insert(0, printable(name))
        widest, right = max(map(_width, cells)), values.dtype.kind in "fiu"
        gaps = [" " * (widest - _width(cell)) for cell in cells]
        columns.append([gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    """The columns that `text` takes on a terminal."""
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
