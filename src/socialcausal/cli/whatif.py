"""The options that the what-if commands share."""

import argparse
from typing import Any

from socialcausal.cli import options, posts


def add_question(parser: argparse.ArgumentParser) -> Any:
    """The graph's options, and then the group for the command's own, which is returned."""
    options.add_graph(parser)
    return parser.add_argument_group("the question")


def add_rest(parser: argparse.ArgumentParser, **output: Any) -> None:
    """`output` is for `options.add_output`."""
    options.add_model(parser)
    posts.add_posts(parser)
    options.add_output(parser, **output)


def add_group(question: Any, name: str, help: str) -> None:
    """`--name LABEL ...`, `--name-file FILE` and `--belief`, for `job.group(name)`."""
    options.add_agents(question, name, help, ": a label and, if wanted, a belief a row")
    add_group_belief(question)


def add_group_belief(question: Any) -> None:
    options.add_belief(question, help="the belief of those who have none in the file (default: undecided)")


def add_method(question: Any) -> None:
    """`--method`, for a question that tries every agent."""
    help = "auto, the default, is exact where that is quick"
    question.add_argument("--method", choices=("auto", "exact", "approximate"), help=help)


def add_picks(question: Any) -> None:
    question.add_argument("--n", type=options.count, default=10, metavar="N", help="how many (default: 10)")
    options.add_agents(question, "candidates", "the agents to choose from (default: all)")
