"""Printing a report, and writing the files of --output, --report and --plot."""

import argparse
import sys
from pathlib import Path

from socialcausal._base.files import require_writable
from socialcausal.cli.advice import flag
from socialcausal.cli.job import Job
from socialcausal.errors import InputError, SocialCausalError
from socialcausal.output.display import text_table, wrapped
from socialcausal.output.report import Report

STDOUT = Path("-")
MANY_ROWS = 1_000_000


def check_destinations(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after the work, or overwrite an input."""
    from socialcausal.output import plots, writers

    paths = {name: path for name, path in vars(args).items() if isinstance(path, Path)}
    checks = {"output": writers.writer_for, "report": _require_html, "plot": plots.require_format}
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


def deliver(report: Report, job: Job) -> None:
    try:
        _print(report, job)
    except BrokenPipeError:  # a reader that stops early, such as `head`, must not cost the files
        _write_files(report, job)
        raise
    _write_files(report, job)


def _print(report: Report, job: Job) -> None:
    if job.args.output == STDOUT:
        from socialcausal.output.writers import write_csv

        job.note("\n".join(report.paragraphs()))
        write_csv(report.table, sys.stdout.buffer)
    else:
        shown = report.shown(job.args.top)
        print(*map(wrapped, report.paragraphs()), text_table(shown), sep="\n\n")
        if rest := len(report.table) - len(shown):
            print(f"... and {rest:,} more; see --top, --output and --report")
    sys.stdout.flush()


def _write_files(report: Report, job: Job) -> None:
    """One file that fails does not cost the others."""
    from socialcausal.output import plots, writers
    from socialcausal.output.report.page import write_page

    args, failures = job.args, []
    kind, supported = getattr(args, "plot_kind", None), report.supported in (None, True)
    if args.output not in (None, STDOUT) and len(report.table) > MANY_ROWS:
        job.note(f"Writing {len(report.table):,} rows to {args.output}")
    for path, write in [
        (args.output, lambda: writers.write_table(report.table, args.output, report.network)),
        (args.report, lambda: write_page(report, args.report)),
        (args.plot, lambda: plots.save(report.result, args.plot, kind, supported)),
    ]:
        if path not in (None, STDOUT):
            try:
                write()
            except (SocialCausalError, OSError) as error:
                failures.append(error)
            else:
                job.note(f"Wrote {path}")
    if failures:
        raise failures[0]
