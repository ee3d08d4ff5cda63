"""Agents' labels: finding them, and putting per-agent input in their order."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from socialcausal._base import checks
from socialcausal._base.types import Floats, Integers, Label, Labels, PerAgent
from socialcausal.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def label_array(labels: Iterable[Label]) -> Labels:
    """Labels as a flat array: of integers if they all are, and otherwise of the objects as given."""
    if hasattr(labels, "__array__") and (array := np.asarray(labels)).ndim == 1 and array.dtype.kind != "M":
        if array.dtype.kind in "iu":
            return array
        objects = array.astype(object, copy=False)
    else:
        objects = np.fromiter(labels, dtype=object)
    if all(
        isinstance(x, int | np.integer) and not isinstance(x, bool) and abs(int(x)) < 2**63 for x in objects
    ):
        return objects.astype(np.int64)
    return objects


def label_index(labels: Labels, name: str = "agent") -> "pd.Index":
    """Labels as the index of a table, each kept as it is."""
    import pandas as pd

    return pd.Index(labels, name=name, dtype=labels.dtype, tupleize_cols=False)


def some_labels(labels: Iterable[Label], most: int = 3) -> str:
    """The first few labels, for a message."""
    listed = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(repr, listed[:most])) + rest


class Labelled:
    """Anything whose arrays are in the order of `agents`."""

    agents: Labels

    @cached_property
    def _lookup(self) -> "pd.Index":
        return label_index(self.agents)

    def positions(self, labels: Any, name: str = "agents") -> Integers:
        """Where the agents with these labels stand in `agents`. One label counts as a list of one."""
        several = isinstance(labels, Iterable) and not isinstance(labels, str | bytes)
        if isinstance(labels, tuple) and self.agents.dtype == object and labels in self._lookup:
            several = False
        wanted = label_array(labels if several else [labels])
        try:
            found = self._lookup.get_indexer(label_index(wanted))
        except TypeError as error:
            raise InputError(f"{name} must be labels of agents: {error}") from None
        if (unknown := wanted[found < 0]).size:
            hint = f"the labels look like {some_labels(self.agents[:3])}"
            raise InputError(f"{name}: no agent is labelled {some_labels(unknown)}; {hint}")
        return found

    def per_agent(self, values: PerAgent, name: str, default: Any = None) -> Floats:
        """`values` as a new finite array whose first axis follows `agents`.

        A number serves for all. A mapping or pandas object is matched by label, and must name every
        agent unless there is a `default`.
        """
        size = len(self.agents)
        if isinstance(values, Mapping):
            labels, values = list(values), list(values.values())
        elif hasattr(values, "iloc"):
            labels = values.index
        else:
            array = checks.finite(values, name)
            if array.ndim and len(array) != size:
                raise InputError(
                    f"{name} needs one entry for each of {size:,} agents, not shape {array.shape}"
                )
            return np.array(array, order="C") if array.ndim else np.full(size, array)

        where, given = self.positions(labels, name), checks.floats(values, name)
        if (bad := ~np.isfinite(given).all(axis=tuple(range(1, given.ndim)))).any():
            raise InputError(f"{name} is NaN or infinite for {some_labels(self.agents[where[bad]])}")
        counts = np.bincount(where, minlength=size)
        if (counts > 1).any():
            raise InputError(f"{name} names {some_labels(self.agents[counts > 1])} more than once; keep one")
        if default is None and (counts == 0).any():
            raise InputError(
                f"{name} has no value for {some_labels(self.agents[counts == 0])}; give every agent one"
            )
        shape = given.shape[1:] if len(given) else np.shape(default)
        if np.ndim(default) and np.shape(default) != shape:
            raise InputError(f"{name} needs {np.size(default)} numbers for each agent, not shape {shape}")
        array = np.full((size, *shape), np.nan if default is None else default, dtype=np.float64)
        array[where] = given.reshape(-1, *shape)
        return array
