"""The `socialcausal` command."""

import argparse
import atexit
import gc
import importlib
import io
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from socialcausal import __version__
from socialcausal.cli import grouping
from socialcausal.cli.advice import for_command_line
from socialcausal.cli.commands import COMMANDS
from socialcausal.cli.delivery import check_destinations, deliver
from socialcausal.cli.job import Job
from socialcausal.cli.opinions import reconcile
from socialcausal.cli.options import refuse_fileless
from socialcausal.cli.posts import refuse_unused
from socialcausal.errors import Message, SocialCausalError
from socialcausal.output.display import printable

FAILED, MISUSED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

DESCRIPTION = "Who causes whose beliefs in a network whose members learn from each other, and by how much."
EXAMPLES = """
socialcausal demo
socialcausal rank follows.csv --edges follows --report report.html
socialcausal rank follows.csv --edges follows --posts posts.csv
socialcausal influence follows.csv --edges follows --sources ann
socialcausal rank --help
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
        # Collections over pandas and SciPy, as they load and at exit, would add a sixth to a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    words = list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may be outside the terminal's encoding
    try:
        return _run(_parser(words).parse_args(words or ["--help"]))
    except KeyboardInterrupt:
        print("socialcausal: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED


def _run(args: argparse.Namespace) -> int:
    job = Job(args)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda warning, *_: job.note(_text(warning))
            reconcile(args)
            refuse_unused(args)
            refuse_fileless(args)
            check_destinations(args)
            grouping.require_known(job)
            deliver(args.run(job), job)
    except BrokenPipeError:
        raise
    except SocialCausalError as error:
        problem = for_command_line(error.message, args)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        problem = "out of memory; close other programs, or ask for less at once"
    else:
        return 0
    print(f"socialcausal: error: {printable(' '.join(problem.splitlines()))}", file=sys.stderr)
    return FAILED


def _text(warning: Warning | str) -> str:
    """`str` would lose the marks of a message."""
    return next((x for x in getattr(warning, "args", ()) if isinstance(x, Message)), str(warning))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"socialcausal: error: {printable(message)} (see `{self.prog} --help`)\n")

    def short_usage(self) -> str:
        required = [[*x.option_strings[-1:], str(x.metavar)] for x in self._actions if x.required]
        return " ".join(["%(prog)s", *map(" ".join, required), "[options]"])


def _parser(words: list[str]) -> argparse.ArgumentParser:
    """The parser, with the options of only the command that `words` names."""
    layout = argparse.RawDescriptionHelpFormatter
    parser = _Parser(
        "socialcausal", description=DESCRIPTION, epilog=_epilog(EXAMPLES), formatter_class=layout
    )
    parser.add_argument(
        "--version", action="version", version=f"socialcausal {__version__}", help="show the version and exit"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, formatter_class=layout, allow_abbrev=False)
        if words[:1] == [name]:
            module = importlib.import_module(f"socialcausal.cli.commands.{name.replace('-', '_')}")
            module.add_arguments(command)
            grouping.add_option(command)
            command.description, command.epilog = module.__doc__, _epilog(module.EXAMPLES)
            command.usage = command.short_usage()
            command.set_defaults(run=module.run)
            parser.prog = command.prog  # unknown options are reported by the outer parser
    return parser


def _epilog(examples: str) -> str:
    return "examples:\n" + "\n".join(f"  {line}" for line in examples.strip().splitlines())
