"""Times, as numbers or dates, and the steps that they fall in."""

import numbers
import re
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal._base.types import Flags
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.readers._log import ReadLog
from socialcausal.readers._posts import dates
from socialcausal.readers._tables.cells import Cells, number_in, objects, text_of
from socialcausal.readers._tables.table import SourceTable

# Floats with NaN, or datetime64 with NaT: in microseconds, or in months where the source has no days.
Times: TypeAlias = NDArray[Any]

# Numbers that are seconds, milliseconds... since 1970 fall between these: the years 1980 and 2100.
EPOCH = (3.2e8, 4.1e9)
EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
# The same years in a spreadsheet's days, and its number for 1970-01-01.
SERIAL_DAYS, SERIAL_1970 = (29221, 73051), 25569
COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
SECONDS_PER_UNIT = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
SECOND = np.timedelta64(1, "s")
# What a spreadsheet adds to a date.
MIDNIGHT = " 00:00:00"
MONTHS_PER_UNIT = {"month": 1, "quarter": 3, "year": 12}
# Not "1m", which is a minute to some and a month to others.
DURATION = re.compile(
    r"(\d{1,6}(?:\.\d+)?)? *(w|d|h|s|(?:week|day|hour|minute|min|second|(month|quarter|year))s?)"
)
# Lest 0.3 / 0.1 fall in step 2.
STEP_SLACK = 1e-9


class Clock(NamedTuple):
    """What the caller said about times. `bin` is a number, or a timedelta64 in microseconds or months."""

    bin: Any = None
    dayfirst: bool | None = None
    zone: Any = None

    @classmethod
    def checked(cls, bin: Any, dayfirst: bool | None, timezone: Any) -> "Clock":
        try:
            zone = timezone and pd.Timestamp(0, tz=timezone).tzinfo
        except (KeyError, ValueError, TypeError):
            problem = f" must be a zone such as 'Asia/Kolkata' or '+05:30', not {timezone!r}"
            raise InputError(argument("timezone"), problem) from None
        return cls(None if bin is None else _checked_bin(bin), dayfirst, zone)

    def read(self, table: SourceTable, columns: list[int]) -> Times:
        """The times in one column, or in several: a date and an hour, or a year, month and day."""
        if columns[1:]:
            cells = table.cells(columns)
            rows = cells.spread(objects(list(map(text_of, cells.distinct))), "").tolist()
            cells = replace(cells, codes=np.arange(len(rows))[:, None])
            return self._dates(cells.respelled(map(_joined, rows)))
        if self.zone is None and (moments := table.moments(columns[0])) is not None:
            return moments.astype("M8[us]")
        top = [number_in(x.replace(",", ".")) for x in table.sample(columns[0])]
        if top.count(None) > sum(x is not None and x == x for x in top):
            return self._dates(table.cells(columns))
        return self._numeric(table.numbers(columns, "a time")[:, 0], table)

    def _dates(self, cells: Cells) -> Times:
        return cells.spread(dates.parse(cells, self.dayfirst, self.zone), np.datetime64("NaT", "M"))[:, 0]

    def _numeric(self, times: Times, table: SourceTable) -> Times:
        """Numbers that spell dates, as dates. A `bin` that is a number keeps them numbers."""
        times = np.where(np.isfinite(times), times, np.nan)
        if isinstance(self.bin, float) or not len(known := times[(times == times) & ~table.left_out]):
            return times
        low, high, middle = known.min(), known.max(), np.median(known[:: len(known) // 1000 + 1])
        remedy = Message("; a number as ", option("bin"), " keeps them numbers.")
        for digits, layout in COMPACT.items():
            if 1900 <= low / (year := 10.0 ** (digits - 4)) <= high / year < 2100 and not (known % 1).any():
                distinct, codes = np.unique(np.where(table.left_out, np.nan, times), return_inverse=True)
                found = pd.to_datetime([f"{x:.0f}" for x in distinct], format=layout, errors="coerce")
                if (found.isna() == np.isnan(distinct)).all():
                    table.log.note(f"Times such as {low:.0f} were read as dates", remedy)
                    moments = dates.in_utc(found.to_numpy(), self.zone if digits > 8 else None)
                    return moments.astype("M8[M]" if digits == 6 else "M8[us]")[codes]
        if self.bin is not None and SERIAL_DAYS[0] <= low <= high < SERIAL_DAYS[1]:
            table.log.note("Times were read as a spreadsheet's dates", remedy)
            moments = (np.round((times - SERIAL_1970) * 86400) * 1e6).astype("M8[us]")
            return dates.in_utc(moments, self.zone if (known % 1).any() else None)
        if unit := next((x for x, size in EPOCH_UNITS.items() if EPOCH[0] <= middle / size < EPOCH[1]), None):
            odd = (times < EPOCH[0] * EPOCH_UNITS[unit]) | (times >= EPOCH[1] * EPOCH_UNITS[unit])
            table.reject(odd, lambda row: f"most times are {unit} since 1970, but {times[row]:.0f} is not")
            table.log.note(f"Times were read as {unit} since 1970", remedy)
            return np.round(np.where(odd, np.nan, times) * (1e6 / EPOCH_UNITS[unit])).astype("M8[us]")
        return times

    def steps(self, times: Times, log: ReadLog) -> tuple[NDArray[Any], Any, Any]:
        """Each time's step (as a float if it could overflow), the start of step 0, and a step's length."""
        if times.dtype.kind != "M":
            if self.bin is not None and not isinstance(self.bin, float):
                raise log.error("the times are plain numbers, so ", option("bin"), " must be a number too")
            if self.bin is None and (broken := times != np.floor(times)).any():
                cause = f"the time {times[broken][0]:.15g} is not a whole number; give a step's length as "
                raise log.error(cause, option("bin"), ", such as '1D' for a spreadsheet's dates")
            steps = np.floor(times / (width := self.bin or 1.0) + STEP_SLACK)
            return steps - steps.min(), steps.min() * width, width
        if isinstance(self.bin, float):
            raise log.error("the times are dates, so ", option("bin"), " must be a duration, such as '6h'")
        width = _checked_bin("month" if times.dtype == "M8[M]" else "day") if self.bin is None else self.bin
        times = times.astype("M8[M]" if (monthly := width.dtype == "m8[M]") else "M8[us]", copy=False)
        origin = (first := times.min()).astype("M8[Y]" if monthly else "M8[D]").astype(times.dtype)
        start = origin + (first - origin) // width * width
        size, units = (width.astype(int), {"month": 1}) if monthly else (width / SECOND, SECONDS_PER_UNIT)
        unit = next((unit for unit, length in units.items() if size % length == 0), "second")
        length = f"{size / units[unit]:g} {unit}{'' if size == units[unit] else 's'}"
        log.note(f"A step is {length}, in UTC; ", option("bin"), " sets it.")
        return (times - start) // width, start, width


def _joined(parts: list[str]) -> str:
    date = [part.zfill(2) for part in parts[:3] if part.isdecimal()]
    rest = [parts[0].removesuffix(MIDNIGHT), *parts[1:]][len(date) :]
    return " ".join(["-".join(date), *rest]).strip() if all(parts) else ""


def _checked_bin(bin: Any) -> Any:
    if isinstance(bin, str) and (number := number_in(bin)) is not None:
        bin = number
    if isinstance(bin, numbers.Real) and not isinstance(bin, np.timedelta64):
        return checks.number(bin, "bin", "(0, inf)")
    width: Any = np.timedelta64(bin if isinstance(bin, timedelta | np.timedelta64) else 0)
    if isinstance(bin, str) and (match := DURATION.fullmatch(bin.strip().lower())):
        count = float(match[1] or 1)
        if not match[3]:
            seconds = next(size for unit, size in SECONDS_PER_UNIT.items() if unit[0] == match[2][0])
            width = np.timedelta64(round(count * seconds * 1e6), "us")
        elif count.is_integer():
            width = np.timedelta64(int(count) * MONTHS_PER_UNIT[match[3]], "M")
    if (width := width.astype("m8[M]" if np.datetime_data(width)[0] in "YM" else "m8[us]")).astype(int) > 0:
        return width
    raise InputError(argument("bin"), f" must be above 0, or a duration such as '6h' or 'month', not {bin!r}")


def outside(times: Times, since: Any, until: Any) -> Flags:
    """The times before `since` or after `until`, which takes in the whole of a day that it names."""
    early = np.zeros(len(times), bool) if since is None else times < _limit(since, "since", times)
    return early if until is None else early | (times > _limit(until, "until", times))


def _limit(bound: Any, name: str, times: Times) -> Any:
    with suppress(TypeError, ValueError):
        if times.dtype.kind != "M":
            return float(bound)
        if re.fullmatch(r"\d{4}(-\d\d){0,2}", text := str(bound)):
            return (np.datetime64(text) + (name == "until")).astype("M8[us]") - (name == "until")
        return pd.to_datetime(text, format="ISO8601", utc=True).tz_localize(None).as_unit("us").to_numpy()
    kind = "a date such as 2024-01-31" if times.dtype.kind == "M" else "a number"
    raise InputError(argument(name), f" must be {kind}, as the times are, not {bound!r}")
