"""Take accounts or links out of the network, and see how the long-run beliefs of the rest change.
Whoever heard them scales up its other weights. With --against, a group misleads both before and after."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal remove follows.csv --edges follows --agents ann --informativeness evidence.csv
socialcausal remove follows.csv --edges follows --agents ann --against ann cy --belief 0.05
socialcausal remove follows.csv --edges follows --link ann bo --against ann --belief 0.05
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    options.add_agents(question, "agents", "the accounts to remove")
    question.add_argument(
        "--link",
        nargs=2,
        action="append",
        metavar=("SPEAKER", "LISTENER"),
        help="a link to remove; repeatable",
    )
    options.add_file(question, "links", "links to remove, as an edge list in the graph's own direction")
    whatif.add_group(question, "against", "a group that misleads the network (default: none)")
    whatif.add_rest(parser)


def run(job: Job) -> "sc.Removal":
    net, links = job.network, job.args.link
    if job.args.links is not None:
        edges = net.origin.edges if net.origin else job.args.edges
        links = [*(links or []), *job.read_file("links", sc.readers.read_links, net, edges)]
    agents, against = job.agents("agents"), job.group("against", required=False)
    return job.model.remove(agents, links, against=against, belief=job.args.belief, **job.running)
