"""Groups of agents and their beliefs, as callers give them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from socialcausal._base import checks
from socialcausal._base.labels import label_array, some_labels
from socialcausal._base.types import Floats, Integers
from socialcausal._base.wording import belief_text, counted
from socialcausal.errors import InputError
from socialcausal.model.arguments import distinct

if TYPE_CHECKING:
    from socialcausal.model import Model


class Group(NamedTuple):
    """`beliefs` has a row for each member, and `doses`, their log-ratios, a column."""

    members: Integers
    beliefs: Floats
    doses: Floats

    def where(self, kept: Any) -> "Group":
        return Group(self.members[kept], self.beliefs[kept], self.doses[:, kept])


def group_of(model: "Model", members: Integers, beliefs: Floats) -> Group:
    return Group(members, beliefs, model._dose(beliefs).T)


def nobody(model: "Model") -> Group:
    return group_of(model, np.empty(0, np.int64), np.empty((0, model.hypotheses)))


def checked_group(model: "Model", group: Any, belief: Any, name: str, *, limit: bool = False) -> Group:
    """From {label: belief}, a frame with a row for each label, or labels, which all take `belief`.

    With `limit`, the belief of a group of one may hold a zero.
    """
    default = model._belief(belief)
    # A pandas Series lists labels, unless it holds beliefs or bare probabilities.
    is_series = hasattr(group, "iloc") and group.ndim == 1
    if isinstance(group, Mapping) or (
        is_series and any(isinstance(x, float | list | np.ndarray) for x in group)
    ):
        labels = label_array(group.keys())
        beliefs = [default if x is None else checks.in_hypothesis_order(x) for _, x in group.items()]
    elif hasattr(group, "iterrows"):
        labels, beliefs = group.index, group.to_numpy()
    else:
        labels, beliefs = group, None
    members = distinct(model.network, labels, name)
    rows = checks.floats([default] * len(members) if beliefs is None else beliefs, f"the beliefs of {name}")
    if rows.ndim != 2:
        raise InputError(f"{name} must give each agent a list of {model.hypotheses} probabilities")
    zeros = limit and len(members) == 1
    checked = checks.probabilities(rows, "a pinned belief", model.hypotheses, zeros=zeros)
    return group_of(model, members, checked)


def one_agent(model: "Model", label: Any) -> Integers:
    if len(places := distinct(model.network, label, "agent")) > 1:
        raise InputError(f"agent must be one label, not {len(places):,}")
    return places


def leaning(model: "Model", truths: Any) -> Floats:
    """Beliefs that give the truth these probabilities, and share the rest evenly."""
    truths = np.asarray(truths)[..., None]
    is_truth = np.arange(model.hypotheses) == model.truth
    return np.where(is_truth, truths, (1 - truths) / (model.hypotheses - 1))


def described(labels: Any, beliefs: Floats) -> str:
    who = some_labels(labels) if len(labels) <= 3 else counted(len(labels))
    held = belief_text(beliefs[0]) if (beliefs == beliefs[0]).all() else "beliefs of their own"
    return f"{who} pinned to {held}"
