"""Rerun section 8 of Kayaalp and Sayed's paper, and draw its Figs. 8 to 12 in
socialcausal-paper.png, or where --plot says. The agents are those of its Table 1.
The paper gives its graph only as a picture, so this uses one of our own."""

import argparse

from socialcausal.cli import options
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal paper
socialcausal paper --seed 1 --plot figures.pdf --report numbers.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the question")
    group.add_argument(
        "--seed", type=options.whole, default=0, metavar="N", help="seeds the simulations (default: 0)"
    )
    options.add_output(parser, top=11)
    parser.set_defaults(plot=options.unused("socialcausal-paper.png"))


def run(job: Job) -> object:
    from socialcausal._base.compute import Compute
    from socialcausal.paper import experiments

    job.assumed.append(experiments.SETUP)
    return experiments.rerun(job.args.seed, Compute.checked(**job.running))
