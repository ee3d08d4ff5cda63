"""Dates as people write them, in UTC. pandas parses; this settles what it would guess."""

import re
import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from socialcausal._base.threads import slices
from socialcausal.errors import option
from socialcausal.readers._files.log import give_either
from socialcausal.readers._tables.cells import MISSING, Cells
from socialcausal.readers._tables.headers import MONTHS

DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)", re.S)
# A year, a month and a day. Given less, pandas fills in the rest from today's date.
WHOLE_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d|\d{{8}}T|\d\d?[- ]({MONTHS})[- ]\d\d\b"
    rf"|(?=.*({MONTHS}))(?=.*\b\d{{4}}\b).*(?<![\d:])\d\d?(?![\d:])",
    re.I,
)
# CST, IST and BST are left out: each names several zones.
ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
ZONE = re.compile(
    r"(?<=[\dMm]) ?(?:(?:UTC|GMT)([-+])(\d\d?):?(\d\d)?"
    r"|(?<![A-Z])(?!OCT|DEC|SEPT)([A-Z]{2,3}[TC]|MSK))\b(?: \(.*\))?"
)
OFFSET = re.compile(r"(?:\d:\d\d[\d.,]*|T\d+) ?(?:[AaPp][Mm] ?)?(?:[Zz]|[-+]\d)")
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?\n")
# Fewer make Ctrl-C act sooner, and more spread the cost of a call to pandas.
DATES_PER_CALL = 100_000


def parse(cells: Cells, dayfirst: bool | None) -> NDArray[np.datetime64]:
    """The moment of each distinct cell, as datetime64[us], with NaT for a missing one."""
    texts = list(map(str, cells.distinct))
    shapes = set("\n".join(texts).translate(str.maketrans("123456789", "0" * 9)).split("\n"))
    matches = [ISO.fullmatch(shape + "\n") for shape in shapes]
    if not all(matches) or len({bool(match and match[1]) for match in matches}) > 1:
        texts = _spelled_out(texts, cells, dayfirst)
    moments = np.concatenate([_parsed(texts[part]) for part in slices(len(texts), DATES_PER_CALL)])
    for code in np.flatnonzero(np.isnat(moments)).tolist():
        if texts[code]:
            raise cells.error(code, "is not a date that exists; correct it")
    return moments


def _spelled_out(texts: list[str], cells: Cells, dayfirst: bool | None) -> list[str]:
    """The same dates, with nothing left to guess, and "" for those that are missing."""
    texts = ["" if text.lower() in MISSING else " ".join(text.split()) for text in texts]
    short = {code: match for code, text in enumerate(texts) if (match := DAY_AND_MONTH.fullmatch(text))}
    if short and dayfirst is None:
        dayfirst = _day_comes_first(short, cells)
    for code, match in short.items():
        day, month = (match[1], match[3]) if dayfirst else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else ("20" if match[4] < "69" else "19") + match[4]
        if int(month) > 12:
            fix = "; write every date in one order, and check "
            raise cells.error(code, f"has no month {month}", fix, option("dayfirst"))
        texts[code] = f"{year}-{month:0>2}-{day:0>2}{match[5]}"

    zoned: dict[bool, int] = {}
    for code, text in enumerate(texts):
        if text:
            if not WHOLE_DATE.match(text):
                raise cells.error(code, "is neither a number nor a whole date; write it as 2024-01-31 14:00")
            try:
                texts[code] = ZONE.sub(_offset, text)
            except KeyError:
                raise cells.error(code, "has an unknown or ambiguous time zone; write it as +05:30") from None
            if ":" in text:
                zoned.setdefault(bool(OFFSET.search(texts[code])), code)
    if len(zoned) > 1:
        raise cells.error(zoned[False], "has no time zone, but other times do; give one on all or on none")
    return texts


def _day_comes_first(short: dict[int, re.Match[str]], cells: Cells) -> bool:
    for code, match in short.items():
        if len(match[4]) == 2:
            raise cells.error(code, "has a short year; if it comes last, ", give_either("dayfirst"))
    for match in short.values():
        if max(int(match[1]), int(match[3])) > 12:
            return int(match[1]) > 12
    for code, match in short.items():
        if int(match[1]) != int(match[3]):
            raise cells.error(code, "may have the day or the month first; ", give_either("dayfirst"))
    return True


def _offset(zone: re.Match[str]) -> str:
    """dateutil reads GMT+2 as two hours behind, and a zone's name by the machine's own."""
    return f" {ZONES[zone[4]]:+03}00" if zone[4] else f" {zone[1]}{zone[2]:0>2}{zone[3] or '00'}"


def _parsed(texts: list[str]) -> NDArray[np.datetime64]:
    """Tries the quick ways first: ISO 8601, then the layout of the first date left, then each on its own."""
    given, moments = np.array(texts, object), np.full(len(texts), np.datetime64("NaT", "us"))
    left = given != ""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for way in ("ISO8601", None, "mixed"):
            if left.any() and (layout := way or guess_datetime_format(given[left][0])):
                found = pd.to_datetime(given[left], format=layout, utc=True, errors="coerce")
                moments[left] = found.tz_localize(None).as_unit("us").to_numpy()
                left &= np.isnat(moments)
    return moments
