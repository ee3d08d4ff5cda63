"""The options that commands share. `Job` reads them."""

import argparse
import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from socialcausal.cli.advice import flag
from socialcausal.errors import InputError

DELTA, INFORMATIVENESS, BETA, STUBBORNNESS = 0.1, 0.1, 1.0, 0.1
DELTA_HELP = f"how fast agents forget, from 0 (never) to below 1 (default: {DELTA})"
EDGE_OPTIONS = ("columns", "weight", "negative", "lists", "post_id", "label", "alike")
FILE_OPTIONS = ("separator", "decimal", "encoding", "header", "member", "missing", "where")


def add_graph(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """GRAPH and how to read it, for `job.network`."""
    what = "an edge list, a matrix or a graph file"
    graph = parser.add_argument(
        "graph", type=path, nargs=None if required else "?", metavar="GRAPH", help=what
    )
    parser.set_defaults(graph_argument=graph)  # for --model, which lifts the need for it
    group = parser.add_argument_group("the graph")
    add = group.add_argument
    add(
        "--edges",
        choices=("follows", "influences", "both"),
        help='what a row "u v" means: u follows v, u influences v, or each hears the other; '
        "needed unless the file says",
    )
    add("--columns", nargs=2, metavar=("U", "V"), help="an edge's ends, by name or from 0")
    add("--weight", metavar="COLUMN", help="the column of weights, by name or from 0; 'count' counts repeats")
    add("--unweighted", dest="weight", action="store_const", const=False, help="ignore the file's weights")
    add("--negative", choices=("error", "drop"), help="whether to leave out edges of negative weight")
    add("--lists", metavar="CHAR", help="the mark between several agents in one cell")
    add("--no-lists", dest="lists", action="store_const", const=False, help=argparse.SUPPRESS)
    add("--post-id", metavar="COLUMN", help="the posts' ids, where V is the id of a parent post")
    add("--no-post-id", dest="post_id", action="store_const", const=False, help=argparse.SUPPRESS)
    add("--graph-where", action=Where, metavar="COLUMN=VALUE", help="use only these edges; may be repeated")
    add("--label", metavar="ATTRIBUTE", help="what names the agents in GraphML, GEXF or GML")
    add("--alike", choices=("same", "distinct"), help="whether labels such as Ann and ann are one agent")
    add(
        "--rule",
        choices=("averaging", "metropolis"),
        default="averaging",
        help="how agents weigh those they hear (default: averaging)",
    )
    add("--no-self-loops", dest="self_loops", action="store_false", help="do not make agents hear themselves")
    add_file(group, "users", "a table of the agents' attributes, such as their party")
    add("--largest-component", action="store_true", help="keep only the largest strongly connected part")

    add = parser.add_argument_group(
        "file layout",
        "Worked out from GRAPH by default. Other files take the same options after\n"
        "their own name, as in --informativeness-separator.",
    ).add_argument
    add("--separator", metavar="CHAR", help="what is between fields; 'tab' for a tab")
    add("--decimal", metavar="CHAR", help="the decimal mark")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1252")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--member", metavar="NAME", help="the file inside a zip archive, or the sheet of a workbook")
    add("--missing", action="append", metavar="MARK", help="a further mark for an empty cell, such as -99")
    add("--bad-rows", choices=("error", "skip"), help="whether to skip unreadable rows, in every file")


class Where(argparse.Action):
    """Gathers each COLUMN=VALUE into `{column: [values]}`."""

    def __call__(self, parser: Any, namespace: Any, text: Any, option_string: str | None = None) -> None:
        column, equals, value = text.partition("=")
        if not equals:
            raise argparse.ArgumentError(self, f"expected COLUMN=VALUE, not {text!r}")
        given = getattr(namespace, self.dest) or {}
        setattr(namespace, self.dest, given | {column: [*given.get(column, ()), value]})


def add_file(group: Any, name: str, help: str, **details: Any) -> None:
    """`--name FILE` with its unlisted `--name-separator` and so on, for `job.read_file(name, ...)`."""
    group.add_argument(flag(name), help=help, **{"type": path, "metavar": "FILE", **details})
    for option in FILE_OPTIONS:
        action: Any = {"header": argparse.BooleanOptionalAction, "missing": "append", "where": Where}.get(
            option
        )
        group.add_argument(flag(f"{name}_{option}"), action=action, help=argparse.SUPPRESS)


def add_agents(group: Any, name: str, help: str, rows: str = " with a label on each line") -> None:
    """`--name LABEL ...` and `--name-file FILE`, for `job.agents(name)`."""
    group.add_argument(flag(name), nargs="+", action="extend", metavar="LABEL", help=help)
    add_file(group, f"{name}_file", f"the same, from a file{rows}")


def add_values(group: Any, name: str, help: str, metavar: str = "NUMBER|FILE") -> None:
    """`--name NUMBER|FILE`, for `job.values(name, default)`."""
    add_file(group, name, help, type=_number_or_path, metavar=metavar)
    group.add_argument(flag(f"{name}_columns"), nargs="+", help=argparse.SUPPRESS)
    group.add_argument(flag(f"{name}_default"), type=float, help=argparse.SUPPRESS)


def add_model(parser: argparse.ArgumentParser) -> None:
    """The learning model, for `job.model`."""
    group = parser.add_argument_group("the model")
    add_values(
        group,
        "informativeness",
        "how much an agent's own evidence tells it in a step: one number, or a file with a row for each "
        f"agent and a column for each wrong hypothesis (default: {INFORMATIVENESS})",
    )
    add_values(group, "delta", DELTA_HELP)
    group.add_argument(
        "--beta", type=float, metavar="B", help=f"the weight of new evidence (default: {BETA:g})"
    )
    group.add_argument("--truth", type=int, metavar="INDEX", help="the true hypothesis, from 0 (default: 0)")
    group = parser.add_argument_group("opinions as numbers, in place of that model")
    add_values(group, "opinions", "each agent's innate opinion, for Friedkin and Johnsen's model", "FILE")
    add_values(group, "stubbornness", f"the weight on it, from 0 (DeGroot) to 1 (default: {STUBBORNNESS})")


def add_belief(group: Any, name: str = "belief", help: str = "", **details: Any) -> None:
    """`--name P[,P...]`, which parses to a list of probabilities."""
    help = help or "the belief that an agent is pinned to (default: undecided)"
    help += "; one number p means p,1-p"
    group.add_argument(flag(name), type=belief, metavar="P[,P...]", help=help, **details)
    if name == "belief":
        help = "the same with --opinions (default: their mean)"
        group.add_argument("--opinion", type=float, metavar="X", help=help)


def add_output(
    parser: argparse.ArgumentParser, plots: Sequence[str] = (), report: str | None = None, top: int = 10
) -> None:
    """Where the results go. Every command has these. `plots` are the kinds of plot on offer."""
    add = parser.add_argument_group("output").add_argument
    add("--top", type=count, default=top, metavar="N", help=f"how many rows to print (default: {top})")
    add(
        "--output",
        type=path,
        metavar="FILE",
        help="write every row, as .csv, .tsv, .json, .graphml or .xlsx; - prints them as CSV",
    )
    default = f" (default: {report})" if report else ""
    add(
        "--report",
        type=path,
        default=report and unused(report),
        metavar="FILE.html",
        help=f"write an offline web page{default}",
    )
    add("--plot", type=path, metavar="FILE", help="draw a .png, .svg or .pdf (needs the plot extra)")
    if plots:
        add("--plot-kind", choices=plots, help="what to draw")
    add("--threads", type=count, metavar="N", help="how many cores to use (default: all)")
    add("--quiet", action="store_true", help="no notes or progress bars on stderr")


def path(text: str) -> Path:
    """A shell leaves the ~ of --output=~/x.csv as it is."""
    return Path(os.path.expanduser(text))


def unused(name: str) -> Path:
    """`name`, with a number if it is taken. Only a name that the user gave may replace a file."""
    first = Path(name)
    numbered = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    return next(x for x in itertools.chain([first], numbered) if not os.path.lexists(x))


def refuse_fileless(args: argparse.Namespace) -> None:
    """Refuse an option such as --posts-separator where the file that it describes is not given."""
    given = vars(args)
    for name, value in given.items():
        file, _, option = name.rpartition("_")
        describes = file in given and option in (*FILE_OPTIONS, "columns", "default")
        if describes and value is not None and not isinstance(given[file], Path):
            raise InputError(f"{flag(name)} needs {flag(file)} FILE")


def belief(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected probabilities such as 0.9,0.1, not {text!r}") from None
    if not all(0 <= number <= 1 for number in numbers):
        raise argparse.ArgumentTypeError(f"probabilities are from 0 to 1, unlike {text!r}")
    return [numbers[0], 1 - numbers[0]] if len(numbers) == 1 else numbers


def whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least {least}, not {text!r}")
    return int(text)


def count(text: str) -> int:
    return whole(text, 1)


def _number_or_path(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        if not path(text).exists():
            raise argparse.ArgumentTypeError(
                f"{text!r} is neither a number, such as 0.1, nor a file"
            ) from None
        return path(text)
