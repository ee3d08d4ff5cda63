"""Against a group that spreads a false belief, choose the agents who would undo most of the harm
if they held firmly to the truth. There are fewer than --n if no further pick would help."""

import argparse

from socialcausal.cli import whatif
from socialcausal.cli.job import Job
from socialcausal.output.report import Report

EXAMPLES = """
socialcausal defend follows.csv --edges follows --against ann bo --belief 0.05 --n 5
socialcausal defend follows.csv --edges follows --against-file group.csv --n 5 --report defence.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    whatif.add_group(question, "against", "the agents who spread the false belief")
    whatif.add_picks(question)
    question.add_argument(
        "--confidence", type=float, metavar="P", help="the defenders' belief in the truth (default: 0.99)"
    )
    whatif.add_rest(parser, top=50)


def run(job: Job) -> Report:
    against, candidates = whatif.group(job, "against"), job.agents("candidates")
    result = job.model.defend(
        against, job.args.n, job.args.belief, candidates=candidates, **job.given("confidence"), **job.running
    )
    note = (
        "harm is the sum of the falls in the others' belief in the truth, once this pick and those above it "
        "are pinned. undone is the share of the group's harm that is then gone."
    )
    return whatif.choice_report("Defending against a group", result, note)
