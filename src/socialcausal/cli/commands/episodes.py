"""Learn from many short episodes, in each of which a group answers a question over a few rounds:
an experiment, a Delphi panel, a debate between language models. The command tests for influence,
finds who is open and who persuades, and sets its forecasts of held-out groups against what they
did. With --forecast or --pin, it forecasts later rounds from first answers. Without GRAPH, anyone
in an episode may hear anyone."""

import argparse
from typing import Any

import socialcausal as sc
from socialcausal.cli import estimation, options, posts
from socialcausal.cli.advice import flag
from socialcausal.cli.job import Job
from socialcausal.errors import InputError

EXAMPLES = """
socialcausal episodes links.csv --edges follows --answers answers.csv --report report.html
socialcausal episodes --answers wide.csv --user id --episode group task --score first second --scale log
socialcausal episodes --answers debates.csv --score p_yes p_no --round turn --show rank
socialcausal episodes --answers panel.csv --control condition=solo
socialcausal episodes links.csv --edges follows --answers answers.csv --pin ann=120
socialcausal episodes links.csv --edges follows --answers answers.csv --forecast first.csv --rewired star.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the episodes")
    options.add_file(group, "answers", "a table with a row for each answer, or a column for each round")
    add = group.add_argument
    columns: dict[str, Any] = {"nargs": "+", "metavar": "COLUMN"}
    add("--user", help="the columns that together name a person", **columns)
    add("--episode", help="the columns that together name an episode", **columns)
    add(
        "--score",
        help="the column of each round or, with --round, of the answer or of each option",
        **columns,
    )
    add("--round", metavar="COLUMN", help="the column that numbers the rounds")
    add(
        "--scale",
        type=posts.scale,
        help="linear (the default for one column), log, probability, log-odds, the ends of a rating such as "
        "1,7, or words such as favor=1,against=0",
    )
    rows: dict[str, Any] = {"action": options.Where, "metavar": "COLUMN=VALUE"}
    add("--control", help="the episodes in which nobody is heard; may be repeated", **rows)
    add("--where", help="use only these rows of --answers; may be repeated", **rows)
    add("--show", choices=("people", "rank", "influence"), help="the table to give (default: people)")
    add("--resamples", type=options.count, metavar="N", help="for the intervals (default: 200)")
    add("--seed", type=options.whole, default=0, metavar="N", help="for the resamples (default: 0)")

    estimation.add_storage(group)

    group = parser.add_argument_group("a forecast")
    options.add_file(group, "forecast", "first answers, laid out as --answers (default: those)")
    options.add_file(group, "rewired", "the network to forecast on, read as GRAPH is (default: that)")
    add = group.add_argument
    add("--pin", nargs="+", action="extend", metavar="LABEL[=ANSWER]", help="agents who never move")
    add("--rounds", type=options.count, metavar="N", help="how many, with the first")
    options.add_graph(parser, required=False)
    options.add_output(parser)


def run(job: Job) -> "sc.EpisodeFit | sc.EpisodeRanking | sc.EpisodeInfluence | sc.Forecast":
    args, asked = job.args, job.given("forecast", "rewired", "pin", "rounds")
    if asked and args.show:
        raise InputError(f"--show and {flag(next(iter(asked)))} ask for different tables; give one")
    if args.graph is None and args.rewired is None and (unused := job.given("edges", *options.EDGE_OPTIONS)):
        raise InputError(f"{flag(next(iter(unused)))} needs GRAPH")
    if args.model is not None and (unused := job.given("save", "resamples", "control")):
        raise InputError(f"{flag(next(iter(unused)))} does not apply to a fit from --model; leave it out")
    if args.answers is None and (args.model is None or (asked and args.forecast is None)):
        raise InputError("give --answers FILE" + ", or first answers as --forecast FILE" * bool(args.model))
    net = None if args.graph is None else job.network
    if args.model is not None and asked and net is None and args.rewired is None:
        job.note("Without GRAPH or --rewired, the forecast has everyone in an episode hear everyone.")
    episodes: Any = None if args.answers is None else _read(job, "answers")
    is_open = net is None and args.model is None
    job.assumed += ["anyone in an episode may hear anyone"] * is_open + ["people were seated at random"]
    if (fit := estimation.saved(args)) is None:
        fit = sc.fit_episodes(net, episodes, args.seed, threads=args.threads, **job.given("resamples"))
        estimation.save(job, fit)
    if not asked:
        return fit if args.show in (None, "people") else getattr(fit, args.show)()
    if args.rewired is not None:
        how = job.given("edges", "rule", "self_loops", *options.EDGE_OPTIONS)
        net = job.read_file("rewired", sc.read_network, **how)
        job.was_read(net.origin.summary(), "rewired")
    episodes = episodes if args.forecast is None else _read(job, "forecast")
    pins = dict(map(_pin, args.pin or ()))
    return fit.forecast(net, episodes, pins, rounds=args.rounds, threads=args.threads)


def _read(job: Job, name: str) -> "sc.Episodes":
    args, how = job.args, job.given("user", "episode", "score", "round", "scale", "threads")
    if name == "answers":
        how |= job.given("control", "where")
    elif args.score and args.round is None:
        how["score"] = args.score[:1]  # a file of first answers has no columns for later rounds
    episodes = job.read_file(name, sc.read_episodes, **how)
    job.was_read(episodes.summary(), name)
    return episodes


def _pin(text: str) -> tuple[str, Any]:
    label, equals, answer = text.rpartition("=")
    try:
        return (label, [float(x) for x in answer.split(",")]) if equals else (text, None)
    except ValueError:
        raise InputError(f"--pin takes LABEL or LABEL=NUMBER[,NUMBER...], not {text!r}") from None
