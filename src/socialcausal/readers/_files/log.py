"""The record that a reader keeps as it goes, and the phrases that its messages share."""

from collections.abc import Iterable
from typing import SupportsInt

from socialcausal.errors import Argument, InputError, Message, joined, option
from socialcausal.network.origin import Origin

MAX_QUOTE_LENGTH = 60


def quoted(value: object) -> str:
    """A user's text for a message: on one line, with control characters spelled out, and not too long."""
    text = str(value)
    return repr(text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "...")


def listed(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def as_given(name: str, value: object) -> Argument:
    """An option with the caller's own value, which may hold any character."""
    return Argument(f"{name}={value!r}", name, value)


def give_either(name: str, values: Iterable[object] = (True, False)) -> Message:
    """The advice that ends an error about something that could be read in two ways."""
    return Message("give ", joined(" or ", [option(name, value) for value in values]))


class ReadLog:
    """Gathers counts and notes, and puts the source's name on errors. Both take the parts of a message."""

    def __init__(self, source: str, format: str = "table") -> None:
        self.source, self.format = source, format
        self.counts: dict[str, int] = {}
        self._notes: dict[str, None] = {}

    def count(self, what: str, number: SupportsInt) -> None:
        if number:
            self.counts[what] = int(number)

    def note(self, *sentence: str) -> None:
        self._notes[Message(*sentence)] = None

    def error(self, *problem: str, place: str | None = None) -> InputError:
        return InputError(f"{self.source}{f', {place}' if place else ''}: ", *problem)

    def origin(self, first: dict[str, int], edges: str | None = None) -> Origin:
        """The finished record, which opens with the counts in `first`."""
        return Origin(self.source, self.format, edges, first | self.counts, tuple(self._notes))
