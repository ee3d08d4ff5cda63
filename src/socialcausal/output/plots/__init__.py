"""A picture of each kind of result. Needs the `plot` extra."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from socialcausal._base import checks
from socialcausal._base.evidence import CAPTIONS
from socialcausal._base.files import replacing
from socialcausal.errors import InputError
from socialcausal.output.families import load_family

Drawing = TypeVar("Drawing", bound=Callable[..., None])

FORMATS = (".png", ".svg", ".pdf")
FIGURE = {"figsize": (8, 5.5), "layout": "constrained"}
KINDS: dict[type, dict[str, Callable[..., None]]] = {}


def draws(cls: type, kind: str) -> Callable[[Drawing], Drawing]:
    """Register `function(result, ax, **options)` as a kind of plot. A class's first is its default."""

    def register(function: Drawing) -> Drawing:
        KINDS.setdefault(cls, {})[kind] = function
        return function

    return register


def plot(result: Any, ax: Any, kind: str | None, default_by: str | None = None, /, **options: object) -> Any:
    """Draw on `ax` or a new figure, and return the axes. `default_by` serves the plots that show groups."""
    _matplotlib("figure")
    load_family(__name__, result)
    kinds = next((KINDS[cls] for cls in type(result).__mro__ if cls in KINDS), None)
    if kinds is None:
        raise InputError(f"there is no plot of a {type(result).__name__}")
    kind = next(iter(kinds)) if kind is None else checks.choice(kind, "kind", kinds)
    known = list(inspect.signature(kinds[kind]).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"this plot has no option {unknown[0]!r}; it takes {', '.join(['kind', *known])}")
    if "by" in known:
        options.setdefault("by", default_by)
    if "top" in options:
        options["top"] = checks.integer(options["top"], "top", 1)
    ax = _matplotlib("pyplot").figure(**FIGURE).add_subplot() if ax is None else ax
    kinds[kind](result, ax, **options)
    if getattr(result, "verdict", None):  # a plot travels without its summary
        title = f"{ax.get_title('left')}\n{CAPTIONS[result.verdict]}"
        ax.set_title(title, loc="left", parse_math=False, usetex=False)
    return ax


def require_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot tell which format to draw {path} in; end its name in {', '.join(FORMATS)}")
    _matplotlib("figure")


def save(result: object, path: Path, kind: str | None, by: str | None = None) -> None:
    """No window opens."""
    figure = _matplotlib("figure").Figure(**FIGURE)
    plot(result, figure.add_subplot(), kind, by)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=150)


def _matplotlib(module: str) -> ModuleType:
    return checks.optional_module(f"matplotlib.{module}", "plot", "plotting")
