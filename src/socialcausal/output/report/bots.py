"""Views of the bot model's results."""

from functools import partial

import pandas as pd

from socialcausal._base.types import Floats, Integers
from socialcausal.bots import Comparison, Defence, ExpectedBelief, Exposure, SimulatedBelief, exposure
from socialcausal.output.grouping import colouring
from socialcausal.output.moves import MAX_AGENT_BARS, Moves
from socialcausal.output.report import MAX_LISTED, Bars, Lines, Listing, Report, Section, ViewContext, view
from socialcausal.output.report.moves import spread

OverTime = Comparison | Defence | ExpectedBelief | SimulatedBelief

METHOD_COLUMNS = (
    "belief is the exact expected mean at the horizon, and loss what the bots take from it. regular_share "
    "is the share of what agents hear that comes from regular agents. kappa and predicted are the paper's "
    "theory for large random graphs. Each random method was drawn once."
)
EXPOSURE_COLUMNS = (
    "loss is the belief that the bots cost the agent. shield_gain estimates the mean belief that shielding "
    "this agent alone would win back."
)


@view.register
def beliefs(result: ExpectedBelief | SimulatedBelief, context: ViewContext) -> Report:
    how = "Expected" if isinstance(result, ExpectedBelief) else "Simulated"
    curve = _over_time(result, {"with bots": result.mean.reshape(-1, result.steps + 1).mean(axis=0)})
    note = "belief is the agent's at the horizon. The bots' accounts are not regular."
    return Report(f"{how} beliefs under bots", result.summary(), result.to_frame(), note, lambda: [curve])


@view.register
def exposed(result: Exposure, context: ViewContext) -> Report:
    title, table = "Who is exposed to bots", result.to_frame()
    return Report(title, result.summary(), table, EXPOSURE_COLUMNS, partial(_weakest, result, context))


@view.register
def comparison(result: Comparison, context: ViewContext) -> Report:
    curves = dict(zip(result.methods, result.mean, strict=True))
    sections = partial(_audit, result, curves, result.placement(result.strongest), context)
    title, rows = "What bots could do", "The methods side by side"
    return Report(
        title, result.summary(), result.to_frame(), METHOD_COLUMNS, sections, rows, table_first=True
    )


@view.register
def defence(result: Defence, context: ViewContext) -> Report:
    sections = partial(_audit, result, {"before": result.before, "after": result.after}, result.bots, context)
    title, rows = "Defending against bots", "What to do, best first"
    return Report(title, result.summary(), result.to_frame(), "", sections, rows, table_first=True)


def _audit(
    result: OverTime, curves: dict[str, Floats], bots: Integers, context: ViewContext
) -> list[Section]:
    how = {
        name: getattr(result, name) for name in ("theta", "eta", "steps", "prior")
    } | context.compute.options
    found = exposure(result.network, bots, accounts=result.agents[~result.regular], **how)
    when = "before the defence" if isinstance(result, Defence) else "under the strongest placement"
    weakest = [x._replace(title=f"{x.title}, {when}") for x in _weakest(found, context)]
    return [_over_time(result, curves), *weakest]


def _over_time(result: OverTime, curves: dict[str, Floats]) -> Lines:
    frame = pd.DataFrame({**curves, "no bots": result.bot_free})
    return Lines("Belief over time", frame, "mean belief", f"The truth is {result.theta:g}.")


def _weakest(result: Exposure, context: ViewContext) -> list[Section]:
    table = result.to_frame()
    gateways = table[table["bots_heard"] > 0].nlargest(MAX_LISTED, "shield_gain")
    listed = Listing("Where the bots get in", gateways, EXPOSURE_COLUMNS)
    if len(table) > MAX_AGENT_BARS:
        return [*spread(Moves.of_bots(result), colouring(result, context.by)), listed]
    return [Bars("The most exposed agents", table[["loss"]]), listed]
