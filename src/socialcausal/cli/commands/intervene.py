"""Pin a group of agents, each to its own belief, and see how far everyone's belief in the truth
falls: in the long run, or with --horizon after a number of steps."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job
from socialcausal.errors import InputError

EXAMPLES = """
socialcausal intervene follows.csv --edges follows --group ann bo --belief 0.1
socialcausal intervene follows.csv --edges follows --group-file group.csv --output effects.csv
socialcausal intervene follows.csv --edges follows --group ann --horizon 50 --recovery 50 --plot curve.png
socialcausal intervene follows.csv --edges follows --group ann --horizon 50 --curve --output curve.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    whatif.add_group(whatif.add_question(parser), "group", "the agents to pin")
    steps = parser.add_argument_group("step by step")
    add = steps.add_argument
    add("--horizon", type=options.count, metavar="T", help="the effect after T steps (default: the long run)")
    add("--recovery", type=options.whole, default=0, metavar="T", help="then lift the pin, and go on T steps")
    options.add_belief(steps, "initial", "everyone's belief at the start (default: undecided)")
    options.add_file(
        steps, "initial_file", "beliefs at the start for some agents: a label and a belief a row"
    )
    options.add_agents(steps, "watch", "agents whose own curves to follow")
    add("--curve", action="store_true", help="a row for each step, in place of a row for each agent")
    whatif.add_rest(parser)


def run(job: Job) -> "sc.Intervention":
    args = job.args
    if args.curve and args.horizon is None:
        raise InputError("--curve needs --horizon")
    group, initial = job.group("group"), args.initial
    if args.initial_file is not None:
        given = job.read_group("initial_file")
        if any(belief is None for belief in given.values()):
            one = "an opinion" if job.model.link.linear else "a belief"
            raise InputError(f"{args.initial_file.name} needs {one} beside each label")
        initial = given if initial is None else dict.fromkeys(job.network.agents, initial) | given
    steps = {"horizon": args.horizon, "recovery": args.recovery, "watch": job.agents("watch")}
    result = job.model.intervene(group, args.belief, initial=initial, **steps, **job.running)
    job.table = result.curve_frame() if args.curve else None
    return result
