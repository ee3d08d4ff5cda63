"""Times, as numbers or dates, and the steps that they fall in."""

import numbers
import re
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal._base.types import Flags
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._posts import dates
from socialcausal.readers._tables.cells import number_in, text_of
from socialcausal.readers._tables.table import Cells, SourceTable

# Floats with NaN, or datetime64 with NaT: in microseconds, or in months where the source has no days.
Times: TypeAlias = NDArray[Any]

# Numbers that are seconds, milliseconds... since 1970 fall between these: the years 1980 and 2100.
EPOCH = (3.2e8, 4.1e9)
EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
# The same years in a spreadsheet's days, and its number for 1970-01-01.
SERIAL_DAYS, SERIAL_1970 = (29221, 73051), 25569
COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
SECONDS_PER_UNIT = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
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
            raise InputError(
                argument("timezone"), f" must be like 'Asia/Kolkata' or '+05:30', not {timezone!r}"
            ) from None
        return cls(None if bin is None else _checked_bin(bin), dayfirst, zone)

    def read(self, table: SourceTable, columns: list[int]) -> Times:
        """The times in one column, or in several: a date and an hour, or a year, month and day."""
        if columns[1:]:
            cells = table.cells(columns)
            parts = cells.spread(np.array(list(map(text_of, cells.distinct)), object), "").tolist()
            texts = (
                re.sub(
                    r"^(\d{4}) (\d\d?)(?: (\d\d?)\b(?!:))?", _dashed, " ".join(x).replace(" 00:00:00 ", " ")
                )
                if all(x)
                else ""
                for x in parts
            )
            return self._dates(replace(cells, codes=np.arange(len(parts))[:, None]).respelled(texts))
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
        if isinstance(self.bin, float) or not len(known := times[times == times]):
            return times
        low, high, middle = known.min(), known.max(), np.median(known[:: len(known) // 1000 + 1])
        remedy = Message("; a number as ", option("bin"), " keeps them numbers.")
        for digits, layout in COMPACT.items():
            if (
                1900 <= low / 10.0 ** (digits - 4) <= high / 10.0 ** (digits - 4) < 2100
                and not (known % 1).any()
            ):
                distinct, codes = np.unique(times, return_inverse=True)
                found = pd.to_datetime([f"{x:.0f}" for x in distinct], format=layout, errors="coerce")
                if (found.isna() == np.isnan(distinct)).all():
                    table.log.note(f"Times such as {low:.0f} were read as dates", remedy)
                    found = (
                        found.tz_localize(self.zone, "NaT", "shift_forward").tz_convert(None)
                        if self.zone and digits > 8
                        else found
                    )
                    return found.to_numpy().astype("M8[M]" if digits == 6 else "M8[us]")[codes]
        if self.bin is not None and SERIAL_DAYS[0] <= low <= high < SERIAL_DAYS[1]:
            table.log.note("Times were read as a spreadsheet's dates", remedy)
            return np.round((times - SERIAL_1970) * 86400).astype("M8[s]").astype("M8[us]")
        for unit, size in EPOCH_UNITS.items():
            if EPOCH[0] <= middle / size < EPOCH[1]:
                odd = (times < EPOCH[0] * size) | (times >= EPOCH[1] * size)
                problem = f"most times are {unit} since 1970, but {{:.0f}} is not"
                table.reject(odd, lambda row: problem.format(times[row]))  # noqa: B023
                table.log.note(f"Times were read as {unit} since 1970", remedy)
                return np.round(np.where(odd, np.nan, times) * (1e6 / size)).astype("M8[us]")
        return times

    def steps(self, times: Times, log: ReadLog) -> tuple[NDArray[Any], Any, Any]:
        """Each time's step (as a float if it could overflow), the start of step 0, and a step's length."""
        if times.dtype.kind != "M":
            if self.bin is not None and not isinstance(self.bin, float):
                raise log.error("the times are plain numbers, so ", option("bin"), " must be a number too")
            if self.bin is None and (broken := times != np.floor(times)).any():
                cause = (
                    f"the time {times[broken][0]:.15g} is not a whole number; give the length of a step as "
                )
                raise log.error(cause, option("bin"), ", such as '1D' for a spreadsheet's dates")
            steps = np.floor(times / (width := self.bin or 1.0) + STEP_SLACK)
            return steps - steps.min(), steps.min() * width, width
        if isinstance(self.bin, float):
            raise log.error(
                "the times are dates, so ", option("bin"), " must be a duration, such as '6h' or 'month'"
            )
        width = _checked_bin("month" if times.dtype == "M8[M]" else "day") if self.bin is None else self.bin
        times = times.astype("M8[M]" if (monthly := width.dtype == "m8[M]") else "M8[us]", copy=False)
        origin = times.min().astype("M8[Y]" if monthly else "M8[D]").astype(times.dtype)
        start = origin + (times.min() - origin) // width * width
        size, units = (
            (width.astype(int), {"month": 1}) if monthly else (width.astype(int) / 1e6, SECONDS_PER_UNIT)
        )
        unit = next((unit for unit, length in units.items() if size % length == 0), "second")
        log.note(
            f"A step is {size / units[unit]:g} {unit}{'s' * int(size != units[unit])}, in UTC; ",
            option("bin"),
            " sets it.",
        )
        return (times - start) // width, start, width


def _dashed(date: re.Match[str]) -> str:
    return "-".join(f"{x:0>2}" for x in date.groups() if x)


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
    raise InputError(
        argument("bin"), f" must be a positive number, or a duration such as '6h' or 'month', not {bin!r}"
    )


def outside(times: Times, since: Any, until: Any) -> Flags:
    """The times before `since` or after `until`, which takes in the whole of a day that it names."""
    found = np.zeros(times.shape, bool)
    for name, bound in {name: x for name, x in (("since", since), ("until", until)) if x is not None}.items():
        try:
            if times.dtype.kind != "M":
                limit = float(bound)
            elif not re.match(r"\d{4}(-|$)", text := str(bound)):
                raise ValueError
            elif name == "until" and ":" not in text:
                limit = (np.datetime64(text) + 1).astype("M8[us]") - 1
            else:
                limit = (
                    pd.to_datetime(text, format="ISO8601", utc=True)
                    .tz_localize(None)
                    .to_numpy()
                    .astype("M8[us]")
                )
        except (TypeError, ValueError):
            kind = "a date such as 2024-01-31" if times.dtype.kind == "M" else "a number"
            raise InputError(argument(name), f" must be {kind}, as the times are, not {bound!r}") from None
        found |= times < limit if name == "since" else times > limit
    return found
