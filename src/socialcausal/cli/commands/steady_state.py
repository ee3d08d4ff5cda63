"""Where the network settles when nobody is pinned. With --opinions, also how polarized it then is, and how
much its neighbours disagree."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal steady-state follows.csv --edges follows --opinions opinions.csv --stubbornness 0.3
socialcausal steady-state follows.csv --edges follows --informativeness experts.csv --output beliefs.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_graph(parser)
    whatif.add_rest(parser)


def run(job: Job) -> "sc.SteadyState | sc.SteadyOpinions":
    return job.model.steady_state(**job.running)
