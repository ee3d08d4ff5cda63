"""`--group-by`, which every command that reads a graph has."""

import argparse

from socialcausal.cli.job import Job


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(group_by=None)
    if parser.get_default("rule") is not None:  # it has `options.add_graph`
        parser.add_argument_group("groups").add_argument(
            "--group-by",
            metavar="ATTRIBUTE",
            help="the attribute, of the graph or of --users, whose groups reports and plots show (default: "
            "the first with a few values)",
        )


def require_known(job: Job) -> None:
    """Refuse a mistyped attribute before the work."""
    if job.args.group_by is not None:
        from socialcausal.model.attributes import Grouping

        Grouping.of(job.network, job.args.group_by)
