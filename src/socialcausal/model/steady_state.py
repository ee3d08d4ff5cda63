"""The beliefs that a network settles on when nobody is pinned."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from socialcausal._base.labels import label_index
from socialcausal._base.result import Result
from socialcausal._base.types import Floats, Labels

if TYPE_CHECKING:
    import pandas as pd

    from socialcausal.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class SteadyState(Result):
    """`log_ratios` is (K, H − 1), the truth over each wrong hypothesis, and infinite under NBSL.

    `beliefs` is (K, H), with the hypotheses in the caller's order.
    """

    model: "Model"
    agents: Labels
    log_ratios: Floats
    beliefs: Floats

    def summary(self) -> str:
        truth = self.beliefs[:, self.model.truth]
        return (
            f"Long-run beliefs of {len(self.agents):,} agents: {truth.mean():.4g} in the truth on average, "
            f"and {truth.min():.4g} at least.\nModel: {self.model.describe()}."
        )

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = [f"belief_{hypothesis}" for hypothesis in range(self.model.hypotheses)]
        return pd.DataFrame(self.beliefs, label_index(self.agents), columns, copy=True)


def steady_state(model: "Model", threads: int | None, progress: bool | None) -> SteadyState:
    engine, agents = model._engine, model.network.agents
    if engine.dynamics.forgets:
        idle = engine.quickest(model.hypotheses - 1, threads, progress).idle
        ratios, beliefs = np.transpose(idle.ratios), idle.beliefs.T  # type: ignore[arg-type]
    else:
        engine.require_steady_state()
        ratios, beliefs = (
            np.full(model.informativeness.shape, np.inf),
            np.eye(1, model.hypotheses).repeat(len(agents), 0),
        )
    return SteadyState(
        model, agents, ratios.copy(), np.insert(beliefs[:, 1:], model.truth, beliefs[:, 0], axis=1)
    )
