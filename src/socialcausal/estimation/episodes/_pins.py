"""From the `pinned` argument to the seats that are held, and their answers."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from socialcausal._base import checks
from socialcausal._base.labels import label_array
from socialcausal._base.types import Agents, Flags, Floats, Integers, Label
from socialcausal._base.wording import counted, some_labels
from socialcausal.errors import InputError, argument
from socialcausal.estimation.episodes._seating import find_labels
from socialcausal.estimation.episodes.data import Episodes

Answer: TypeAlias = ArrayLike | None
Pins: TypeAlias = Mapping[Label, Answer | Mapping[Label, Answer]] | Agents


def as_mapping(pinned: Any, episodes: Episodes) -> dict[Label, Any]:
    if pinned is None:
        return {}
    if hasattr(pinned, "items"):
        return dict(pinned.items())
    is_label = isinstance(pinned, tuple) and pinned in episodes.agents.tolist()
    single = is_label or isinstance(pinned, str) or not hasattr(pinned, "__iter__")
    return dict.fromkeys([pinned] if single else pinned)


def first_answers(episodes: Episodes, pins: dict[Label, Any]) -> tuple[Floats, Flags]:
    """Each seat's first answer with the pins in place, and which seats are held."""
    given, held = episodes.scores[0].copy(), np.zeros(len(episodes.sitters), bool)
    if not pins:
        return given, held
    by_person = np.argsort(episodes.sitters, kind="stable")
    ends = np.r_[0, np.cumsum(np.bincount(episodes.sitters, minlength=len(episodes.agents)))]
    people = find_labels(label_array(list(pins)), episodes.agents)
    for (label, answer), person in zip(pins.items(), people, strict=True):
        seats = by_person[ends[person] : ends[person + 1]]
        for where, value in _by_seats(label, answer, seats, episodes):
            held[where] = True
            if value is not None:
                given[where] = _checked_answer(value, label, episodes)
        if not len(seats):
            raise InputError(argument("pinned"), f": {label!r} is heard in no episode")
        if not (held[seats] & ~np.isnan(given[seats, 0])).any():
            raise InputError(argument("pinned"), f": {label!r} has no first answer to be held at; give one")
    return given, held


def _by_seats(label: Label, answer: Any, seats: Integers, episodes: Episodes) -> list[tuple[Integers, Any]]:
    """One answer for all of a person's `seats`, or one for each episode that is named."""
    if not hasattr(answer, "items"):
        return [(seats, answer)]
    answers = dict(answer.items())
    places = find_labels(keys := label_array(list(answers)), episodes.labels[episodes.seat_episodes[seats]])
    if (places < 0).any():
        raise InputError(argument("pinned"), f": {label!r} is in no episode {some_labels(keys[places < 0])}")
    return list(zip(seats[places], answers.values(), strict=True))


def _checked_answer(value: object, label: Label, episodes: Episodes) -> Floats:
    options, (low, high) = episodes.scores.shape[2], episodes.bounds
    if options > 1 and episodes.scale == "probability":
        return checks.probabilities(value, "pinned", options, zeros=True)
    answer = checks.finite(value, "pinned").ravel()
    if answer.size != options:
        raise InputError(
            argument("pinned"), f" needs {counted(options, 'number')} for {label!r}, not {answer.size}"
        )
    if answer.min() < low or answer.max() > high or (episodes.scale == "log" and answer.min() <= 0):
        rule = "above 0" if episodes.scale == "log" else f"from {low:g} to {high:g}"
        raise InputError(argument("pinned"), f": the answer of {label!r} must be {rule}, not {answer[0]:g}")
    return answer
