"""The effect of chosen agents on chosen agents: by how much a target's belief in the truth
falls, in the long run, while a source is pinned to another belief. With --group-by, the mean
effects within and between groups."""

import argparse

import socialcausal as sc
from socialcausal.cli import options, posts
from socialcausal.cli.job import Job
from socialcausal.errors import InputError

EXAMPLES = """
socialcausal influence follows.csv --edges follows --sources ann
socialcausal influence follows.csv --edges follows --targets bo --top 20
socialcausal influence follows.csv --edges follows --sources ann cy --targets bo --belief 0.1
socialcausal influence follows.csv --edges follows --strongest 5 --output pairs.graphml
socialcausal influence follows.csv --edges follows --users users.csv --group-by party
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_graph(parser)
    group = parser.add_argument_group("the question")
    options.add_agents(group, "sources", "the agents to pin, one at a time (default: all)")
    options.add_agents(group, "targets", "the agents to watch (default: all)")
    options.add_belief(group)
    group.add_argument(
        "--strongest",
        type=options.count,
        metavar="N",
        help="of all pairs, keep only the N strongest effects of and on each agent",
    )
    group.add_argument(
        "--harmonic",
        action="store_true",
        help="with --group-by, how far a target moves for each unit that a source is moved",
    )
    options.add_model(parser)
    posts.add_posts(parser)
    posts.add_intervals(parser)
    options.add_output(parser, plots=("heatmap", "pairs"))


def run(job: Job) -> "sc.Result":
    args, sources, targets = job.args, job.agents("sources"), job.agents("targets")
    everyone = sources is None and targets is None
    if args.group_by is not None:
        if not everyone or args.strongest is not None or args.plot_kind is not None:
            raise InputError(
                "--group-by takes all pairs; leave out --sources, --targets, --strongest and --plot-kind"
            )
        asked = job.model if job.resampling is None else job.estimate
        how = {"harmonic": args.harmonic, **(job.resampling or {}), **job.running}
        return asked.influence_by(args.group_by, args.belief, **how)
    if args.harmonic:
        raise InputError("--harmonic needs --group-by ATTRIBUTE")
    if args.strongest is not None and not everyone:
        raise InputError("--strongest picks from all pairs; leave out --sources and --targets, or use --top")
    if args.strongest is not None and args.plot_kind == "heatmap":
        raise InputError("a heat map needs all pairs; leave out --strongest, or use --plot-kind pairs")
    if args.strongest is not None and any(job.given(*posts.RESAMPLING).values()):
        raise InputError("--strongest gives no intervals; leave it out, or ask for --sources or --targets")
    how = {"belief": args.belief, **job.running}
    if args.strongest is None and job.resampling is not None:
        return job.estimate.influence_intervals(sources, targets, **job.resampling, **how)

    from socialcausal.output.report import effects, page

    strongest, too_many = args.strongest, everyone and len(job.network) ** 2 > page.MAX_PAGE_ROWS
    if too_many and not (strongest or args.output or args.plot):
        strongest = max(args.top, effects.EFFECTS_EACH)  # nothing would show the rest
    if strongest:
        return job.model.strongest_effects(strongest, "both", **how)
    return job.model.influence(sources, targets, **how)
