"""What the text of a cell means, as a label or a number, and columns of cells."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.labels import label_array
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import InputError, Message
from socialcausal.readers._files import DAMAGED
from socialcausal.readers._log import Rows, give_either, quoted

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"])
# Where a number belongs, Stata and people also write these for none, and these for 1 and 0.
NUMBER_WORDS = dict.fromkeys([*MISSING, ".", "-", "–", "—"], np.nan) | {"true": 1.0, "false": 0.0}
COMMA_NUMBER = re.compile(r"[-+−]?\d*,\d+([eE][-+]?\d+)?")
THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark} ]\d{{3}})+([^\d{mark}]\d+)?") for mark in ",."}
EPOCH = re.compile(r"\d{9,10}(\d{3})?")
MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
VALUE = re.compile(
    r"[-+−]?(\d[-+\d.,:/ TZ]*|\.\d+)([eE][-+]?\d+)?|[-+]?inf|(?i:true|false)"
    rf"|(\d\d?[- ](?i:{MONTHS})[a-z]*|(?i:{MONTHS})[a-z]* \d\d?),?[- ]\d\d[\d: ]*"
)
KINDS = re.compile(
    r"(?P<whole>[-+−]?\d+(\.0)?$)|(?P<fraction>[-+−]?\d*[.,]?\d+(e[-+]?\d+|%)?$)|(?P<boolean>(true|false)$)"
    r"|(?P<clock>\d\d?:\d\d(:[\d.]+)? ?([ap]m)?$)|(?P<date>\d+(?P<mark>[-/.])\d\d?(?P=mark)\d+($|[ T,])"
    rf"|\d{{4}}-\d\d$|(\w+,? |\d\d?-?)?({MONTHS})[a-z]*[- ]?\d\d?\b.*)",
    re.I,
)
# Curly marks, and the invisible ones that come with text pasted from a web page.
TYPED = {"’": "'", "‘": "'", "“": '"', "”": '"', "–": "-"}
TYPED |= dict.fromkeys("\u200b\u200e\u200f\u202a\u202c", "")


def objects(items: Collection[object]) -> Labels:
    return np.fromiter(items, dtype=object, count=len(items))


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a sign for a missing one."""
    return bool(VALUE.fullmatch(cell)) or cell.lower() in MISSING


def is_count(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or from 1."""
    return any(cells == [str(i) for i in range(first, first + len(cells))] for first in (0, 1))


@lru_cache(1024)
def kind_of(cell: str) -> str:
    """The name of the cell's group in `KINDS`, or "word", or "" for a missing one."""
    if match := KINDS.match(cell):
        return match.lastgroup or ""
    is_grouped = cell[-1:].isdigit() and (number_in(cell) or number_in(cell, ","))  # as in 1,234.5
    return "fraction" if is_grouped else "" if cell.lower() in NUMBER_WORDS else "word"


def text_of(value: object) -> str:
    """A typed cell as a text file would hold it."""
    if isinstance(value, float) and value.is_integer():
        # Past 15 digits a spreadsheet has rounded the number.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
    if isinstance(value, list | set | np.ndarray):
        return str(list(map(text_of, value)))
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


def number_in(text: str, decimal: str = ".") -> float | None:
    """A cell's number, NaN for the usual signs of a missing one, and None for anything else."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip().lower()
    if text in NUMBER_WORDS:
        return NUMBER_WORDS[text]
    if text.endswith("%") and (percent := number_in(text.rstrip("%"), decimal)) is not None:
        return percent / 100 if text != "%" else None
    grouping = "," if decimal == "." else "."
    if THOUSANDS[grouping].fullmatch(text):
        text = text.replace(grouping, "").replace(" ", "")
    try:
        if "0x" in text and "p" in text:  # as graph-tool writes
            return float.fromhex(text)
        return None if grouping in text or "_" in text else float(text.replace(",", "."))
    except (ValueError, OverflowError):
        return None


@dataclass
class Cells:
    """Some columns of a table, so that work is done once for each distinct cell.

    Cell [i, j] is `distinct[codes[i, j]]`, or else has the code −1, and is empty unless `values` holds it.
    """

    codes: Integers
    distinct: Labels
    table: Rows
    values: Floats | None = None
    rows: Integers | None = None
    """The table's row for each of these, where they differ."""

    @cached_property
    def joined(self) -> str:
        """The distinct cells between NULs. One search of it beats one of each."""
        return "\0".join(["", *(str(x).replace("\0", DAMAGED) for x in self.distinct), ""])

    def matching(self, pattern: str, most: int | None = None) -> list[int]:
        """The codes of the first cells that match it whole."""
        codes, code, start = [], 0, 0
        for match in islice(re.finditer(rf"\0(?:{pattern})(?=\0)", self.joined), most):
            codes.append(code := code + self.joined.count("\0", start, start := match.start()))
        return codes

    def error(self, code: int, *problem: str) -> InputError:
        """The error for the first cell with this code."""
        row = np.argmax((self.codes == code).any(axis=1))
        return self.table.error(row if self.rows is None else self.rows[row], self._shown(code), *problem)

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
        if self.distinct.dtype != object or (plain := folded(self.joined)) == self.joined:
            return {}
        if len(set(keys := plain.split("\0")[1:-1])) == len(keys):
            return {}
        seen: dict[str, int] = {}
        firsts = [seen.setdefault(key, code) for code, key in enumerate(keys)]
        return {code: self.distinct[first] for code, first in enumerate(firsts) if first != code}

    def decimal_mark(self) -> str:
        texts = self.joined.split("\0")[1:-1]
        if not (commas := [code for code, x in enumerate(texts) if COMMA_NUMBER.fullmatch(x)]):
            return "."
        points = any("." in x[1:] and not THOUSANDS["."].fullmatch(x) for x in texts)
        if points or all(THOUSANDS[","].fullmatch(texts[code]) for code in commas):
            raise self.error(commas[0], "may have a decimal comma or not; ", give_either("decimal", ",."))
        return ","
