"""A picture of each kind of result. Needs the `plot` extra."""

import inspect
from pathlib import Path
from typing import Any

from socialcausal._base import checks
from socialcausal._base.files import replacing
from socialcausal.errors import InputError

FORMATS = (".png", ".svg", ".pdf")
FIGURE = {"figsize": (8, 5.5), "layout": "constrained"}


def plot(result: Any, ax: Any = None, kind: str | None = None, **options: Any) -> Any:
    """Draw `result` on `ax`, or on a new figure, and return the axes."""
    _matplotlib("figure")
    from socialcausal.output.plots.kinds import KINDS

    kinds = KINDS[type(result)]
    kind = next(iter(kinds)) if kind is None else checks.choice(kind, "kind", kinds)
    known = list(inspect.signature(kinds[kind]).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"this plot has no option {unknown[0]!r}; it takes {', '.join(['kind', *known])}")
    if ax is None:
        ax = _matplotlib("pyplot").figure(**FIGURE).add_subplot()
    kinds[kind](result, ax, **options)
    return ax


def require_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot tell which format to draw {path} in; end its name in {', '.join(FORMATS)}")
    _matplotlib("figure")


def save(subject: Any, path: Path, kind: str | None = None, supported: bool = True) -> None:
    """Write the plot of a result, or what a function of the axes draws. No window opens."""
    figure = _matplotlib("figure").Figure(**FIGURE)
    from socialcausal.output.plots.drawing import add_verdict

    ax = figure.add_subplot()
    if callable(subject):
        subject(ax)
    else:
        plot(subject, ax, kind)
    add_verdict(ax, supported)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def _matplotlib(module: str) -> Any:
    return checks.optional_module(f"matplotlib.{module}", "plot", "plotting")
