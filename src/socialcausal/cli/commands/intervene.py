"""Pin a group of agents, each to its own belief, and see how far everyone's belief in the truth
falls: in the long run, or with --horizon after a number of steps."""

import argparse
from dataclasses import replace

import socialcausal as sc
from socialcausal.cli import options, whatif
from socialcausal.cli.job import Job
from socialcausal.errors import InputError
from socialcausal.output.report import Lines, Report

EXAMPLES = """
socialcausal intervene follows.csv --edges follows --group ann bo --belief 0.1
socialcausal intervene follows.csv --edges follows --group-file group.csv --output effects.csv
socialcausal intervene follows.csv --edges follows --group ann --horizon 50 --recovery 50 --plot curve.png
socialcausal intervene follows.csv --edges follows --group ann --horizon 50 --curve --output curve.csv
"""

MOST_POINTS, MOST_LINES = 500, 8  # in the report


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


def run(job: Job) -> Report:
    args = job.args
    if args.curve and args.horizon is None:
        raise InputError("--curve needs --horizon")
    group, initial = whatif.group(job, "group"), args.initial
    if args.initial_file is not None:
        given = job.read_file("initial_file", sc.readers.read_group, job.network)
        if any(belief is None for belief in given.values()):
            raise InputError(f"{args.initial_file.name} needs a belief beside each label")
        initial = given if initial is None else dict.fromkeys(job.network.agents, initial) | given
    steps = {"horizon": args.horizon, "recovery": args.recovery, "watch": job.agents("watch")}
    result = job.model.intervene(group, args.belief, initial=initial, **steps, **job.running)

    title = "What a group would do"
    if args.horizon is None:
        return whatif.per_agent_report(title, result, whatif.EFFECT_MEANING)
    curve = result.curve_frame()
    rows = sorted({*range(0, len(curve), -(-len(curve) // MOST_POINTS)), args.horizon, len(curve) - 1})
    shown = curve.drop(columns="log_mean_effect").iloc[rows, :MOST_LINES]
    note = f"The pin is lifted after step {args.horizon:,}." if args.recovery else ""
    lines = Lines("The effect over time", shown, "fall in the belief in the truth", note)
    report = whatif.per_agent_report(title, result, whatif.EFFECT_MEANING, [lines])
    return replace(report, table=curve) if args.curve else report
