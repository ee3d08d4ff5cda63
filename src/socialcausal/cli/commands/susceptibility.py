"""Which agents are easiest to move: how far each one's belief in the truth shifts, on average,
as each other agent is pinned in turn."""

import argparse

from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job
from socialcausal.output.report import Report

EXAMPLES = """
socialcausal susceptibility follows.csv --edges follows --top 20
socialcausal susceptibility follows.csv --edges follows --belief 0.1 --output exposure.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_belief(whatif.add_question(parser))
    whatif.add_rest(parser)


def run(job: Job) -> Report:
    result = job.model.susceptibility(job.args.belief, **job.running)
    note = "exposure is the mean size of the other agents' effects on this one's belief in the truth."
    return whatif.per_agent_report("Who is easiest to move", result, note)
