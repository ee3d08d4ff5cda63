"""Printing a result's report, and writing the files of --output, --report and --plot."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import socialcausal as sc
from socialcausal._base.files import naming, require_writable
from socialcausal.cli.advice import flag, for_command_line
from socialcausal.cli.job import Job
from socialcausal.errors import InputError, SocialCausalError
from socialcausal.output.display import text_table, wrapped

if TYPE_CHECKING:
    from socialcausal.output.report import Report

STDOUT = Path("-")
MAX_UNANNOUNCED_ROWS = 1_000_000  # more take seconds to write


def check_destinations(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after the work, or overwrite an input."""
    from socialcausal.output import plots, writers

    paths = {name: path for name, path in vars(args).items() if isinstance(path, Path)}
    checks: dict[str, Callable[[Path], object]] = {
        "output": writers.writer_for,
        "report": _require_html,
        "plot": plots.require_format,
        "save": lambda _: None,  # a fit may have any name
    }
    for name, require_format in checks.items():
        if (path := paths.get(name)) is None or (name, path) == ("output", STDOUT):
            continue
        require_writable(path)
        for other, taken in paths.items():
            if other != name and path.exists() and taken.exists() and path.samefile(taken):
                role = "GRAPH" if other == "graph" else flag(other)
                raise InputError(f"{flag(name)} would overwrite {path}, which is {role}; choose another name")
        require_format(path)
    if args.plot is None and getattr(args, "plot_kind", None):
        raise InputError("--plot-kind needs --plot FILE")


def _require_html(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes a web page, so {path} should end in .html")


def deliver(result: "sc.Result", job: Job) -> None:
    """A destination that fails, or a reader such as `head` that stops early, does not cost the others."""
    from socialcausal._base.compute import Compute
    from socialcausal.output import plots, writers
    from socialcausal.output.report import page, report_of

    args, kind, failures = job.args, getattr(job.args, "plot_kind", None), []
    report = report_of(result, Compute.checked(**job.running), args.group_by)
    report = replace(report, read=job.read, assumed=job.assumed)
    listed = report if job.table is None else replace(report, table=job.table)

    def write_table() -> None:
        if len(listed.table) > MAX_UNANNOUNCED_ROWS:
            job.note(f"Writing {len(listed.table):,} rows to {args.output}")
        writers.write_table(listed.table, args.output, report.network)

    for path, write in [
        (STDOUT, lambda: _print(listed, job)),
        (None if args.output == STDOUT else args.output, write_table),
        (args.report, lambda: page.write_page(report, args.report)),
        (args.plot, lambda: plots.save(result, args.plot, kind, args.group_by)),
    ]:
        try:
            if path is not None:
                write()
            if path not in (None, STDOUT):
                job.note(f"Wrote {path}")
        except (SocialCausalError, OSError) as error:
            failures.append(error)
    if failures:  # a closed pipe ends the command quietly, so any other failure comes before it
        raise min(failures, key=lambda error: isinstance(error, BrokenPipeError))


def _print(report: "Report", job: Job) -> None:
    from socialcausal.output.writers import write_csv

    paragraphs = [for_command_line(text, job.args) for text in report.paragraphs()]
    try:
        with naming("stdout"):
            if job.args.output == STDOUT:
                job.note("\n".join(paragraphs))
                write_csv(report.table, sys.stdout.buffer)
            else:
                shown = report.shown(job.args.top)
                print(*map(wrapped, paragraphs), text_table(shown), sep="\n\n")
                if rest := len(report.table) - len(shown):
                    print(f"... and {rest:,} more; see --top, --output and --report")
            sys.stdout.flush()
    except OSError:  # Python flushes stdout once more as it exits, and would complain again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
