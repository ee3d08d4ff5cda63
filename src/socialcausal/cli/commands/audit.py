"""Given suspects who hold a fixed belief, find how much harm they do and whom to ban. They are
undecided unless their file or --belief says otherwise, as --belief 0.05 does for a false belief.
A banned account's followers scale up their other weights, and the other suspects carry on. It
writes one report, to audit.html unless --report names another."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal audit follows.csv --edges follows --suspects group.csv --ban 1 --belief 0.05
socialcausal audit follows.csv --edges follows --suspects group.csv --ban 2 --report bans.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    options.add_file(question, "suspects", "a label and, if wanted, a belief a row", required=True)
    question.add_argument("--ban", type=options.count, required=True, metavar="N", help="the most to ban")
    whatif.add_group_belief(question)
    whatif.add_rest(parser, plots=("bans", "spread"), report="audit.html", top=50)


def run(job: Job) -> "sc.Ban":
    return job.model.ban(job.read_group("suspects"), job.args.ban, job.args.belief, **job.running)
