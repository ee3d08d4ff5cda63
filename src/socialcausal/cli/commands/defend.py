"""Against a group that holds a fixed belief, choose the agents who would undo most of the harm if
they held firmly to the truth. The group is undecided unless its file or --belief says otherwise.
There are fewer than --n if no further pick would help."""

import argparse

import socialcausal as sc
from socialcausal.cli import whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal defend follows.csv --edges follows --against ann bo --belief 0.05 --n 5
socialcausal defend follows.csv --edges follows --against-file group.csv --n 5 --report defence.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    whatif.add_group(question, "against", "the agents who do the harm")
    whatif.add_picks(question)
    question.add_argument(
        "--confidence", type=float, metavar="P", help="the defenders' belief in the truth (default: 0.99)"
    )
    counter = "with --opinions, the defenders' (default: the furthest innate one against the group's pull)"
    question.add_argument("--counter", type=float, metavar="X", help=counter)
    whatif.add_method(question)
    whatif.add_rest(parser, top=50)


def run(job: Job) -> "sc.Choice":
    against, candidates = job.group("against"), job.agents("candidates")
    how = job.given("confidence", "counter", "method") | job.running
    return job.model.defend(against, job.args.n, job.args.belief, candidates=candidates, **how)
