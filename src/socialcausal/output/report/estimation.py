"""Views of what was learned from posts."""

from dataclasses import replace

import pandas as pd

from socialcausal._base.wording import range_text
from socialcausal.errors import Message
from socialcausal.estimation.comparison import FitComparison
from socialcausal.estimation.gcl import GclEstimate
from socialcausal.estimation.posts.fitted import Fit
from socialcausal.estimation.posts.intervals import (
    GroupIntervals,
    InfluenceIntervals,
    Intervals,
    RankIntervals,
)
from socialcausal.output.report import Bars, Report, Section, ViewContext, error_bars, view
from socialcausal.output.report.effects import pairs_report
from socialcausal.output.report.ranking import leader_bars, ranking

INFORMATIVENESS_MEANING = "informativeness is how much an agent's own evidence tells it in a step."
INNATE_MEANING = "innate is the opinion that it would hold if it heard nobody."


@view.register
def fit(result: Fit, context: ViewContext) -> Report:
    table = result.to_frame()
    has_beliefs = "innate" not in table.select_dtypes(float)

    def sections() -> list[Section]:
        test = error_bars(result.errors, "held-out posts")
        return [*[test] * bool(result.held_out), *([_best_informed(table)] if has_beliefs else [])]

    return Report(
        "How the agents learn",
        f"On average, an agent gives those whom it hears a weight of {result.peer_weight:.3g}, "
        f"and its own last state {table['own_weight'].mean():.3g}. delta is {range_text(result.delta)}.",
        table,
        f"delta is how fast an agent forgets. {INFORMATIVENESS_MEANING if has_beliefs else INNATE_MEANING}",
        sections,
        support=result.summary(),
    )


@view.register
def gcl(result: GclEstimate, context: ViewContext) -> Report:
    title, table = "How well informed the agents are", result.to_frame()
    return Report(title, result.summary(), table, INFORMATIVENESS_MEANING, lambda: [_best_informed(table)])


def _best_informed(table: pd.DataFrame) -> Bars:
    values = table.select_dtypes(float).filter(like="informativeness")
    return Bars("The best informed", values.iloc[(-values.min(axis=1).to_numpy()).argsort(kind="stable")])


@view.register
def rank_intervals(result: RankIntervals, context: ViewContext) -> Report:
    report, ends = ranking(result.ranking, context), result.to_frame()
    table = ends.join(report.table.drop(columns=ends.columns, errors="ignore"))
    meaning = f"{_ends_meaning(result)} top_chance is the chance of being in the top {result.top_size}."
    return replace(
        _tested(report, result, meaning),
        table=table,
        table_note=f"{report.table_note} {meaning}",
        sections=lambda: [leader_bars(table), *report.sections()[1:]],
        columns=[
            "rank",
            "rank_low",
            "rank_high",
            "top_chance",
            "score",
            "score_low",
            "score_high",
            report.columns[2],
        ],
    )


@view.register
def influence_intervals(result: InfluenceIntervals, context: ViewContext) -> Report:
    pairs = result.influence.to_frame()
    pairs.insert(2, "effect_low", result.low.ravel())
    pairs.insert(3, "effect_high", result.high.ravel())
    return _tested(pairs_report(result.influence, pairs), result, _ends_meaning(result))


@view.register
def group_intervals(result: GroupIntervals, context: ViewContext) -> Report:
    table = result.to_frame()
    chart = Bars("How far each group moves each", table.filter(like="effect"))
    title = f"Influence within and between groups of {result.influence.attribute!r}"
    return Report(title, result.finding(), table, _ends_meaning(result), lambda: [chart])


@view.register
def comparison(result: FitComparison, context: ViewContext) -> Report:
    table = result.to_frame()
    meaning = (
        "weight is what an agent gives to others in a step. influence is how far one agent moves for each "
        f"unit that another is moved. _low and _high bound {result.level:.0%} intervals."
    )

    def sections() -> list[Section]:
        changes = table.filter(like="change").groupby("measure", sort=False)
        return [Bars(f"The change in {name}", rows.droplevel("measure")) for name, rows in changes]

    return Report("How influence changed", result.finding(), table, meaning, sections)


def _ends_meaning(result: Intervals) -> str:
    return f"_low and _high bound {result.level:.0%} intervals, from {result.resamples:,} resamples."


def _tested(report: Report, result: RankIntervals | InfluenceIntervals, meaning: str) -> Report:
    finding = Message(report.finding, "\n", meaning)
    return replace(report, finding=finding)
