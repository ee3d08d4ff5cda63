"""The errors that the package raises on purpose. Each message names the cause and the fix.

A message is made of parts. Those that name an argument stay recognizable, so that the command line can
spell them as its options and leave every other word, and the user's own text, as it is.
"""

import sys
from collections.abc import Iterable
from typing import Self

__all__ = ["ConvergenceError", "InputError", "MissingExtraError", "SocialCausalError", "TooLargeError"]


class Argument(str):
    """The words in a message that name the argument `name` and, unless it is None, a `value` for it."""

    name: str
    value: object

    def __new__(cls, words: str, name: str = "", value: object = None) -> Self:
        self = super().__new__(cls, words)
        self.name, self.value = name, value
        return self


class Message(str):
    """Text that keeps its `parts`. An f-string or `+` would lose them, so nest one as a part instead."""

    parts: tuple[str, ...]

    def __new__(cls, *parts: str) -> Self:
        self = super().__new__(cls, "".join(parts))
        self.parts = tuple(x for part in parts for x in getattr(part, "parts", [part]))
        return self

    def __str__(self) -> str:
        """For printing: a label may be outside the encoding of stdout."""
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self.encode(encoding, "backslashreplace").decode(encoding)

    def __format__(self, spec: str) -> str:
        return format("".join(self.parts), spec)  # an f-string may be bound for a file


def argument(name: str) -> str:
    """An argument by its bare name. A phrase, such as "the adjacency matrix", stays as it is."""
    return Argument(name, name) if name.isidentifier() else name


def option(name: str, value: object = None) -> Argument:
    """A keyword argument as it is typed: `name=`, or `name="value"`."""
    typed = "" if value is None else f'"{value}"' if isinstance(value, str) else repr(value)
    return Argument(f"{name}={typed}", name, value)


def joined(separator: str, parts: Iterable[str]) -> Message:
    return Message(*[x for part in parts for x in (separator, part)][1:])


class SocialCausalError(Exception):
    """The base of the package's errors.

    Parameters
    ----------
    *parts : str
        The pieces of the message.

    Attributes
    ----------
    message : str
        The cause and the fix.
    argument : str or None
        The first argument that the message names.

    Examples
    --------
    >>> import socialcausal as sc
    >>> try:
    ...     sc.Model(sc.Network.ring(3), 0.1, delta=2)
    ... except sc.SocialCausalError as error:
    ...     print(error.argument, "|", error)
    delta | delta must be in [0, 1), not 2
    """

    def __init__(self, *parts: object) -> None:
        self.message = Message(*(part if isinstance(part, str) else str(part) for part in parts))
        self.argument = next((x.name for x in self.message.parts if isinstance(x, Argument)), None)
        super().__init__(f"{self.message}")


class InputError(SocialCausalError, ValueError):
    """An argument or a file cannot be used as given. It is also a `ValueError`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Network.ring(0)
    Traceback (most recent call last):
    socialcausal.errors.InputError: size must be a whole number of at least 1, not 0
    """


class TooLargeError(SocialCausalError, MemoryError):
    """The work would not fit in memory, or passes a stated limit. It is also a `MemoryError`.

    It is raised before the memory is allocated.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.Model(sc.Network.ring(1_000_000), 0.1, delta=0.1).influence()
    Traceback (most recent call last):
    socialcausal.errors.TooLargeError: a matrix of 1,000,000 × 1,000,000 effects needs ...
    """


class ConvergenceError(SocialCausalError, ArithmeticError):
    """An iteration missed its tolerance, so there is no result to trust. It is also an `ArithmeticError`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
    >>> try:
    ...     ranking = model.rank(method="approximate")
    ... except sc.ConvergenceError:
    ...     ranking = model.rank(method="exact")
    """


class MissingExtraError(SocialCausalError, ImportError):
    """A feature needs an optional dependency that is not installed. It is also an `ImportError`.

    Examples
    --------
    >>> import socialcausal as sc
    >>> ranking = sc.Model(sc.Network.ring(3), 0.1, delta=0.1).rank()
    >>> try:
    ...     axes = ranking.plot()
    ... except sc.MissingExtraError:
    ...     print(ranking)
    """
