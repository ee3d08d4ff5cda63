"""The options of a reader's call, and the record that it keeps as it goes."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, SupportsInt, TypedDict

import numpy as np

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal._base.types import Flags, Integers
from socialcausal.errors import Argument, InputError, Message, argument, joined, option
from socialcausal.network.origin import Origin
from socialcausal.network.weights import DIRECTIONS

MAX_QUOTE_LENGTH = 60
SKIPPED = "rows that cannot be read"
CHOICES = {
    "decimal": (".", ","),
    "bad_rows": ("error", "skip"),
    "edges": DIRECTIONS,
    "alike": ("same", "distinct"),
    "negative": ("error", "drop"),
    "repeats": ("posts", "silence"),
    "layout": ("long", "wide"),
}
# The options that name columns, and so help to find a table's header.
COLUMN_OPTIONS = "where", "columns", "weight", "post_id", "user", "time", "score", "text", "episode", "round"


class FileOptions(TypedDict, total=False):
    """How to read a file. Each is worked out where it is missing or None."""

    separator: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    member: str | None
    missing: object
    where: Mapping[Any, object] | None
    bad_rows: str | None
    threads: int | None


class Options(SimpleNamespace):
    """A call's arguments, checked: the `FileOptions`, the reader's `own`, and `compute`. Others are None."""

    def __init__(self, file: Mapping[str, Any], **own: Any) -> None:
        if unknown := file.keys() - FileOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        names = *FileOptions.__optional_keys__, *CHOICES, *COLUMN_OPTIONS, "label", "lists"
        given = dict.fromkeys(names) | {**file, **own}
        super().__init__(**given, compute=Compute.checked(file.get("threads"), own.get("progress")))
        for name, known in CHOICES.items():
            if given[name] is not None:
                checks.choice(given[name], name, known)
        for name, kind, words in (("header", bool, "True or False"), ("where", Mapping, "{column: value}")):
            if not isinstance(given[name], kind | None):
                raise InputError(argument(name), f" must be {words}, not {given[name]!r}")

    def column_names(self) -> set[str]:
        named = (x for name in COLUMN_OPTIONS for each in as_list(getattr(self, name)) for x in as_list(each))
        return {x for x in named if isinstance(x, str) and not x.isdecimal() and x != "count"}


class ReadLog:
    """Gathers counts and notes, and puts the source's name on errors. Both take the parts of a message."""

    def __init__(self, source: str, options: Options) -> None:
        self.source, self.options, self.format = source, options, "table"
        self.counts: dict[str, int] = {}
        self._notes: dict[str, None] = {}

    def count(self, what: str, number: SupportsInt) -> None:
        if number:
            self.counts[what] = self.counts.get(what, 0) + int(number)

    def note(self, *sentence: str) -> None:
        self._notes[Message(*sentence)] = None

    def error(self, *problem: str, place: str | None = None) -> InputError:
        return InputError(f"{self.source}{f', {place}' if place else ''}: ", *problem)

    def reject(self, *problem: str, place: str, count: SupportsInt = 1) -> None:
        """Rows that cannot be read are an error, unless the caller has asked to skip them."""
        if self.options.bad_rows != "skip":
            raise self.error(*problem, ". ", option("bad_rows", "skip"), " leaves such rows out", place=place)
        if SKIPPED not in self.counts:
            self.note(f"The {SKIPPED} were left out, such as {place}: ", *problem, ".")
        self.count(SKIPPED, count)

    def origin(self, first: dict[str, int], edges: str | None = None) -> Origin:
        """The finished record, which opens with the counts in `first`."""
        return Origin(self.source, self.format, edges, first | self.counts, tuple(self._notes))


class Rows:
    """Rows that can be left out, each for one counted reason. They keep their numbers."""

    def __init__(self, log: ReadLog) -> None:
        self.log, self.options = log, log.options
        self.left_out: Any = np.False_

    def place(self, row: int) -> str:
        """Where the user will find this row."""
        return f"row {row:,} (counting from 0)"

    def error(self, row: SupportsInt, *problem: str) -> InputError:
        return self.log.error(*problem, place=self.place(int(row)))

    def drop(self, rows: Any, what: str, noted: bool = True) -> None:
        """Leave rows out and count them. The note says where the first is."""
        if len(new := self._leave(rows)) and noted:
            self.log.note(f"The {what} were left out; the first is {self.place(new[0])}.")
        self.log.count(what, len(new))

    def reject(self, rows: Any, problem: Callable[[int], str]) -> None:
        """Refuse or skip rows that cannot be read, as `bad_rows` says."""
        if len(new := self._leave(rows)):
            self.log.reject(problem(new[0]), place=self.place(new[0]), count=len(new))

    def _leave(self, rows: Flags) -> Integers:
        new, self.left_out = np.flatnonzero(rows & ~self.left_out), rows | self.left_out
        return new


def as_list(items: Any) -> list[Any]:
    """None, one item or several, as a list."""
    is_one = isinstance(items, str) or not hasattr(items, "__iter__")
    return [] if items is None else [items] if is_one else list(items)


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
