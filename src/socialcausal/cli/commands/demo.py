"""Rank the eleven agents of Kayaalp and Sayed's Table 1, on a small built-in graph, and write
a report. It needs no file and no download."""

import argparse

import socialcausal as sc
from socialcausal.cli import options
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal demo
socialcausal demo --delta 0 --output ranking.csv
"""

MADE_UP = "This is a made-up network, so there are no data to test. On your own, rank --posts does."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--delta", type=float, metavar="D", help=options.DELTA_HELP)
    options.add_output(parser, ("ranking", "network"), report="socialcausal-demo.html", top=11)


def run(job: Job) -> "sc.Ranking":
    net = sc.examples.network()
    job.was_read(f"A built-in network of {len(net)} agents and {net.link_count} links.\n{MADE_UP}")
    job.assumed.append("informativeness from Table 1 of Kayaalp and Sayed's paper")
    model = sc.Model(net, sc.examples.informativeness(), job.values("delta", options.DELTA))
    return model.rank(**job.running)
