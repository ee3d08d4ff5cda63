"""Learning a model from --posts, saving it, and opening one with --model."""

import argparse
from typing import TYPE_CHECKING, Any

import socialcausal as sc
from socialcausal.cli import options
from socialcausal.errors import InputError

if TYPE_CHECKING:
    from socialcausal.cli.job import Job


class _InPlaceOfGraph(argparse.Action):
    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, _: str | None = None) -> None:
        namespace.model, namespace.graph_argument.required = values, False


def add_fitting(group: Any) -> None:
    group.add_argument(
        "--groups",
        nargs="+",
        metavar="ATTRIBUTE",
        help="what may give agents the same news, such as party: attributes from GRAPH or --users",
    )
    series = "outside series to allow for, such as the news: a time, perhaps a user, and a column for each"
    options.add_file(group, "covariates", series)
    add_storage(group)


def add_storage(group: Any) -> None:
    group.add_argument("--save", type=options.path, metavar="FILE", help="keep the fit, as an .npz file")
    opened = "a fit from --save, in place of GRAPH and what it was learned from"
    group.add_argument("--model", type=options.path, action=_InPlaceOfGraph, metavar="FILE", help=opened)


def learned(job: "Job", posts: "sc.Posts") -> "sc.Fit | sc.GclEstimate":
    args, net = job.args, job.network
    found: sc.Fit | sc.GclEstimate
    if args.estimator == "gcl":
        delta, beta = job.values("delta", options.DELTA), job.values("beta", options.BETA)
        found = sc.gcl(net, posts, delta, beta, args.truth, **job.running)
    else:
        how: dict[str, Any] = {"groups": args.groups, "rng": args.seed or 0, **job.running}
        if args.covariates is not None:
            clock = job.given("bin", "dayfirst", "timezone")
            series = how["covariates"] = job.read_file("covariates", sc.readers.read_covariates, net, **clock)
            whose = "for each agent" if series.index.nlevels > 1 else "for everyone"
            job.was_read(f"Read {args.covariates.name}: {', '.join(map(repr, series.columns))}, {whose}.")
        found = sc.fit(net, posts, args.truth, **how)
        save(job, found)
    _record(job, found)
    if isinstance(found.model, sc.Model):
        chosen = "as given" if args.truth is not None else "by default"
        job.assumed.append(f"effects are on the belief in {posts.hypotheses[found.truth]!r} ({chosen})")
    return found


def save(job: "Job", fit: "sc.Fit | sc.EpisodeFit") -> None:
    """At once, so that a question that fails does not cost the fit."""
    if job.args.save is not None:
        fit.save(job.args.save)
        job.note(f"Wrote {job.args.save}")


def saved(args: argparse.Namespace) -> Any:
    """The fit in --model, or None. It is read once."""
    if getattr(args, "model", None) is not None and "saved" not in args:
        from socialcausal.estimation.loading import load_as_text

        args.saved = load_as_text(args.model)
        if "answers" in args and isinstance(args.saved, sc.Fit):
            raise InputError(f"{args.model} is a fit to posts; give it to another command, such as rank")
        if "answers" not in args and isinstance(args.saved, sc.EpisodeFit):
            raise InputError(f"{args.model} is a fit to episodes; give it to the command episodes")
    return getattr(args, "saved", None)


def on_network(job: "Job", fit: "sc.Fit") -> "sc.Fit":
    """The saved fit, with the attributes of `job.network`, whose links must be those that were fitted."""
    net, saved = job.network, fit.network
    if net.agents.tolist() != saved.agents.tolist() or (net.listening != saved.listening).nnz:
        raise InputError(f"{job.args.model} was fitted on another graph than GRAPH; leave GRAPH out")
    job.was_read(f"Read the fit in {job.args.model.name}.")
    _record(job, fit)
    return fit if net is saved else fit.with_attributes(net.attributes)


def _record(job: "Job", found: "sc.Fit | sc.GclEstimate") -> None:
    job.was_read(found.details())
    if isinstance(found, sc.Fit):
        job.assumed.append("agents hear each other only along the graph's links")
        job.assumed.append("no feed reaches an agent's followers a step after the agent")
