"""Views of the answers to what-if questions."""

import pandas as pd

from socialcausal._base.labels import label_index
from socialcausal._base.wording import counted, number
from socialcausal.errors import joined
from socialcausal.model.results import ModelResult
from socialcausal.output.grouping import colouring
from socialcausal.output.moves import MAX_AGENT_BARS, Moves
from socialcausal.output.report import (
    MAX_LISTED,
    Bars,
    Lines,
    Listing,
    Report,
    Section,
    Sections,
    ViewContext,
    view,
)
from socialcausal.output.report.effects import effect_meaning
from socialcausal.output.report.moves import spread
from socialcausal.whatif import Choice, DoseResponse, Intervention, Movers, Removal, Susceptibility


def _per_agent(title: str, result: ModelResult, note: str) -> Report:
    """For a table that begins with a size and its log."""
    table = result.to_frame()
    bars = Bars("The largest", table.iloc[:, :2])
    return Report(title, result.finding(), table, note, lambda: [bars])


def _changed(
    title: str, result: Intervention | Removal, context: ViewContext, more: Sections = tuple
) -> Report:
    table, moves = result.to_frame(), Moves.of(result)

    def sections() -> list[Section]:
        if len(table) > MAX_AGENT_BARS:  # the largest are then all alike: followers who hear nobody else
            return [*more(), *spread(moves, colouring(result, context.by))]
        free = table[table.index.isin(label_index(moves.agents))]
        changes = pd.DataFrame({"change": 0.0 - free["effect"], "log_change": free["log_effect"]})
        bars = Bars("The largest", changes, f"The change in each agent's {moves.noun}.")
        return [*more(), bars, *spread(moves, colouring(result, context.by))[1:]]

    lines = [result.finding(), *[moves.sides_text()] * bool(moves.change.any())]
    if isinstance(result, Intervention) and moves.change.any():
        mean, who = moves.change.mean(), counted(len(result.group))
        verb = "lowers" if mean < 0 else "raises"
        lines.insert(0, f"Pinning {who} {verb} the others' {moves.noun} by {number(abs(mean))} on average.")
    finding = joined("\n", lines)
    return Report(title, finding, table, effect_meaning(result), sections)


@view.register
def intervention(result: Intervention, context: ViewContext) -> Report:
    def over_time() -> list[Lines | Listing]:
        if (horizon := result.horizon) is None:
            return []
        curve, fall = result.curve_frame(), f"fall in the {result.model.link.noun}"
        note = f"The pin is lifted after step {horizon:,}." if horizon < len(curve) - 1 else ""
        return [Lines("The effect over time", curve, fall, note, horizon), Listing("Step by step", curve)]

    return _changed("What a group would do", result, context, over_time)


@view.register
def movers(result: Movers, context: ViewContext) -> Report:
    note = f"{effect_meaning(result)} share is its part of the sum of all their sizes."
    return _per_agent("Who moves this agent", result, note)


@view.register
def susceptibility(result: Susceptibility, context: ViewContext) -> Report:
    note = f"exposure is the mean size of the other agents' effects on this one's {result.model.link.noun}."
    return _per_agent("Who is easiest to move", result, note)


@view.register
def removal(result: Removal, context: ViewContext) -> Report:
    return _changed("What a removal would change", result, context)


@view.register
def dose_response(result: DoseResponse, context: ViewContext) -> Report:
    table, fall = result.to_frame(), f"fall in the {result.model.link.noun}"
    curve = Lines("The response", table[["mean_effect"]].sort_index(), fall)
    return Report("Dose and response", result.finding(), table, effect_meaning(result), lambda: [curve])


@view.register
def choice(result: Choice, context: ViewContext) -> Report:
    once = "once this pick and those above it are pinned."
    if len(result.against):
        title, name = "Defending against a group", "harm"
        moves = "rises" if result.upward else "falls"
        note = f"harm is the sum of the {moves} in the others' {result.model.link.noun}, {once}"
        note += " undone is the share of the group's harm that is then gone."
    else:
        title, name = "Who together moves the rest most", "total"
        note = f"total is the sum of the effects' sizes on the others, {once}"

    def sections() -> list[Lines | Listing]:
        curve, moved = pd.DataFrame({name: result.totals}), result.intervention.top(MAX_LISTED)
        return [
            Lines("What each pick adds", curve.rename_axis("picks"), name),
            Listing("The most moved, with all picks pinned", moved, effect_meaning(result)),
        ]

    return Report(
        title, result.finding(), result.to_frame(), note, sections, "The picks, in order", table_first=True
    )
