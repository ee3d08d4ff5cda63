"""The view of a ranking."""

import numpy as np
import pandas as pd

from socialcausal._base.wording import number
from socialcausal._linalg.stationary import pagerank
from socialcausal.errors import joined
from socialcausal.model.ranking import Ranking
from socialcausal.network.centrality import followers
from socialcausal.output.report import Bars, Report, Section, ViewContext, view
from socialcausal.output.report.effects import EFFECTS_EACH, MAX_EXPLORED, explorer

MAX_EXPLORED_BY_ITERATION = 16  # without a factorization, each agent costs an iterative solve


@view.register
def ranking(result: Ranking, context: ViewContext) -> Report:
    model, graph, options = result.model, context.graph, context.compute.options
    if graph is None or graph is model.network:
        table = result.to_frame()
    else:
        table = result.top(len(result.agents))
        rows, walk = graph.positions(table.index.to_numpy()), pagerank(graph.listening, context.compute)
        table = table.assign(in_degree=followers(graph.listening)[rows], pagerank=walk[rows])

    def sections() -> list[Section]:
        offered = table.index[: MAX_EXPLORED if result.exact else MAX_EXPLORED_BY_ITERATION]
        if result.exact:
            effects = model.strongest_effects(EFFECTS_EACH, "both", result.belief, **options)
            limit = f"The first {len(offered):,} agents are on offer." if len(offered) < len(table) else ""
            return [leader_bars(table), explorer(offered, effects, limit)]
        rows = model.influence(offered.to_numpy(), None, result.belief, **options)
        limit = f"In an approximate ranking, only the effects of the first {len(offered)} agents are listed."
        return [leader_bars(table), explorer(offered, rows, limit)]

    size, legend = "air", (
        "score is an agent's share of all influence, where moving influential agents counts for more. air is "
        f"the mean size of its effect on the others' {model.link.noun}."
    )  # fmt: skip
    if result.score == "harmonic":
        size, legend = "harmonic", (
            "harmonic is how far the others move, on average, for each unit that the agent is moved. score "
            "is its share of everyone's."
        )  # fmt: skip
    return Report(
        "Who moves the others most",
        joined("\n", [*_leaders(table, model.link.noun), result.finding()]),
        table,
        f"{legend} in_degree counts its followers; that and the other centralities look only at the graph.",
        sections,
        "The ranking",
        columns=["rank", "score", size, "in_degree", "pagerank"],
        network=model.network,
    )


def leader_bars(table: pd.DataFrame) -> Bars:
    charted = table.filter(["score", "log_score", "score_low", "score_high", "pagerank"])
    return Bars("The leaders", charted, "Causal influence, beside what the graph alone would suggest.")


def _leaders(table: pd.DataFrame, noun: str) -> list[str]:
    """The head of a ranking, in words."""
    if table["log_air"].max() == -np.inf:
        return []
    names, tied = table.index[:3].tolist(), int((table["rank"] == 1).sum())
    if tied == len(table):
        return [f"All {tied:,} agents are equally influential."]
    if tied > 1:
        lead = f"{tied:,} agents share first place, {names[0]!r} among them."
    else:
        lead = f"Agent {names[0]!r} is the most influential, ahead of {' and '.join(map(repr, names[1:]))}."
    air = number(table["air"].iloc[0], table["log_air"].iloc[0])
    words = f"{lead} Pinning it moves the others' {noun} by {air} on average."
    if "harmonic" in table:
        words = f"{lead} For each unit that it is moved, the others move by {air} on average."
    counts = table["in_degree"].to_numpy()
    if (hub := int(counts.argmax())) >= tied:
        name, rank = table.index[[hub]].tolist()[0], table["rank"].iloc[hub]
        words += f" Agent {name!r} has more followers ({counts[hub]:,} to {counts[0]:,}) but ranks {rank:,}."
    return [words]
