"""What the what-if commands share: a group with its beliefs, and the shape of their reports."""

import argparse
from collections.abc import Sequence
from typing import Any

import socialcausal as sc
from socialcausal.cli import options, posts
from socialcausal.cli.advice import flag
from socialcausal.cli.job import Job
from socialcausal.errors import InputError
from socialcausal.output.report import Bars, Lines, Report, Section, Table

CHARTED, LISTED = 15, 200
EFFECT_MEANING = "effect is the fall in the belief in the truth, as a probability. A negative one is a rise."


def add_question(parser: argparse.ArgumentParser) -> Any:
    """The graph's options, and then the group for the command's own, which is returned."""
    options.add_graph(parser)
    return parser.add_argument_group("the question")


def add_rest(parser: argparse.ArgumentParser, top: int = 10) -> None:
    options.add_model(parser)
    posts.add_posts(parser)
    options.add_output(parser, top=top)


def add_group(question: Any, name: str, help: str) -> None:
    """`--name LABEL ...`, `--name-file FILE` and `--belief`, for `group(job, name)`."""
    question.add_argument(flag(name), nargs="+", action="extend", metavar="LABEL", help=help)
    options.add_file(
        question, f"{name}_file", "the same, from a file: a label and, if wanted, a belief a row"
    )
    options.add_belief(question, help="the belief of those who have none in the file (default: undecided)")


def group(job: Job, name: str, *, required: bool = True) -> dict[Any, Any] | None:
    """{label: belief}, with None where `--belief` applies."""
    members = dict.fromkeys(getattr(job.args, name) or ())
    if getattr(job.args, f"{name}_file") is not None:
        members |= job.read_file(f"{name}_file", sc.readers.read_group, job.network)
    if required and not members:
        raise InputError(f"there is no group; give {flag(name)} LABEL ... or {flag(name)}-file FILE")
    return members or None


def add_picks(question: Any) -> None:
    question.add_argument("--n", type=options.count, default=10, metavar="N", help="how many (default: 10)")
    options.add_agents(question, "candidates", "the agents to choose from (default: all)")


def per_agent_report(title: str, result: Any, note: str, more: Sequence[Section] = ()) -> Report:
    table = result.to_frame()
    leaders = Bars("The largest", result.top(CHARTED).iloc[:, :2])
    return Report(
        title, result.summary(), table, result=result, table_note=note, sections=lambda: [*more, leaders]
    )


def choice_report(title: str, result: "sc.whatif.Choice", note: str) -> Report:
    def sections() -> list[Section]:
        import pandas as pd

        name = "harm" if len(result.against) else "total"
        curve = pd.DataFrame({name: result.totals}).rename_axis("picks")
        moved = Table(
            "The most moved, with all picks pinned", result.intervention.top(LISTED), EFFECT_MEANING
        )
        return [Lines("What each pick adds", curve, name), moved]

    return Report(
        title,
        result.summary(),
        result.to_frame(),
        result=result,
        table_title="The picks, in order",
        table_note=note,
        sections=sections,
    )
