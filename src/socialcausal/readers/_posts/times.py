"""Times, as numbers or dates, and the steps that they fall in."""

import numbers
import re
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal.errors import InputError, Message, argument, option
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._tables.cells import Cells, as_numbers, decimal_mark, number_in
from socialcausal.readers._tables.table import SourceTable

# Floats with NaN, or datetime64[us] with NaT.
Times: TypeAlias = NDArray[Any]
# The length of a step, where the caller gives one.
Bin: TypeAlias = float | np.timedelta64 | None

DAY = np.timedelta64(1, "D").astype("m8[us]")
# Numbers that are seconds, milliseconds... since 1970 fall between these: the years 1980 and 2100.
EPOCH = (3.2e8, 4.1e9)
EPOCH_UNITS = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
SECONDS_PER_UNIT = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
# Not "1m", which is a minute to some and a month to others.
DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?)? *(w|d|h|s|(?:week|day|hour|minute|min|second)s?)", re.I)
# Lest 0.3 / 0.1 fall in step 2.
STEP_SLACK = 1e-9


def checked_bin(bin: object) -> Bin:
    """None, a positive number, or a positive timedelta64[us]."""
    if isinstance(bin, str) and (number := number_in(bin, ".")) is not None:
        bin = number
    if bin is None:
        return None
    if isinstance(bin, numbers.Real) and not isinstance(bin, np.timedelta64):
        return checks.number(bin, "bin", "(0, inf)")
    width = None
    if isinstance(bin, timedelta | np.timedelta64):
        width = np.timedelta64(bin)
    elif isinstance(bin, str) and (match := DURATION.fullmatch(bin.strip())):
        seconds = next(size for unit, size in SECONDS_PER_UNIT.items() if unit[0] == match[2][0].lower())
        width = np.timedelta64(round(float(match[1] or 1) * seconds * 1e6), "us")
    if width is not None and np.datetime_data(width)[0] not in "YM" and width >= np.timedelta64(1, "us"):
        return width.astype("m8[us]")
    kinds = "a positive number, or a duration such as '30min', '6h' or '7D'"
    raise InputError(argument("bin"), f" must be {kinds}, not {bin!r}")


def read_times(table: SourceTable, column: int, bin: Bin, dayfirst: bool | None) -> Times:
    if (moments := table.moments(column)) is not None:
        return moments.astype("M8[us]")
    cells = table.cells([column], numeric=True)
    if not _are_dates(cells):
        return _numeric_times(table.numbers([column], "a time", cells)[:, 0], bin, table.log)
    if cells.values is not None and not np.isnan(cells.values).all():
        cells = table.cells([column])
    return _dates(cells, dayfirst)[:, 0]


def header_times(cells: Cells, bin: Bin, dayfirst: bool | None, log: ReadLog) -> Times:
    """Times that head a wide table's columns."""
    if _are_dates(cells):
        return _dates(cells, dayfirst)[0]
    return _numeric_times(as_numbers(cells, decimal_mark(cells), "a time")[0], bin, log)


def _are_dates(cells: Cells) -> bool:
    """Whether more of the first cells are text than numbers."""
    top = cells.codes[:100].ravel()
    found = [number_in(str(text).replace(",", "."), ".") for text in cells.distinct[top[top >= 0]]]
    count = sum(x is not None and x == x for x in found)
    count += 0 if cells.values is None else int(np.isfinite(cells.values[:100]).sum())
    return found.count(None) > count


def _dates(cells: Cells, dayfirst: bool | None) -> Times:
    from socialcausal.readers._posts.dates import parse

    return cells.spread(parse(cells, dayfirst), np.datetime64("NaT", "us"))


def _numeric_times(times: Times, bin: Bin, log: ReadLog) -> Times:
    """Numbers that spell dates, as dates. A `bin` that is a number keeps them numbers."""
    times = np.where(np.isfinite(times), times, np.nan)
    if isinstance(bin, float) or not len(known := times[times == times]):
        return times
    low, high, middle = known.min(), known.max(), np.median(known[:: len(known) // 1000 + 1])
    remedy = Message("; a number as ", option("bin"), " keeps them numbers.")
    for digits, layout in COMPACT.items():
        year = 10.0 ** (digits - 4)
        if low >= 1900 * year and high < 2100 * year and not (known % 1).any():
            distinct, codes = np.unique(times, return_inverse=True)
            found = pd.to_datetime([f"{x:.0f}" for x in distinct], format=layout, errors="coerce")
            if (found.isna() == np.isnan(distinct)).all():
                log.note(f"Times such as {low:.0f} were read as dates", remedy)
                return found.as_unit("us").to_numpy()[codes]
    for unit, size in EPOCH_UNITS.items():
        if EPOCH[0] <= middle / size < EPOCH[1]:
            if low / size < EPOCH[0] or high / size >= EPOCH[1]:
                odd = low if low / size < EPOCH[0] else high
                raise log.error(f"most times are {unit} since 1970, but {odd:.0f} is not; correct it")
            log.note(f"Times were read as {unit} since 1970", remedy)
            return np.round(times * (1e6 / size)).astype("M8[us]")
    return times


def steps_of(times: Times, bin: Bin, log: ReadLog) -> tuple[NDArray[Any], Any, Any]:
    """Each time's step (as a float, which cannot overflow), the start of step 0, and a step's length."""
    if times.dtype.kind == "M":
        if isinstance(bin, float):
            fix = " must be a duration, such as '6h' or '7D'"
            raise log.error("the times are dates, so ", option("bin"), fix)
        width = DAY if bin is None else bin
        first = times.min()
        midnight = first.astype("M8[D]").astype("M8[us]")
        start = midnight + (first - midnight) // width * width
        log.note(f"A step is {_in_words(width)}, in UTC; ", option("bin"), " sets it.")
        return (times - start) // width, start, width
    if bin is not None and not isinstance(bin, float):
        raise log.error("the times are plain numbers, so ", option("bin"), " must be a number too")
    if bin is None and (broken := times != np.floor(times)).any():
        cause = f"the time {times[broken][0]:.15g} is not a whole number"
        raise log.error(cause, "; give the length of a step as ", option("bin"))
    width = bin or 1.0
    steps = np.floor(times / width + STEP_SLACK)
    first = steps.min()
    return steps - first, first * width, width


def _in_words(width: np.timedelta64) -> str:
    seconds = width / np.timedelta64(1, "s")
    unit = next((unit for unit, size in SECONDS_PER_UNIT.items() if seconds % size == 0), "second")
    return f"{seconds / SECONDS_PER_UNIT[unit]:g} {unit}{'' if seconds == SECONDS_PER_UNIT[unit] else 's'}"
