"""The options of `--posts`, for learning the model from what the agents said."""

import argparse

from socialcausal.cli import options
from socialcausal.cli.advice import flag
from socialcausal.errors import InputError

READING = ("layout", "user", "time", "score", "text", "scale", "bin", "clip", "repeats", "dayfirst")
RESAMPLING = ("resamples", "level", "block")
LEARNED = {"fit": ("informativeness", "delta", "beta"), "gcl": ("informativeness",)}


def add_posts(parser: argparse.ArgumentParser) -> None:
    """The posts and their estimator, for `job.estimate` and `job.model`."""
    group = parser.add_argument_group("learning from posts")
    options.add_file(
        group, "posts", "time-stamped opinions: a row for each post, with a user, a time and a score"
    )
    add = group.add_argument
    add(
        "--estimator",
        choices=tuple(LEARNED),
        help="fit, the default, learns the weights, delta and informativeness, and tests for influence; "
        "gcl is the paper's, and learns only informativeness",
    )
    add("--layout", choices=("long", "wide"), help="a row for each post, or for each user")
    add("--user", metavar="COLUMN", help="the column of users, by name or from 0")
    add("--time", metavar="COLUMN", help="the column of times")
    add("--score", nargs="+", metavar="COLUMN", help="the column of scores, or one for each hypothesis")
    add("--text", metavar="COLUMN", help="a column of texts to score by sentiment (needs the text extra)")
    add("--text-model", metavar="NAME", help="the Hugging Face model or folder that scores them")
    scales = ("probability", "log-odds", "signed", "linear", "log")
    add(
        "--scale",
        choices=scales,
        help="what scores are; signed is -1 to 1, and the last two are plain numbers",
    )
    add("--bin", metavar="LENGTH", help="a step, such as 6h, 1W or 10 (default: a day, or 1 for numbers)")
    add("--clip", type=float, metavar="P", help="the least belief that a post can show (default: 0.001)")
    add("--repeats", choices=("posts", "silence"), help="what a repeated score means (default: posts)")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--seed", type=options.whole, metavar="N", help="for the test and the intervals (default: 0)")


def add_intervals(parser: argparse.ArgumentParser) -> None:
    """The bootstrap of a fit, for `job.resampling`."""
    add = parser.add_argument_group("intervals, with --posts").add_argument
    add("--resamples", type=options.whole, metavar="N", help="how many; 0 for no intervals (default: 200)")
    add("--level", type=float, metavar="P", help="their coverage (default: 0.9)")
    block = "the steps resampled together (default: the cube root of all)"
    add("--block", type=int, metavar="STEPS", help=block)


def refuse_unused(args: argparse.Namespace) -> None:
    """An option that would be ignored is a mistake, since the user believes that it counts."""
    if "posts" not in args:
        return
    unused: tuple[str, ...]
    if args.posts is None:
        unused, reason = (*READING, *RESAMPLING, "text_model", "estimator", "seed"), "needs --posts"
    elif args.estimator == "gcl":
        unused, reason = (*LEARNED["gcl"], *RESAMPLING), "does not apply to --estimator gcl; leave it out"
    else:
        unused, reason = LEARNED["fit"], "is learned from --posts; leave it out"
    for name in unused:
        if getattr(args, name, None) is not None:
            raise InputError(f"{flag(name)} {reason}")
