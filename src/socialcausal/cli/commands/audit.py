"""Given suspects who spread a false belief, find how much harm they do and whom to ban. A banned
account's followers scale up their other weights, and the other suspects carry on. It writes one
report, to audit.html unless --report names another."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, posts, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal audit follows.csv --edges follows --suspects group.csv --ban 1 --belief 0.05
socialcausal audit follows.csv --edges follows --suspects group.csv --ban 2 --report bans.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    options.add_file(question, "suspects", "a label and, if wanted, a belief a row", required=True)
    question.add_argument("--ban", type=options.count, required=True, metavar="N", help="the most to ban")
    options.add_belief(question, help="the belief of those who have none in the file (default: undecided)")
    options.add_model(parser)
    posts.add_posts(parser)
    options.add_output(parser, plots=("bans", "spread"), report="audit.html", top=50)


def run(job: Job) -> "sc.Ban":
    return job.model.ban(job.read_group("suspects"), job.args.ban, job.args.belief, **job.running)
