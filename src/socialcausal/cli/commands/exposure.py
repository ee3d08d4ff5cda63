"""Who moves one agent most: the fall in its belief in the truth as each other agent is pinned in turn."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal exposure follows.csv --edges follows --agent bo
socialcausal exposure follows.csv --edges follows --agent bo --belief 0.1 --output movers.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    question.add_argument("--agent", required=True, metavar="LABEL", help="the agent to watch")
    options.add_belief(question)
    whatif.add_method(question)
    whatif.add_rest(parser)


def run(job: Job) -> "sc.Movers":
    return job.model.exposure(job.args.agent, job.args.belief, **job.given("method"), **job.running)
