"""Dates as people write them, in UTC. pandas parses; this settles what it would guess."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialcausal._base.lazy import pd
from socialcausal._base.threads import slices
from socialcausal.errors import option
from socialcausal.readers._log import give_either
from socialcausal.readers._tables.cells import MISSING, MONTHS, Cells

DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b,?(.*)", re.S)
MONTH_ONLY = re.compile(rf"\d{{4}}[-/]\d\d?|({MONTHS})[a-z]*[- ]\d{{4}}", re.I)
# A year, a month and a day. Given less, pandas fills in the rest from today's date.
WHOLE_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d|\d{{8}}T|\d\d?[- ]({MONTHS})[- ]\d\d\b"
    rf"|(?=.*({MONTHS}))(?=.*\b\d{{4}}\b).*(?<![\d:])\d\d?(?![\d:])",
    re.I,
)
# East Asian dates, Stata's and SAS's, and the marks that pages put before the hour.
RESPELLINGS = {
    re.compile(r"^(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]"): r"\1-\2-\3 ",
    re.compile(rf"^(\d\d?)({MONTHS})(\d{{4}}):?", re.I): r"\1 \2 \3 ",
    re.compile(r" [·•@] "): " ",
}
# CST, IST and BST are left out: each names several zones.
ZONES = {"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONES |= {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11}
ZONE = re.compile(
    r"(?<=[\dMm]) ?(?:(?:UTC|GMT)([-+])(\d\d?):?(\d\d)?"
    r"|(?<![A-Z])(?!OCT|DEC|SEPT|[AP]M\b)([A-Z]{2,3}[TC]|MSK|[A-Z][A-Za-z. ]+ Time))\b(?: \(.*\))?"
)
OFFSET = re.compile(r"(?:\d:\d\d[\d.,]*|T\d+) ?(?:[AaPp][Mm] ?)?(?:[Zz]|[-+]\d)")
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?\n")
# Fewer make Ctrl-C act sooner, and more spread the cost of a call to pandas.
DATES_PER_CALL = 100_000


def parse(cells: Cells, dayfirst: bool | None, zone: Any) -> NDArray[np.datetime64]:
    """The moment of each distinct cell, with NaT for a missing one. The unit is a month if none has a day."""
    texts = list(map(str, cells.distinct))
    shapes = set("\n".join(texts).translate(str.maketrans("123456789", "0" * 9)).split("\n"))
    matches = [ISO.fullmatch(shape + "\n") for shape in shapes]
    are_months = all(MONTH_ONLY.fullmatch(x) or x.lower() in MISSING for x in shapes)
    if not are_months and (not all(matches) or len({bool(match and match[1]) for match in matches}) > 1):
        texts = _spelled_out(texts, cells, dayfirst, zone is not None)
    moments = np.concatenate([_parsed(texts[part]) for part in slices(len(texts) or 1, DATES_PER_CALL)])
    unread = [code for code in np.flatnonzero(np.isnat(moments)) if texts[code].lower() not in MISSING]
    cells.reject(unread, "is not a date that exists in a known form; write it as 2024-01-31 14:00")
    if zone is not None:
        local = np.array([":" in text and not OFFSET.search(text) for text in texts])
        moments[local] = in_utc(moments[local], zone)
    return moments.astype("M8[M]") if are_months else moments


def in_utc(moments: NDArray[np.datetime64], zone: Any) -> NDArray[np.datetime64]:
    """Where clocks go back, a local time is taken as the first of the two."""
    local = pd.DatetimeIndex(moments).tz_localize(zone or "UTC", np.ones(len(moments), bool), "shift_forward")
    return local.tz_convert(None).to_numpy()


def _spelled_out(texts: list[str], cells: Cells, dayfirst: bool | None, has_zone: bool) -> list[str]:
    """The same dates, with nothing left to guess, and "" for those that are missing."""
    for pattern, spelling in RESPELLINGS.items():
        texts = [pattern.sub(spelling, text) for text in texts]
    texts = ["" if text.lower() in MISSING else " ".join(text.split()) for text in texts]
    short = {code: match for code, text in enumerate(texts) if (match := DAY_AND_MONTH.fullmatch(text))}
    if short and dayfirst is None:
        dayfirst = _day_comes_first(short, cells)
    for code, match in short.items():
        day, month = (match[1], match[3]) if dayfirst else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else ("20" if match[4] < "69" else "19") + match[4]
        if int(month) > 12:
            raise cells.error(code, f"has no month {month}; keep one order, and check ", option("dayfirst"))
        texts[code] = f"{year}-{month:0>2}-{day:0>2}{match[5]}"

    partial = [code for code, text in enumerate(texts) if text and not WHOLE_DATE.match(text)]
    cells.reject(partial, "is neither a number nor a whole date; write it as 2024-01-31 14:00")
    zoned, fix = dict[bool, int](), option("timezone", "Asia/Kolkata")
    for code in partial:
        texts[code] = ""
    for code, text in enumerate(texts):
        if (zone := ZONE.search(text)) and zone[4] and zone[4] not in ZONES and not has_zone:
            raise cells.error(code, "has an unknown or ambiguous time zone; give one, such as ", fix)
        if ":" in (text := ZONE.sub(_offset, text) if zone else text):
            zoned.setdefault(bool(OFFSET.search(text)), code)
        texts[code] = text
    if len(zoned) > 1 and not has_zone:
        raise cells.error(zoned[False], "has no time zone, unlike others; give ", option("timezone", "UTC"))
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
    if zone[4]:
        return f" {ZONES[zone[4]]:+03}00" if zone[4] in ZONES else ""
    return f" {zone[1]}{zone[2]:0>2}{zone[3] or '00'}"


def _parsed(texts: list[str]) -> NDArray[np.datetime64]:
    """Tries the quick ways first: ISO 8601, then the layout of the first date left, then each on its own."""
    given, moments = np.array(texts, object), np.full(len(texts), np.datetime64("NaT", "us"))
    left = given != ""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for way in ("ISO8601", None, "mixed"):
            if left.any() and (layout := way or pd.tseries.api.guess_datetime_format(given[left][0])):
                found = pd.to_datetime(given[left], format=layout, utc=True, errors="coerce")
                moments[left] = found.tz_localize(None).as_unit("us").to_numpy()
                left &= np.isnat(moments)
    return moments
