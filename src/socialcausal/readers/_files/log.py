"""The record that a reader keeps as it goes."""

from collections.abc import Iterable
from typing import Any

from socialcausal.errors import InputError
from socialcausal.network.origin import Origin

LONGEST_QUOTE = 60


def quoted(value: Any) -> str:
    """A user's text for a message: on one line, with control characters spelled out, and not too long."""
    text = str(value)
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def listed(values: Iterable[Any], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


class Log:
    """Gathers counts and notes, and puts the source's name on errors."""

    def __init__(self, source: str, format: str = "table") -> None:
        self.source, self.format = source, format
        self._counts: dict[str, int] = {}
        self._notes: dict[str, None] = {}

    def count(self, what: str, number: Any) -> None:
        if number:
            self._counts[what] = int(number)

    def has_counted(self, what: str) -> bool:
        return what in self._counts

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def error(self, problem: str, place: str | None = None) -> InputError:
        return InputError(f"{self.source}{f', {place}' if place else ''}: {problem}")

    def origin(self, first: dict[str, int], edges: str | None = None) -> Origin:
        """The finished record, which opens with the counts in `first`."""
        return Origin(self.source, self.format, edges, first | self._counts, tuple(self._notes))
