"""Views of beliefs: in the long run, simulated, or posted."""

import pandas as pd

from socialcausal._base.labels import label_index
from socialcausal.model.steady_state import SteadyOpinions, SteadyState
from socialcausal.output.grouping import colouring
from socialcausal.output.report import MAX_CHARTED, Bars, Lines, Report, ViewContext, view
from socialcausal.readers import Posts
from socialcausal.simulation import Run


@view.register
def steady_state(result: SteadyState, context: ViewContext) -> Report:
    link, table = result.model.link, result.to_frame()
    outcomes = pd.DataFrame({link.noun: link.outcome(result.beliefs)}, table.index)
    bars = Bars("The lowest", outcomes.nsmallest(MAX_CHARTED, link.noun))
    return Report(
        "Beliefs in the long run",
        result.finding(),
        table,
        sections=lambda: [*_groups(result, outcomes, context), bars],
    )


@view.register
def steady_opinions(result: SteadyOpinions, context: ViewContext) -> Report:
    table = result.to_frame()
    moves = (table["opinion"] - table["innate"]).abs().rename("move").nlargest(MAX_CHARTED)
    bars = Bars("Furthest from their innate opinions", moves.to_frame())
    note = "opinion is where an agent settles, and innate is its own opinion before it hears anyone."
    groups = _groups(result, table[["opinion", "innate"]], context)
    return Report("Opinions in the long run", result.finding(), table, note, lambda: [*groups, bars])


def _groups(result: SteadyState | SteadyOpinions, values: pd.DataFrame, context: ViewContext) -> list[Bars]:
    if (groups := colouring(result, context.by)) is None:
        return []
    means = groups.named(values.groupby(groups.of(result.agents)).mean())
    return [Bars(f"The mean in each group of {groups.attribute!r}", means)]


@view.register
def run(result: Run, context: ViewContext) -> Report:
    table = result.to_frame()
    means = table.iloc[:, : result.hypotheses].groupby("time").mean()
    sections = [Lines("Beliefs over time", means, "mean over the agents")] if len(means) > 1 else []
    note = "belief_h is the belief in hypothesis h after hearing others, and shared_h the one that is shared."
    return Report("A simulation of social learning", result.summary(), table, note, lambda: sections)


@view.register
def posts(result: Posts, context: ViewContext) -> Report:
    counts = pd.DataFrame({"posts": result.post_counts}, label_index(result.agents))
    bars = Bars("The most active agents", counts.nlargest(MAX_CHARTED, "posts"))
    note = "A row holds an agent's belief in each hypothesis, at a step in which it posted."
    title, support = "What the agents posted", "These are the data. A fit would test them for influence."
    return Report(title, result.summary(), result.to_frame(), note, lambda: [bars], support=support)
