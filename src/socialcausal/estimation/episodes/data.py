"""Episodes as arrays. A seat is one person in one episode, and an episode's seats are adjacent."""

import numpy as np

from socialcausal._base.labels import label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import PREVIEW_ROWS, Result, result_class
from socialcausal._base.threads import cached_property
from socialcausal._base.types import Flags, Floats, Integers, Labels
from socialcausal._base.wording import counted, range_text
from socialcausal.errors import InputError, argument, joined
from socialcausal.network.origin import Origin


@result_class
class Episodes(Result):
    """The answers from `read_episodes`. A seat is one person in one episode.

    Its table has a row for each answer, with the columns `episode`, `user`, `round` (from 0) and `score`, and
    `option` where an answer has several.

    Attributes
    ----------
    labels, agents : ndarray
        The labels of the episodes and of the people. Where several columns name them, they are tuples.
    named : bool
        False for an array whose people have no labels, and so are taken in a network's order.
    starts : ndarray of int
        Episode e has the seats from `starts[e]` to before `starts[e + 1]`.
    sitters : ndarray of int
        For each seat, its person's position in `agents`.
    scores : ndarray of shape (rounds, seats, options)
        The answers as given, with NaN for none.
    options : tuple of str
        What the probabilities are of. It is empty where an answer is one number.
    scale : {"linear", "log", "rating", "probability", "log-odds"}
    bounds : (float, float)
        The lowest and the highest possible answer.
    controls : ndarray of bool
        The episodes in which nobody is heard, whatever the network.
    origin : Origin
        What was assumed and counted in reading.

    Examples
    --------
    >>> import socialcausal as sc
    >>> sc.read_episodes([[[10, 30], [15, 25]]]).to_frame()
       episode  user  round  score
    0        0     0      0   10.0
    1        0     0      1   15.0
    2        0     1      0   30.0
    3        0     1      1   25.0
    """

    labels: Labels
    agents: Labels
    named: bool
    starts: Integers
    sitters: Integers
    scores: Floats
    options: tuple[str, ...]
    scale: str
    bounds: tuple[float, float]
    controls: Flags
    origin: Origin

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def rounds(self) -> int:
        """The number of rounds in the longest episode."""
        return len(self.scores)

    @cached_property
    def seat_episodes(self) -> Integers:
        """For each seat, its episode's position in `labels`."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def summary(self) -> str:
        controls = f" Nobody is heard in {self.controls.sum():,} of them." * bool(self.controls.any())
        line = (
            f"{counted(len(self.agents))}, in "
            f"{counted(len(self), 'episode')} of up to {counted(self.rounds, 'round')}, on the {self.scale} "
            f"scale. The number of agents in an episode is {range_text(np.diff(self.starts))}.{controls}"
        )
        return joined("\n", [line, self.origin.summary()])

    def to_frame(self) -> "pd.DataFrame":
        return answer_table(self, {"score": self.scores})

    def _preview(self) -> "pd.DataFrame":
        return answer_table(self, {"score": self.scores[:, :PREVIEW_ROWS]}).head(PREVIEW_ROWS)


def require_episodes(episodes: object) -> None:
    if not isinstance(episodes, Episodes):
        kind = type(episodes).__name__
        raise InputError(argument("episodes"), f" must come from sc.read_episodes, and not be a {kind}")


def answer_table(episodes: Episodes, columns: dict[str, Floats]) -> "pd.DataFrame":
    """A row for each "score" that is not NaN. The columns are laid out as `Episodes.scores`."""
    seats, rounds, choices = np.nonzero(~np.isnan(columns["score"].swapaxes(0, 1)))
    keys = {
        "episode": label_index(episodes.labels)[episodes.seat_episodes[seats]],
        "user": label_index(episodes.agents)[episodes.sitters[seats]],
        "round": rounds,
    }
    return pd.DataFrame(
        keys
        | option_column(episodes, choices)
        | {name: x[rounds, seats, choices] for name, x in columns.items()}
    )


def option_column(episodes: Episodes, choices: Integers) -> dict[str, Labels]:
    return {"option": np.array(episodes.options, object)[choices]} if episodes.options else {}


def episode_means(values: Floats, starts: Integers) -> Floats:
    """The mean over each episode's seats, which are on the last axis, of the values that are not NaN."""
    given = ~np.isnan(values)
    counts = np.add.reduceat(given, starts[:-1], axis=-1, dtype=np.float64)
    return np.add.reduceat(np.where(given, values, 0), starts[:-1], axis=-1) / np.where(
        counts, counts, np.nan
    )
