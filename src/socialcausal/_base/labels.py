"""Agents' labels: finding them, and putting per-agent input in their order."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.lazy import pd
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Agents, Flags, Floats, Integers, Label, Labels, PerAgent
from socialcausal._base.wording import some_labels
from socialcausal.errors import InputError, argument

# Among so few agents a dict finds labels, as pandas would take longer to load or to start than to search.
FEW_AGENTS = 2000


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
    return pd.Index(labels, name=name, dtype=labels.dtype, tupleize_cols=False)


def repeated(labels: Labels) -> Labels:
    """Those that have come before."""
    if len(_plain_places(labels)) == len(labels):
        return labels[:0]
    return labels[label_index(labels).duplicated()]


def _plain_places(labels: Labels) -> dict[Label, int]:
    """Of a few labels, those whose types compare in a dict as they do in pandas, where True is not 1."""
    listed = labels.tolist() if len(labels) <= FEW_AGENTS else []
    return {x: place for place, x in enumerate(listed) if type(x) in (int, str)}


class Labelled:
    """Anything whose arrays are in the order of `agents`."""

    agents: Labels

    @cached_property
    def _lookup(self) -> "pd.Index":
        return label_index(self.agents)

    @cached_property
    def _places(self) -> dict[Label, int]:
        return _plain_places(self.agents)

    def positions(self, labels: Agents, name: str = "agents") -> Integers:
        """Find agents by their labels.

        Parameters
        ----------
        labels : label or iterable of labels
            One label counts as a list of one.
        name : str, default "agents"
            What an error calls `labels`.

        Returns
        -------
        ndarray of int
            Where each stands in `agents`.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.from_edges(["ann"], ["bo"], edges="both").positions(["bo", "ann"])
        array([1, 0])
        """
        is_label = isinstance(labels, tuple) and self.agents.dtype == object and labels in self._lookup
        several = isinstance(labels, Iterable) and not (is_label or isinstance(labels, str | bytes))
        wanted = label_array(cast(Iterable[Label], labels if several else [labels]))
        if len(wanted) <= len(known := self._places):
            places = [known.get(x, -1) if type(x) in (int, str) else -1 for x in wanted.tolist()]
            if -1 not in places:
                return np.array(places, np.intp)
        try:
            found = self._lookup.get_indexer(label_index(wanted))
        except TypeError as error:
            raise InputError(argument(name), f" must be labels of agents: {error}") from None
        if (unknown := wanted[found < 0]).size:
            hint = f"the labels look like {some_labels(self.agents[:3])}"
            raise InputError(argument(name), f": no agent is labelled {some_labels(unknown)}; {hint}")
        return found

    def per_agent(self, values: PerAgent, name: str, default: ArrayLike | None = None) -> Floats:
        """Put values in the order of `agents`.

        Parameters
        ----------
        values : number, array_like, mapping or pandas object
            A number serves for all. A mapping or pandas object is matched by label.
        name : str
            What an error calls `values`.
        default : array_like, optional
            The value of an agent that is not named. Without it, every agent must be.

        Returns
        -------
        ndarray
            A new, finite array whose first axis follows `agents`.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Network.ring(3).per_agent({2: 0.5}, "weights", default=0)
        array([0. , 0. , 0.5])
        """
        size = len(self.agents)
        if isinstance(values, Mapping):
            labels, values = list(values), cast(ArrayLike, list(values.values()))
        elif hasattr(values, "iloc"):
            labels = cast("pd.Series", values).index
        else:
            array = checks.finite(values, name)
            if array.ndim and len(array) != size:
                raise InputError(
                    argument(name), f" needs one entry for each of {size:,} agents, not shape {array.shape}"
                )
            return np.array(array, order="C") if array.ndim else np.full(size, array)

        where, given = self.positions(labels, name), checks.floats(values, name)
        if (bad := ~np.isfinite(given).all(axis=tuple(range(1, given.ndim)))).any():
            raise InputError(
                argument(name), f" is NaN or infinite for {some_labels(self.agents[where[bad]])}"
            )
        counts = np.bincount(where, minlength=size)
        if (counts > 1).any():
            raise InputError(
                argument(name), f" names {some_labels(self.agents[counts > 1])} more than once; keep one"
            )
        if default is None and (counts == 0).any():
            raise InputError(
                argument(name),
                f" has no value for {some_labels(self.agents[counts == 0])}; give every agent one",
            )
        fill = np.asarray(np.nan if default is None else default)
        shape = given.shape[1:] if len(given) else fill.shape
        if fill.ndim and fill.shape != shape:
            raise InputError(argument(name), f" needs {fill.size} numbers for each agent, not shape {shape}")
        array = np.full((size, *shape), fill, dtype=np.float64)
        array[where] = given.reshape(-1, *shape)
        return array


class InactiveAgents(NamedTuple):
    """The labels of the agents who never posted, and of those whose posts never changed."""

    silent: Labels
    constant: Labels

    @classmethod
    def of(cls, agents: Labels, posts: Integers, varies: Flags) -> Self:
        return cls(agents[posts == 0], agents[(posts > 0) & ~varies])

    def notes(self) -> list[str]:
        """The lines of a summary that name them."""
        named = {"Never posted": self.silent, "Never changed score": self.constant}
        return [f"{what}: {some_labels(who)}." for what, who in named.items() if len(who)]
