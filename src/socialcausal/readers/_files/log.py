"""The options that every reader takes, and the record that it keeps as it goes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, SupportsInt, TypedDict

from socialcausal._base import checks
from socialcausal._base.compute import Compute
from socialcausal.errors import Argument, InputError, Message, argument, joined, option
from socialcausal.network.origin import Origin

MAX_QUOTE_LENGTH = 60
SKIPPED = "rows that cannot be read"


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


class ReadOptions(NamedTuple):
    """`FileOptions`, checked."""

    compute: Compute
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    member: str | None = None
    missing: object = None
    where: Mapping[Any, object] | None = None
    bad_rows: str | None = None

    @classmethod
    def checked(cls, file: FileOptions, progress: bool | None = None) -> "ReadOptions":
        """What every reader makes first, whatever its source."""
        given: dict[str, Any] = dict(file)
        compute = Compute.checked(given.pop("threads", None), progress)
        if unknown := given.keys() - FileOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
        check_choices(given, decimal=(".", ","), bad_rows=("error", "skip"))
        for name, kind, words in (("header", bool, "True or False"), ("where", Mapping, "{column: value}")):
            if given.get(name) is not None and not isinstance(given[name], kind):
                raise InputError(argument(name), f" must be {words}, not {given[name]!r}")
        return cls(compute, **given)


class ReadLog:
    """Gathers counts and notes, and puts the source's name on errors. Both take the parts of a message."""

    def __init__(self, source: str, options: ReadOptions, format: str = "table") -> None:
        self.source, self.options, self.format = source, options, format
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


def check_choices(given: Mapping[str, object], **choices: tuple[str, ...]) -> None:
    for name, known in choices.items():
        if given.get(name) is not None:
            checks.choice(given[name], name, known)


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
