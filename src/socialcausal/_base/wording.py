"""Numbers and phrases that summaries and messages share. Our own words are ASCII, to print anywhere."""

import math
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, SupportsInt

if TYPE_CHECKING:  # `socialcausal --help` loads this module, and must not wait for NumPy
    from socialcausal._base.types import Floats, Label


def counted(count: SupportsInt, noun: str = "agent") -> str:
    return f"{int(count):,} {noun}{'s' * (int(count) != 1)}"


def some_labels(labels: "Iterable[Label]", most: int = 3) -> str:
    """The first few labels, for a message."""
    listed = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(repr, listed[:most])) + rest


def number(value: float, log: float = math.nan) -> str:
    """Four digits of `value`. Where it has underflowed they come from `log`, the log of its size."""
    if abs(value) < sys.float_info.min and math.isfinite(log):
        exponent, fraction = divmod(log / math.log(10), 1)
        digits, carry = f"{math.copysign(10**fraction, value):.3e}".split("e")
        return f"{digits}e{int(exponent) + int(carry)}"
    if math.isnan(value):
        return ""
    if abs(value) < 1e12 and (abs(value) >= 999.5 or value == round(value)):
        return f"{value + 0.0:,.0f}"
    return f"{value:#.4g}"


def range_text(values: "Floats | float") -> str:
    low, high = (values, values) if isinstance(values, float) else (values.min(), values.max())
    return f"{low:g}" if low == high else f"from {low:.3g} to {high:.3g}"


def accuracy_text(exact: bool) -> str:
    return "exact" if exact else "by iterative solves, to a residual of 1e-12"
