"""Which agents are easiest to move: how far each one's belief in the truth shifts, on average,
as each other agent is pinned in turn."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal susceptibility follows.csv --edges follows --top 20
socialcausal susceptibility follows.csv --edges follows --belief 0.1 --output exposure.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    options.add_belief(question)
    whatif.add_method(question)
    whatif.add_rest(parser)


def run(job: Job) -> "sc.Susceptibility":
    return job.model.susceptibility(job.args.belief, **job.given("method"), **job.running)
