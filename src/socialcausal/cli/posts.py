"""The options of `--posts`, for learning the model from what the agents said."""

import argparse

from socialcausal.cli import estimation, options
from socialcausal.cli.advice import flag
from socialcausal.errors import InputError

READING = (
    "layout", "user", "time", "score", "text", "scale", "bin", "clip", "repeats", "dayfirst", "timezone",
    "since", "until", "where", "pool",
)  # fmt: skip
RESAMPLING = ("resamples", "level", "block")
LEARNED = {"fit": ("informativeness", "delta", "beta"), "gcl": ("informativeness",)}
FITTING = ("groups", "covariates", "save")
FOR_POSTS = (*READING, *FITTING, "text_model", "estimator", "seed")
SETTLED = (*LEARNED["fit"], "truth", "opinions", "posts", "largest_component")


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
    add(
        "--time",
        action="append",
        metavar="COLUMN",
        help="the column of times; repeat it for a date and an hour",
    )
    add(
        "--score",
        nargs="+",
        metavar="COLUMN",
        help="the column of scores, or one for each hypothesis or time",
    )
    add("--text", metavar="COLUMN", help="a column of texts to score by sentiment (needs the text extra)")
    add("--text-model", metavar="NAME", help="the Hugging Face model or folder that scores them")
    add(
        "--scale",
        type=scale,
        help="what scores are: probability, log-odds, signed (-1 to 1), the ends of a rating such as 1,7, "
        "words such as favor=1,against=0, or plain numbers that are linear or log",
    )
    add("--bin", metavar="LENGTH", help="a step, such as 6h, month or 10 (default: a day, or 1 for numbers)")
    add("--clip", type=float, metavar="P", help="the least belief that a post can show (default: 0.001)")
    add("--repeats", choices=("posts", "silence"), help="what a repeated score means (default: posts)")
    add("--dayfirst", action=argparse.BooleanOptionalAction, help="whether 01/02/2024 is in February")
    add("--timezone", metavar="ZONE", help="that of times without one, such as Asia/Kolkata (default: UTC)")
    add("--since", metavar="TIME", help="the first time to use")
    add("--until", metavar="TIME", help="the last time to use")
    add("--where", action=options.Where, metavar="COLUMN=VALUE", help="use only these posts; may be repeated")
    add("--pool", action="store_true", default=None, help="average posts on several topics")
    add("--seed", type=options.whole, metavar="N", help="for the intervals (default: 0)")
    estimation.add_fitting(group)


def scale(text: str) -> object:
    """A name, LOW,HIGH or WORD=P,WORD=P. A word with no P is a missing score."""
    try:
        if "=" in text:
            pairs = (part.rpartition("=") for part in text.split(","))
            return {word: float(share) if share else None for word, _, share in pairs}
        return tuple(map(float, text.split(","))) if "," in text else text
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a name, LOW,HIGH or WORD=P,WORD=P, not {text!r}"
        ) from None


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
    if args.model is not None:
        unused, reason = (*FOR_POSTS, *SETTLED), "does not apply to a fit from --model; leave it out"
    elif args.posts is None:
        unused, reason = (*FOR_POSTS, *RESAMPLING), "needs --posts"
    elif args.estimator == "gcl":
        unused, reason = (
            (*LEARNED["gcl"], *RESAMPLING, *FITTING),
            "does not apply to --estimator gcl; leave it out",
        )
    else:
        unused, reason = LEARNED["fit"], "is learned from --posts; leave it out"
    for name in unused:
        if getattr(args, name, None) is not None and (name != "largest_component" or args.largest_component):
            raise InputError(f"{flag(name)} {reason}")
