"""What the results of `gcl` and `fit` share."""

import sys
from typing import TYPE_CHECKING

from socialcausal._base.labels import label_index
from socialcausal._base.result import Result, result_class
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import Message, joined
from socialcausal.estimation._shared import CLIP, InactiveAgents
from socialcausal.model import Model

if TYPE_CHECKING:
    import pandas as pd


class _Printable(Message):
    """Text with users' labels in it. Printing it escapes those that stdout cannot encode."""

    def __str__(self) -> str:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        return self.encode(encoding, "backslashreplace").decode(encoding)

    def __format__(self, spec: str) -> str:
        return format(str.__str__(self), spec)  # an f-string may be bound for a file


@result_class
class Estimate(Result):
    model: Model
    agents: Labels
    steps: int
    posts: Integers
    silent: Labels
    constant: Labels
    clipped: int

    @property
    def informativeness(self) -> Floats:
        """Each agent's estimated informativeness, with a column for each hypothesis but the true one."""
        return self.model.informativeness

    @property
    def truth(self) -> int:
        """The index of the hypothesis that is taken to be true."""
        return self.model.truth

    def _with_notes(self, lines: list[str]) -> str:
        """A summary, which ends with the accounts and posts that needed special care."""
        notes = InactiveAgents(self.silent, self.constant).notes()
        if self.clipped:
            notes.append(f"Posts with a probability of 0, which became {CLIP}: {self.clipped:,}.")
        return _Printable(joined("\n", lines + notes))

    def _learned(self) -> dict[str, Floats]:
        """The columns before the informativeness."""
        return {}

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        others = [h for h in range(self.model.hypotheses) if h != self.truth]
        names = ["informativeness"] if len(others) == 1 else [f"informativeness_{h}" for h in others]
        columns = self._learned() | dict(zip(names, self.informativeness.T, strict=True))
        return pd.DataFrame({**columns, "posts": self.posts}, label_index(self.agents))
