"""What all results share: they are frozen, and show as a summary, a table, a notebook view or a plot."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from socialcausal._base import checks
from socialcausal._base.evidence import SUPPORTED, Evidence
from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Integers, Labels
from socialcausal.errors import Message

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PREVIEW_ROWS = 10


Class = TypeVar("Class", bound=type)


@dataclass_transform(frozen_default=True, eq_default=False, kw_only_default=True)
def result_class(cls: Class) -> Class:
    """Every result is a frozen dataclass, built by keyword so that two arrays cannot change places."""
    dataclass(frozen=True, eq=False, repr=False, kw_only=True)(cls)
    return cls


class Result(ABC):
    """The base of every result. A result never changes, and its arrays are read-only.

    Printing one gives its summary and the first rows of its table. `write_table` and `write_report` take any.

    Examples
    --------
    >>> import socialcausal as sc
    >>> result = sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state()
    >>> isinstance(result, sc.Result), result.to_frame().shape
    (True, (3, 2))
    """

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @property
    def evidence(self) -> Evidence | None:
        """What data say of whether there is any influence. None where nothing was tested."""
        return None

    @property
    def verdict(self) -> str | None:
        """One of "supported", "not detected" and "not testable". None where nothing was tested."""
        return None if self.evidence is None else self.evidence.verdict

    @property
    def supported(self) -> bool | None:
        """Whether the verdict is "supported". None where nothing was tested."""
        return None if self.evidence is None else self.verdict == SUPPORTED

    @abstractmethod
    def summary(self) -> str:
        """Say what this is, what it assumed and what it found.

        Returns
        -------
        str
            A few lines in plain words.

        Examples
        --------
        >>> import socialcausal as sc
        >>> print(sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state().summary())
        Long-run beliefs of 3 agents: 0.7311 in the truth on average, and 0.7311 at least.
        Model: ASL with delta 0.1, beta 1 and informativeness 0.1; 2 hypotheses, of which number 0 is true.
        """

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """Give the whole result as a table.

        Returns
        -------
        pandas.DataFrame
            A new frame. The result's class says what its rows are. A column `log_x` holds log ``|x|``, which
            stays finite where `x` rounds to 0.

        Examples
        --------
        >>> import socialcausal as sc
        >>> sc.Model(sc.Network.ring(3), 0.1, delta=0.1).steady_state().to_frame().columns.tolist()
        ['belief_0', 'belief_1']
        """

    def plot(self, ax: "Axes | None" = None, kind: str | None = None, **options: object) -> "Axes":
        """Draw the result. This needs the `plot` extra.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.
        kind : str, optional
            Which of the result's plots to draw. By default, the first that the manual lists.
        **options
            Those of that kind of plot, such as `top`, the number of agents to show.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> import socialcausal as sc
        >>> axes = sc.Model(sc.examples.network(), 0.1, delta=0.1).rank().plot(top=5)
        """
        from socialcausal.output.plots import plot

        return plot(self, ax, kind, **options)

    def _attributed(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """A table indexed by agent, with the agents' attributes where the result knows them."""
        return frame

    def _preview(self) -> "pd.DataFrame":
        """The rows shown under the summary. Override it where `to_frame` is large or slow."""
        return self.to_frame().head(PREVIEW_ROWS)

    def __repr__(self) -> str:
        return f"{self.summary()}\n\n{self._preview().to_string(float_format='{:.4g}'.format)}"

    def __str__(self) -> str:
        return str(Message(repr(self)))

    def _repr_html_(self) -> str:
        table = self._preview().to_html(float_format="{:.4g}".format)
        return f'<div><p style="white-space: pre-wrap">{escape(self.summary())}</p>{table}</div>'


class RankedResult(Result):
    """A result whose rows have an order, from the most important down.

    Examples
    --------
    >>> import socialcausal as sc
    >>> isinstance(sc.Model(sc.Network.ring(3), 0.1, delta=0.1).rank(), sc.RankedResult)
    True
    """

    def top(self, n: int = 10) -> "pd.DataFrame":
        """Give the most important rows.

        Parameters
        ----------
        n : int, default 10
            How many. There are fewer if the result has fewer.

        Returns
        -------
        pandas.DataFrame
            The rows, the most important first.

        Examples
        --------
        >>> import socialcausal as sc
        >>> model = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1)
        >>> len(model.rank().top(3))
        3
        """
        return self._head(checks.integer(n, "n"))

    def _head(self, n: int) -> "pd.DataFrame":
        """Override it where `to_frame` is large, or in another order."""
        return self.to_frame().head(n)

    def _preview(self) -> "pd.DataFrame":
        return self._head(PREVIEW_ROWS)


class PerAgentResult(RankedResult):
    """A ranked result whose columns are arrays in the order of its `agents`."""

    agents: Labels

    @abstractmethod
    def _columns(self) -> dict[str, NDArray[np.generic]]: ...

    @cached_property
    def _order(self) -> Integers:
        """The agents that have a row, the most important first. By default, by the second column."""
        return np.argsort(np.negative(list(self._columns().values())[1]), kind="stable")

    def _head(self, n: int) -> "pd.DataFrame":
        return self._attributed(self._rows(n))

    def _rows(self, n: int) -> "pd.DataFrame":
        rows = self._order[:n]
        return pd.DataFrame(
            {name: x[rows] for name, x in self._columns().items()}, label_index(self.agents[rows])
        )

    def to_frame(self) -> "pd.DataFrame":
        return self._head(len(self.agents))
