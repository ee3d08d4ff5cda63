"""Views of influence between groups, and of bans."""

import pandas as pd

from socialcausal.errors import joined
from socialcausal.model.banning import Ban
from socialcausal.model.group_effects import GroupInfluence
from socialcausal.output.grouping import colouring
from socialcausal.output.moves import Moves
from socialcausal.output.report import Bars, Lines, Listing, Report, Section, ViewContext, view
from socialcausal.output.report.effects import effect_meaning
from socialcausal.output.report.moves import spread


@view.register
def group_influence(result: GroupInfluence, context: ViewContext) -> Report:
    table = result.to_frame()
    sections: list[Section] = [
        Bars("The strongest mean effects", table[["effect"]].dropna()),
        Listing("The groups", pd.DataFrame({"agents": result.sizes}, pd.Index(result.groups, name="group"))),
    ]
    note = "effect is the mean, over the pairs, of one agent's effect on another. "
    note += "It is a move for each unit of the source's." if result.harmonic else effect_meaning(result)
    note += " error is its standard error." * (not result.exact)
    title = "How far the groups move each other"
    return Report(title, result.finding(), table, note, lambda: sections, "Each pair of groups")


@view.register
def ban(result: Ban, context: ViewContext) -> Report:
    moves = Moves.of_bans(result)

    def sections() -> list[Section]:
        suspects = result.suspect_frame()
        parts = "Each one's part of the harm, before any ban. The parts add up to the whole."
        curve = pd.DataFrame({"undone": 100 * result.curve}).rename_axis("bans")
        ways = {"this list": result.undone, "most followed": result.alternatives["followers"]}
        ways["highest PageRank"] = result.alternatives["pagerank"]
        rivals = 100 * pd.DataFrame({"% of the harm undone": ways}).rename_axis("whom to ban")
        return [
            Bars("The most harmful suspects", suspects[["harm", "followers"]], parts),
            Lines("What each ban adds", curve, "% of the harm undone"),
            Bars("Beside banning the most followed", rivals, "Each within the same limit on bans."),
            *spread(moves, colouring(result, context.by)),
            Listing("All suspects", suspects, parts),
        ]

    note = (
        "gain is the share of the harm that a ban undoes, given those above it. undone is their sum so far, "
        "and harm is what is left."
    )
    finding = joined("\n", [result.finding(), *[moves.sides_text()] * moves.change.any().item()])
    return Report("Whom to ban", finding, result.to_frame(), note, sections, "The ban list", table_first=True)
