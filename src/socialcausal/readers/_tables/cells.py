"""Cells as labels and as numbers. The work is done once for each distinct cell."""

import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import InputError
from socialcausal.readers._files.log import give_either, quoted

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"])
COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark} ]\d{{3}})+([^\d{mark}]\d+)?") for mark in ",."}
# What a spreadsheet leaves of a long id.
ROUNDED_ID = re.compile(r"(?<![^\0])\d([.,]\d+)?E\+[12]\d(?=\0)")
FAILED_FORMULA = re.compile(r"(?<![^\0])#(N/A|NAME\?|REF!|VALUE!)(?=\0)")
# Curly marks, and the invisible ones that come with text pasted from a web page.
TYPED = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-"}
TYPED |= dict.fromkeys("\u200b\u200e\u200f\u202a\u202c", "")
# From a row, and the parts of a problem in it, to the error that tells the user where it is.
ErrorAt: TypeAlias = Callable[..., InputError]


@dataclass
class Cells:
    """Some columns of a table. Cell [i, j] is `distinct[codes[i, j]]`, or else has the code −1.

    Such a cell is empty, unless `values` holds a number for it.
    """

    codes: Integers
    distinct: Labels
    values: Floats | None
    error_at: ErrorAt
    joined: str | None = None
    """The distinct cells, each followed by a NUL, if that is at hand. One search of it beats one of each."""

    def error(self, code: int, *problem: str) -> InputError:
        """The error for the first cell with this code."""
        row = int(np.argmax((self.codes == code).any(axis=1)))
        return self.error_at(row, f"{quoted(self.distinct[code])} ", *problem)

    def spread(self, each: Any, empty: Any) -> NDArray[Any]:
        """For every cell, its entry of `each`, which has one for each distinct cell."""
        return np.append(each, [empty])[self.codes]

    def renumbered(self, places: Integers) -> "Cells":
        """Each distinct cell becomes the one that `places` gives, which stays as it is, or −1 for empty."""
        kept = places == np.arange(len(places))
        codes = np.where(places < 0, -1, (np.cumsum(kept) - 1)[places]).astype(np.int32)
        return Cells(self.spread(codes, np.int32(-1)), self.distinct[kept], None, self.error_at)


def objects(items: Collection[object]) -> Labels:
    return np.fromiter(items, dtype=object, count=len(items))


def text_of(value: object) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(value, float) and value.is_integer():
        # Past 15 digits a spreadsheet has rounded the number.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
    return "" if value is None else str(value).strip()


def tidy(label: str) -> str:
    """One spelling for labels that look the same: no outer or no-break spaces, and composed accents."""
    return unicodedata.normalize("NFC", label).replace("\xa0", " ").strip().lstrip("\ufeff")


def folded(text: str) -> str:
    """Labels, split by NULs, without what tends to vary: case, spacing, curly marks, "@" and a final ".0"."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for typed, plain in TYPED.items():
        text = text.replace(typed, plain)
    if "  " in text:
        text = re.sub("  +", " ", text)
    if "@" in text or "." in text:
        text = f"\0{text}\0".replace("\0@", "\0").replace(".0\0", "\0").replace(".\0", "\0")[1:-1]
    return text


def as_labels(cells: Cells, separator: str | None) -> Cells:
    """Text cells, tidied. Refuses those that show damage."""
    joined = cells.joined or "\0".join(cells.distinct) + "\0"
    for sign, damage, problem in (
        ("E+", ROUNDED_ID, "is a long id that a spreadsheet rounded; export the ids again, as text"),
        ("#", FAILED_FORMULA, "is a spreadsheet's error, not an id; restore the id or empty the cell"),
    ):
        if sign in joined and (found := damage.search(joined)):
            raise cells.error(cells.distinct.tolist().index(found[0]), problem)
    if separator and "\n" in joined:
        for code, label in enumerate(cells.distinct):
            if "\n" in label and separator in label:
                raise cells.error(code, "runs over several rows; a quotation mark is probably not closed")
    if joined.isascii():
        return cells
    places: dict[str, int] = {"": -1}
    merged = [places.setdefault(tidy(label), len(places) - 1) for label in cells.distinct]
    codes = cells.spread(np.array(merged, np.int32), np.int32(-1))
    return Cells(codes, objects(list(places)[1:]), None, cells.error_at)


def decimal_mark(cells: Cells) -> str:
    """The decimal mark of cells that are all text."""
    texts = cells.distinct.tolist()
    commas = [code for code, text in enumerate(texts) if COMMA_NUMBER.fullmatch(text)]
    if not commas:
        return "."
    points = any("." in text and not THOUSANDS["."].fullmatch(text) for text in texts)
    if points or all(THOUSANDS[","].fullmatch(texts[code]) for code in commas):
        raise cells.error(commas[0], "may have a decimal comma or not; ", give_either("decimal", (",", ".")))
    return ","


def number_in(text: str, decimal: str) -> float | None:
    """A cell's number, NaN for the usual signs of a missing one, and None for anything else."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if text.lower() in MISSING:
        return np.nan
    if text.endswith("%") and (percent := number_in(text.rstrip("%"), decimal)) is not None:
        return percent / 100 if text != "%" else None
    grouping = "," if decimal == "." else "."
    if THOUSANDS[grouping].fullmatch(text):
        text = text.replace(grouping, "").replace(" ", "")
    try:
        return None if grouping in text or "_" in text else float(text.replace(",", "."))
    except ValueError:
        return None


def as_numbers(cells: Cells, decimal: str, what: str) -> Floats:
    """The cells as numbers, with NaN where they are missing."""
    if cells.values is not None and not len(cells.distinct):
        return cells.values
    numbers = [number_in(str(text), decimal) for text in cells.distinct]
    if None in numbers:
        raise cells.error(numbers.index(None), f"is not a number, as {what} must be; correct or empty it")
    parsed = cells.spread(np.array(numbers, np.float64), np.nan)
    return parsed if cells.values is None else np.where(cells.codes < 0, cells.values, parsed)
