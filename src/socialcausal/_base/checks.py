"""Checks of arguments, made once where they enter the package."""

import importlib
import math
import numbers
from collections.abc import Collection
from types import ModuleType
from typing import Any

import numpy as np

from socialcausal._base.types import Floats, Seed
from socialcausal.errors import Argument, InputError, MissingExtraError, argument

# How far from 1 a sum of probabilities may be: single precision and six printed decimals both pass.
SUM_TOLERANCE = 1e-5


def _is_real(value: Any) -> bool:
    return isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)


def number(value: Any, name: str, interval: str = "(-inf, inf)") -> float:
    """`value` as a float inside `interval`, which is written as in mathematics: "[0, 1)"."""
    if not _is_real(value):
        raise InputError(argument(name), f" must be a number in {interval}, not {value!r}")
    low, high = map(float, interval[1:-1].split(","))
    x = float(value)
    if not (low < x < high or (x == low and interval[0] == "[") or (x == high and interval[-1] == "]")):
        raise InputError(argument(name), f" must be in {interval}, not {x:g}")
    return x


def integer(value: Any, name: str, minimum: int = 0, maximum: float = math.inf) -> int:
    """`value` as an int. A float with a whole value, such as 1e6, passes."""
    if not (_is_real(value) and minimum <= value <= maximum and float(value).is_integer()):
        span = f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        raise InputError(argument(name), f" must be a whole number {span}, not {value!r}")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(argument(name), f" must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def floats(values: Any, name: str) -> Floats:
    """`values` as a float64 array, which may be the caller's own: never write to it."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("some are complex")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(argument(name), f" must be real numbers in a regular array: {error}") from None


def finite(values: Any, name: str) -> Floats:
    """Like `floats`, and refuses NaN and infinity."""
    array = floats(values, name)
    if np.count_nonzero(np.isfinite(array)) < array.size:  # on a few numbers, `all` takes thrice as long
        where = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        place = f" at {list(where)}" if where else ""
        raise InputError(
            argument(name), f" must be finite, but holds {array[where]}{place}; replace or remove it"
        )
    return array


def in_hypothesis_order(belief: Any) -> Any:
    """A pandas Series that is indexed by the hypotheses' numbers, sorted by them. Anything else as it is."""
    if hasattr(belief, "iloc") and belief.ndim == 1 and set(belief.index) == set(range(len(belief))):
        return belief.sort_index()
    return belief


def probabilities(values: Any, name: str, hypotheses: int, *, zeros: bool = False) -> Floats:
    """Probability vectors along the last axis, rescaled to sum to exactly 1."""
    rows = [in_hypothesis_order(row) for row in values] if isinstance(values, list) else values
    array = finite(in_hypothesis_order(rows), name)
    if array.shape[-1:] != (hypotheses,):
        raise InputError(
            argument(name),
            f" needs one probability for each of {hypotheses} hypotheses, not shape {array.shape}",
        )
    if (least := array.min(initial=1)) < 0:
        raise InputError(argument(name), f" holds the negative probability {least:g}")
    if not zeros and least == 0:
        raise InputError(
            argument(name),
            " holds a probability of 0, which no evidence could move; use a small one, such as 1e-6",
        )
    sums = array.sum(axis=-1, keepdims=True)
    if np.count_nonzero(off := np.abs(sums - 1) > SUM_TOLERANCE):
        raise InputError(argument(name), f" must sum to 1, not {sums[off][0]:g}; divide it by its sum")
    return array / sums


def generator(rng: Seed) -> np.random.Generator:
    """As SPEC 7 has it: a `Generator` is used as it is, and anything else seeds a new one."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        kinds = "None, a whole number of at least 0, or a NumPy Generator"
        raise InputError(argument("rng"), f" must be {kinds}, not {rng!r}") from None


def optional_module(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module that one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        remedy = Argument(f"install socialcausal's [{extra}] extra", "extra", extra)
        raise MissingExtraError(f"{purpose} needs {module}; ", remedy) from error
