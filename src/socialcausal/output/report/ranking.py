"""The view of a ranking."""

from dataclasses import replace

import numpy as np
import pandas as pd

from socialcausal._base.labels import label_index
from socialcausal._base.wording import number
from socialcausal.errors import Argument, Message, joined
from socialcausal.model.ranking import Ranking
from socialcausal.model.sensitivity import Sensitivity, correlation_with_pagerank
from socialcausal.output.grouping import UNGROUPED, colouring
from socialcausal.output.report import MAX_CHARTED, Bars, Listing, Picture, Report, Section, ViewContext, view
from socialcausal.output.report.effects import EFFECTS_EACH, MAX_EXPLORED, explorer
from socialcausal.output.stress_layout import DEFAULT_NODES, MAX_NAMED_NODES, layout

MAX_EXPLORED_BY_ITERATION = 16  # without a factorization, each agent costs an iterative solve
MAX_PRINTED_ATTRIBUTES = 2  # a terminal is narrow
UNCHECKED = Message(
    "That is for one setting. To see who leads throughout, use ",
    Argument("sensitivity()", "sensitivity", True),
    ".",
)


@view.register
def ranking(result: Ranking, context: ViewContext) -> Report:
    model, table, options = result.model, result.to_frame(), context.compute.options

    def sections() -> list[Section]:
        charts: list[Section] = [leader_bars(table), _picture(result, context.by)]
        offered = table.index[: MAX_EXPLORED if result.exact else MAX_EXPLORED_BY_ITERATION]
        if result.exact:
            effects = model.strongest_effects(EFFECTS_EACH, "both", result.belief, **options)
            limit = f"The first {len(offered):,} agents are on offer." if len(offered) < len(table) else ""
            return [*charts, explorer(offered, effects, limit)]
        rows = model.influence(offered.to_numpy(), None, result.belief, **options)
        limit = f"In an approximate ranking, only the effects of the first {len(offered)} agents are listed."
        return [*charts, explorer(offered, rows, limit)]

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
        joined(
            "\n",
            [*_leaders(table, model.link.noun), result.finding(), *[UNCHECKED] * (model.evidence is None)],
        ),
        table,
        f"{legend} in_degree counts its followers; that and the other centralities look only at the graph.",
        sections,
        "The ranking",
        columns=[
            "rank",
            "score",
            size,
            "in_degree",
            "pagerank",
            *table.select_dtypes(object).columns[:MAX_PRINTED_ATTRIBUTES],
        ],
        network=model.network,
    )


@view.register
def sensitivity(result: Sensitivity, context: ViewContext) -> Report:
    report, table = ranking(result.ranking, context), result.to_frame()
    meaning = f"best and worst are an agent's ranks over {len(result.settings)} settings."

    def sections() -> list[Section]:
        leaders, *rest = report.sections()
        note = f"kept is how many of the first {result.top_size} stay there."
        note += " factor multiplies the informativeness." * ("factor" in result.settings)
        settings = Listing("The settings tried", result.settings.reset_index(drop=True), note)
        ranges = Listing(
            "How firm the first ranks are", table.head(MAX_CHARTED)[["rank", "best", "worst"]], meaning
        )
        return [leaders, ranges, *rest, settings]

    return replace(
        report, finding=result.finding(), table=table, table_note=f"{report.table_note} {meaning}",
        sections=sections, columns=["rank", "best", "worst", *report.columns[1:]],
    )  # fmt: skip


def _picture(result: Ranking, by: str | None) -> Picture:
    chosen, groups = np.argsort(result.ranks, kind="stable")[:DEFAULT_NODES], colouring(result, by)
    agents, drawn = result.agents[chosen], layout(result.model.network.listening, chosen)
    nodes = pd.DataFrame(drawn.points, label_index(agents), ["x", "y"]).assign(
        size=result.scores[chosen] / result.scores.max(),
        colour=UNGROUPED if groups is None else np.take(groups.colours, groups.of(agents)),
        named=np.arange(len(chosen)) < MAX_NAMED_NODES,
    )
    note = f"The first {len(chosen)} agents, sized by score" + (
        f" and coloured by {groups.attribute!r}" if groups else ""
    )
    note += f", with {'the' if drawn.complete else 'the heaviest'} links among them."
    key = list(zip(groups.names, groups.colours, strict=True)) if groups else []
    return Picture(
        "The network around the leaders", nodes, [drawn.sources.tolist(), drawn.targets.tolist()], key, note
    )


def leader_bars(table: pd.DataFrame) -> Bars:
    charted = table.select_dtypes(float).filter(["score", "log_score", "score_low", "score_high", "pagerank"])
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
    if "harmonic" in table.select_dtypes(float):
        words = f"{lead} For each unit that it is moved, the others move by {air} on average."
    counts = table["in_degree"].to_numpy()
    if (hub := int(counts.argmax())) >= tied:
        name, rank = table.index[[hub]].tolist()[0], table["rank"].iloc[hub]
        words += f" Agent {name!r} has more followers ({counts[hub]:,} to {counts[0]:,}) but ranks {rank:,}."
    if not np.isnan(correlation := correlation_with_pagerank(table)):
        words += f"\nThe ranking's Spearman correlation with PageRank is {correlation:.3f}."
    return [words]
