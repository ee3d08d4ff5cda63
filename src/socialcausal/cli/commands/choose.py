"""Choose the agents who together would move the rest most. Each pick is the one that adds most
to the sum of the effects' sizes, given the picks before it."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal choose follows.csv --edges follows --n 5
socialcausal choose follows.csv --edges follows --n 5 --belief 0.1 --candidates-file reachable.txt
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    whatif.add_picks(question)
    options.add_belief(question, help="the belief that they are pinned to (default: undecided)")
    whatif.add_method(question)
    whatif.add_rest(parser, top=50)


def run(job: Job) -> "sc.Choice":
    how = job.given("method") | job.running
    return job.model.choose(job.args.n, job.args.belief, candidates=job.agents("candidates"), **how)
