"""What the commands do for opinions as numbers, from `--opinions` or from posts on such a scale."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

import socialcausal as sc
from socialcausal.cli import estimation, options
from socialcausal.cli.advice import flag
from socialcausal.errors import InputError

if TYPE_CHECKING:
    from socialcausal.cli.job import Job

# Each option for beliefs, and the one that takes its place, if any.
INSTEAD = {
    "belief": "opinion",
    "confidence": "counter",
    "delta": "stubbornness",
    "initial": "initial_file",
    "informativeness": None,
    "beta": None,
    "truth": None,
}


def are_numbers(args: argparse.Namespace) -> bool:
    if (saved := estimation.saved(args)) is not None:
        return isinstance(getattr(saved, "model", None), sc.FriedkinJohnsen)
    return getattr(args, "opinions", None) is not None or getattr(args, "scale", None) in ("linear", "log")


def reconcile(args: argparse.Namespace) -> None:
    """Refuse the other kind of model's options, and let `--opinion` stand where commands read `--belief`."""
    given = {name for name, value in vars(args).items() if value is not None}
    if "stubbornness" in given and "opinions" not in given:
        raise InputError("--stubbornness needs --opinions FILE")
    if {"opinions", "posts"} <= given:
        raise InputError("--opinions are learned from --posts; leave one out")
    if "opinions" in given and not isinstance(args.opinions, Path):
        raise InputError("--opinions must be a file with a row for each agent")
    if not are_numbers(args):
        if unused := sorted(given & {"opinion", "counter"}):
            raise InputError(
                f"{flag(unused[0])} needs --opinions FILE, or --posts with --scale linear or log"
            )
        return
    for name, other in INSTEAD.items():
        if name in given:
            advice = f"use {flag(other)}" if other else "leave it out"
            raise InputError(f"{flag(name)} does not apply to opinions as numbers; {advice}")
    args.belief = getattr(args, "opinion", None)


def model(job: "Job") -> "sc.FriedkinJohnsen":
    job.assumed.append("Friedkin and Johnsen's model")
    innate, stubbornness = job.values("opinions", 0), job.values("stubbornness", options.STUBBORNNESS)
    return sc.FriedkinJohnsen(job.network, innate, stubbornness)
