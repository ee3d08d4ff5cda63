"""Audit a network against bots, in Vial and Subramanian's model. Agents estimate a probability
theta from their own signals and from those they hear; bots always report 0. The command places a
budget of bots by several methods and shows the belief that each leaves. With --exposure, --shield
or --remove, it takes the strongest placement and the defender's side. Weights are ignored."""

import argparse

import socialcausal as sc
from socialcausal.cli import options
from socialcausal.cli.job import Job
from socialcausal.errors import InputError

EXAMPLES = """
socialcausal bots follows.csv --edges follows --budget 50 --plot beliefs.png
socialcausal bots follows.csv --edges follows --budget 50 --shield 10 --report audit.html
socialcausal bots follows.csv --edges follows --accounts-file suspects.txt --exposure
socialcausal bots follows.csv --edges follows --accounts-file suspects.txt --remove 5
"""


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


def run(job: Job) -> "sc.bots.Comparison | sc.bots.Defence | sc.bots.Exposure":
    from socialcausal._base import checks

    args = job.args
    defences = {name: checks.integer(n, name) for name, n in job.given("shield", "remove").items()}
    seed = checks.integer(args.seed, "seed")
    if args.budget is None and args.accounts is None and args.accounts_file is None:
        raise InputError("there are no bots; give --budget, or name bots in the graph with --accounts")
    net, accounts = job.network, job.agents("accounts")
    model = {**job.given("theta", "eta", "steps", "prior"), "accounts": accounts, **job.running}

    bots = None
    if args.budget is not None:
        comparison = sc.bots.compare(net, args.budget, rng=seed, **job.given("methods"), **model)
        if not (defences or args.exposure):
            return comparison
        job.assumed.append(f"the bots take the strongest placement found, {comparison.strongest}")
        bots = comparison.placement(comparison.strongest)
    if defences:
        ((action, n),) = defences.items()
        return getattr(sc.bots, action)(net, bots, n, **model)
    return sc.bots.exposure(net, bots, **model)


def _number(text: str) -> float:
    """Any number, so that the library says what is wrong with a negative or fractional count."""
    try:
        number = float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a whole number, not {text!r}") from None
    return int(number) if number.is_integer() else number
