"""The dose-response curve of one agent: the mean fall in the others' belief in the truth, for each
belief in the truth that the agent is pinned to."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal dose-response follows.csv --edges follows --agent ann --plot doses.png
socialcausal dose-response follows.csv --edges follows --agent ann --targets bo --doses 0.01 0.5 0.99
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    question = whatif.add_question(parser)
    add = question.add_argument
    add("--agent", required=True, metavar="LABEL", help="the agent to pin")
    add(
        "--doses",
        nargs="+",
        type=float,
        metavar="P",
        help="its beliefs in the truth (default: 0.01 to 0.99), or its opinions",
    )
    options.add_agents(question, "targets", "the agents to average over (default: all others)")
    whatif.add_rest(parser, top=25)


def run(job: Job) -> "sc.DoseResponse":
    return job.model.dose_response(job.args.agent, job.args.doses, job.agents("targets"), **job.running)
