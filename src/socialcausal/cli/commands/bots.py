"""Audit a network against bots, in Vial and Subramanian's model. Agents estimate a probability
theta from their own signals and from those they hear; bots always report 0. The command places a
budget of bots by several methods and shows the belief that each leaves. With --exposure, --shield
or --remove, it takes the strongest placement and the defender's side. Weights are ignored."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any

import socialcausal as sc
from socialcausal.cli import options
from socialcausal.cli.job import Job
from socialcausal.errors import InputError
from socialcausal.output.report import Bars, Lines, Report, Section, Table

EXAMPLES = """
socialcausal bots follows.csv --edges follows --budget 50 --plot beliefs.png
socialcausal bots follows.csv --edges follows --budget 50 --shield 10 --report audit.html
socialcausal bots follows.csv --edges follows --accounts-file suspects.txt --exposure
socialcausal bots follows.csv --edges follows --accounts-file suspects.txt --remove 5
"""

MOST_POINTS = 500  # on a line in the report
LISTED_AGENTS = 200
CHARTED_AGENTS = 15
METHOD_COLUMNS = (
    "belief is the exact expected mean at the horizon, and loss what the bots take from it. regular_share "
    "is the share of what agents hear that comes from regular agents. kappa and predicted are the paper's "
    "theory for large random graphs. Each random method was drawn once."
)
EXPOSURE_COLUMNS = (
    "loss is the belief that the bots cost the agent. shield_gain estimates the mean belief that shielding "
    "this agent alone would win back."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the bots")
    group.add_argument("--budget", type=_number, metavar="B", help="how many bots to attach to agents")
    options.add_agents(group, "accounts", "agents of the graph that are bots already")
    group.add_argument(
        "--methods",
        nargs="+",
        metavar="METHOD",
        help="some of direct, exact, randomized, uniform, out-degree, in-degree and pagerank (default: all); "
        "direct is by far the slowest",
    )
    group.add_argument("--seed", type=int, default=0, help="for the random methods (default: 0)")

    add = parser.add_argument_group("the defence").add_mutually_exclusive_group().add_argument
    add("--exposure", action="store_true", help="list the agents, the most misled first")
    add("--shield", type=_number, metavar="N", help="choose N agents to cut off from bots")
    add("--remove", type=_number, metavar="N", help="choose N bots to remove")

    add = parser.add_argument_group("the model").add_argument
    add("--theta", type=float, help="the true probability, between 0 and 1 (default: 0.5)")
    add("--eta", type=float, help="the weight that agents give others, between 0 and 1 (default: 0.9)")
    add("--steps", type=_number, metavar="T", help="the horizon (default: 100)")
    add("--prior", nargs=2, type=float, metavar=("A", "B"), help="everyone's Beta prior (default: 1 1)")
    options.add_graph(parser)
    options.add_output(parser)


def run(job: Job) -> Report:
    from socialcausal._base import checks

    args = job.args
    defences = {name: checks.integer(n, name) for name, n in job.given("shield", "remove").items()}
    seed = checks.integer(args.seed, "seed")
    if args.budget is None and args.accounts is None and args.accounts_file is None:
        raise InputError("there are no bots; give --budget, or name bots in the graph with --accounts")
    net, accounts = job.network, job.agents("accounts")
    model = {**job.given("theta", "eta", "steps", "prior"), "accounts": accounts, **job.running}

    comparison, bots = None, None
    if args.budget is not None:
        comparison = sc.bots.compare(net, args.budget, rng=seed, **job.given("methods"), **model)
        bots = comparison.placement(comparison.strongest)
        if defences or args.exposure:
            job.assume(f"the bots take the strongest placement found, {comparison.strongest}")
    exposure = partial(sc.bots.exposure, net, bots, **model)

    if defences:
        ((action, n),) = defences.items()
        defence = getattr(sc.bots, action)(net, bots, n, **model)
        curves = {"before": defence.before, "after": defence.after}
        return Report(
            "Defending against bots",
            defence.summary(),
            defence.to_frame(),
            result=defence,
            table_title="What to do, best first",
            sections=lambda: [_over_time(defence, curves), *_most_exposed(exposure())],
        )
    if comparison is None or args.exposure:
        exposed = exposure()
        return Report(
            "Who is exposed to bots",
            exposed.summary(),
            exposed.to_frame(),
            result=exposed,
            table_note=EXPOSURE_COLUMNS,
            sections=lambda: _most_exposed(exposed),
        )
    curves = dict(zip(comparison.methods, comparison.mean, strict=True))
    return Report(
        "What bots could do",
        comparison.summary(),
        comparison.to_frame(),
        result=comparison,
        table_title="The methods side by side",
        table_note=METHOD_COLUMNS,
        sections=lambda: [_over_time(comparison, curves), *_most_exposed(exposure())],
    )


def _over_time(result: Any, curves: dict[str, Any]) -> Lines:
    import pandas as pd

    frame = pd.DataFrame({**curves, "no bots": result.bot_free}).rename_axis("step")
    kept = [*range(0, result.steps, -(-result.steps // MOST_POINTS)), result.steps]
    return Lines("Belief over time", frame.iloc[kept], "mean belief", f"The truth is {result.theta:g}.")


def _most_exposed(exposed: Any) -> Sequence[Section]:
    frame = exposed.to_frame()
    gateways = frame[frame["bots_heard"] > 0].nlargest(LISTED_AGENTS, "shield_gain")
    return [
        Bars("The most exposed agents", frame[["loss"]].head(CHARTED_AGENTS)),
        Table("Where the bots get in", gateways, EXPOSURE_COLUMNS),
    ]


def _number(text: str) -> float:
    """Any number, so that the library says what is wrong with a negative or fractional count."""
    try:
        number = float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}") from None
    return int(number) if number.is_integer() else number
