"""Views of the answers to what-if questions."""

import pandas as pd

from socialcausal.model.results import ModelResult
from socialcausal.output.report import MAX_LISTED, Bars, Lines, Listing, Report, Sections, ViewContext, view
from socialcausal.output.report.effects import effect_meaning
from socialcausal.whatif import Choice, DoseResponse, Intervention, Movers, Removal, Susceptibility


def _per_agent(title: str, result: ModelResult, note: str, more: Sections = tuple) -> Report:
    """For a table that begins with a size and its log."""
    table = result.to_frame()
    bars = Bars("The largest", table.iloc[:, :2])
    return Report(title, result.finding(), table, note, lambda: [*more(), bars])


@view.register
def intervention(result: Intervention, context: ViewContext) -> Report:
    def over_time() -> list[Lines | Listing]:
        if (horizon := result.horizon) is None:
            return []
        curve, fall = result.curve_frame(), f"fall in the {result.model.link.noun}"
        note = f"The pin is lifted after step {horizon:,}." if horizon < len(curve) - 1 else ""
        return [Lines("The effect over time", curve, fall, note, horizon), Listing("Step by step", curve)]

    return _per_agent("What a group would do", result, effect_meaning(result), over_time)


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
    return _per_agent("What a removal would change", result, effect_meaning(result))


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

    return Report(title, result.finding(), result.to_frame(), note, sections, "The picks, in order")
