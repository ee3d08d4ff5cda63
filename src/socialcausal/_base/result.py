"""What all results share: they are frozen, and show as a summary, a table, a notebook view or a plot."""

from abc import ABC, abstractmethod
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

PREVIEW_ROWS = 10


class Result(ABC):
    """Subclasses are `@dataclass(frozen=True, eq=False, repr=False)`."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @abstractmethod
    def summary(self) -> str:
        """A few lines in plain words: what this is, what it assumed and what it found."""

    @abstractmethod
    def to_frame(self) -> "pd.DataFrame":
        """The whole result as a table."""

    def _preview(self) -> "pd.DataFrame":
        """The rows shown under the summary. Override it where `to_frame` is large or slow."""
        return self.to_frame().head(PREVIEW_ROWS)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the result and return the Matplotlib axes. Needs the `plot` extra."""
        from socialcausal.output.plots import plot

        return plot(self, ax, **options)

    def __repr__(self) -> str:
        return f"{self.summary()}\n\n{self._preview().to_string(float_format='{:.4g}'.format)}"

    def _repr_html_(self) -> str:
        table = self._preview().to_html(float_format="{:.4g}".format)
        return f'<div><p style="white-space: pre-wrap">{escape(self.summary())}</p>{table}</div>'
