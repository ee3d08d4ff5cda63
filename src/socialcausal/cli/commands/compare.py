"""Compare two fits from --save, such as two periods or topics: how the weight on others changed, and
the influence of everyone on everyone and of each group on each, with intervals."""

import argparse

import socialcausal as sc
from socialcausal.cli import options
from socialcausal.cli.job import Job

EXAMPLES = """
socialcausal compare spring.npz autumn.npz
socialcausal compare spring.npz autumn.npz --by party --report change.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=options.path, metavar="BEFORE", help="a fit from --save")
    parser.add_argument("after", type=options.path, metavar="AFTER", help="another, from other posts")
    add = parser.add_argument_group("the comparison").add_argument
    add("--by", metavar="ATTRIBUTE", help="what forms the groups, such as party")
    add("--resamples", type=options.count, metavar="N", help="how many of each fit (default: 200)")
    add("--level", type=float, metavar="P", help="the intervals' coverage (default: 0.9)")
    add("--seed", type=options.whole, default=0, metavar="N", help="for the resamples (default: 0)")
    options.add_output(parser, top=20)


def run(job: Job) -> "sc.FitComparison":
    args = job.args
    before, after = sc.load(args.before), sc.load(args.after)
    job.was_read(f"Read the fits in {args.before.name} and {args.after.name}.")
    return sc.compare(before, after, args.by, rng=args.seed, **job.given("resamples", "level"), **job.running)
