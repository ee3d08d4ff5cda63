"""What the results of `gcl` and `fit` share."""

from abc import abstractmethod

from socialcausal._base.evidence import Evidence
from socialcausal._base.labels import InactiveAgents, label_index
from socialcausal._base.lazy import pd
from socialcausal._base.result import Result, result_class
from socialcausal._base.types import Floats, Integers, Labels
from socialcausal.errors import joined
from socialcausal.estimation._beliefs import CLIP
from socialcausal.model.attributes import given_graph, with_agent_attributes
from socialcausal.model.model import Model
from socialcausal.model.opinions import FriedkinJohnsen


@result_class
class Estimate(Result):
    model: Model | FriedkinJohnsen
    agents: Labels
    steps: int
    posts: Integers
    silent: Labels
    constant: Labels
    clipped: int

    @property
    def evidence(self) -> Evidence | None:
        return self.model.evidence

    @property
    def informativeness(self) -> Floats:
        """Each agent's estimated informativeness, with a column for each hypothesis but the true one."""
        return self._of_beliefs.informativeness

    @property
    def truth(self) -> int:
        """The index of the hypothesis that is taken to be true."""
        return self._of_beliefs.truth

    @property
    def _of_beliefs(self) -> Model:
        if not isinstance(self.model, Model):
            raise AttributeError("posts that are numbers have no truth or informativeness; see model.innate")
        return self.model

    @abstractmethod
    def details(self) -> str:
        """Say what was fitted, without the verdict, which `summary` puts first.

        Returns
        -------
        str
            A few lines in plain words.

        Examples
        --------
        >>> import socialcausal as sc
        >>> net = sc.examples.network()
        >>> run = sc.simulate(net, sc.Gaussian(sc.examples.means()), 500, delta=0.2, rng=0)
        >>> sc.fit(net, run).details()[:21]
        'Fitted to 5,500 posts'
        """

    def summary(self) -> str:
        return joined("\n", [*([self.evidence.statement] if self.evidence else []), self.details()])

    def _with_notes(self, lines: list[str]) -> str:
        """A summary, which ends with the accounts and posts that needed special care."""
        notes = InactiveAgents(self.silent, self.constant).notes()
        if self.clipped:
            notes.append(f"Posts with a probability of 0, which became {CLIP}: {self.clipped:,}.")
        return joined("\n", lines + notes)

    def _learned(self) -> dict[str, Floats]:
        """The columns before the informativeness."""
        return {}

    def to_frame(self) -> "pd.DataFrame":
        if isinstance(self.model, Model):
            others = [h for h in range(self.model.hypotheses) if h != self.truth]
            names = ["informativeness"] if len(others) == 1 else [f"informativeness_{h}" for h in others]
            columns = self._learned() | dict(zip(names, self.informativeness.T, strict=True))
        else:
            columns = self._learned() | {"innate": self.model.innate}
        return with_agent_attributes(
            pd.DataFrame({**columns, "posts": self.posts}, label_index(self.agents)), given_graph(self.model)
        )
