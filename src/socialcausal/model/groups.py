"""Beliefs to pin, and groups of agents with theirs, as callers give them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.labels import label_array
from socialcausal._base.types import Agents, Floats, Integers, Label, Labels
from socialcausal._base.wording import counted, some_labels
from socialcausal._effects.link import Link
from socialcausal.errors import InputError, argument
from socialcausal.model.arguments import distinct
from socialcausal.network.network import Network

# Labels; or a mapping from each to its belief or None; or a pandas object with a belief in each row.
GroupLike: TypeAlias = Agents | Mapping[Any, ArrayLike | None]


class Group(NamedTuple):
    """`beliefs` has a row for each member, and `doses`, their states, a column."""

    members: Integers
    beliefs: Floats
    doses: Floats

    @classmethod
    def of(cls, link: Link, members: Integers, beliefs: Floats) -> "Group":
        return cls(members, beliefs, link.states(beliefs).T)

    @classmethod
    def empty(cls, link: Link) -> "Group":
        return cls.of(link, np.empty(0, np.int64), np.empty((0, len(link.neutral))))

    @classmethod
    def checked(
        cls, net: Network, link: Link, group: Any, belief: ArrayLike | None, name: str, *, limit: bool = False
    ) -> "Group":
        """Members without a belief of their own take `belief`. With `limit`, a lone one's may be extreme."""
        default = checked_belief(link, belief)
        # A pandas Series lists labels, unless it holds beliefs or bare probabilities.
        is_series = hasattr(group, "iloc") and group.ndim == 1
        if is_series and link.linear and group.dtype.kind in "iu":
            group = _as_opinions(net, group, name)
        if isinstance(group, Mapping) or (
            is_series and any(isinstance(x, float | list | np.ndarray) for x in group)
        ):
            labels = label_array(group.keys())
            beliefs = [default if x is None else checks.in_hypothesis_order(x) for _, x in group.items()]
            if link.linear:
                beliefs = [np.ravel(x) for x in beliefs]
        elif hasattr(group, "iterrows"):
            labels, beliefs = group.index, group.to_numpy()
        else:
            labels, beliefs = group, None
        members = distinct(net, labels, name)
        rows = checks.floats(
            [default] * len(members) if beliefs is None else beliefs, f"the {link.pin_name}s of {name}"
        )
        if link.linear and rows.shape[1:] != (1,):
            raise InputError(argument(name), " must give each agent one opinion")
        if rows.ndim != 2:
            raise InputError(argument(name), f" must give each agent a list of {len(default)} probabilities")
        return cls.of(
            link,
            members,
            link.checked(rows, f"a pinned {link.pin_name}", extreme=limit and len(members) == 1),
        )


def _as_opinions(net: Network, whole_numbers: Any, name: str) -> Any:
    """A Series of ratings as floats, unless its values could be labels."""
    if net.agents.dtype.kind in "iu":
        cause = " is a Series of whole numbers, which could be labels or opinions"
        raise InputError(argument(name), cause, "; give labels as a list, and opinions as floats or a dict")
    return whole_numbers.astype(float)


def checked_belief(link: Link, belief: ArrayLike | None, *, extreme: bool = True) -> Floats:
    if belief is None:
        return link.neutral
    if (checked := link.checked(belief, link.pin_name, extreme=extreme)).ndim != 1:
        one = "number" if link.linear else "probability vector"
        raise InputError(argument(link.pin_name), f" must be one {one}, not of shape {checked.shape}")
    return checked


def refuse_belief_for_harmonic(link: Link, belief: ArrayLike | None) -> None:
    if belief is not None:
        raise InputError("harmonic influence is the same for any ", argument(link.pin_name), "; leave it out")


def one_agent(net: Network, label: Label) -> Integers:
    if len(places := distinct(net, label, "agent")) > 1:
        raise InputError(argument("agent"), f" must be one label, not {len(places):,}")
    return places


def described(link: Link, labels: Labels, beliefs: Floats) -> str:
    who = some_labels(labels) if len(labels) <= 3 else counted(len(labels))
    held = link.describe(beliefs[0]) if (beliefs == beliefs[0]).all() else f"{link.pin_name}s of their own"
    return f"{who} pinned to {held}"
