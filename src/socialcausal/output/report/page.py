"""A report as one web page. Its content travels as JSON, which `page.js` sets only ever as text."""

import base64
import hashlib
import math
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from socialcausal._base.files import replacing
from socialcausal.output.display import shown_columns
from socialcausal.output.report import Bars, Explorer, Lines, Report, Section, Table

if TYPE_CHECKING:
    import pandas as pd

# These keep a page to a few megabytes, which a browser opens at once and a mail server accepts.
MOST_ROWS = 100_000
MOST_CELLS = 800_000
MOST_BARS = 30
MOST_POINTS = 1000
MOST_LINES = 10


def write_page(report: Report, path: Path) -> None:
    sections = [*report.sections(), Table(report.table_title, report.table, report.table_note)]
    content = {
        "title": report.title,
        "finding": report.cautious_finding,
        "support": report.support,
        "supported": None if report.supported is None else bool(report.supported),
        "read": list(report.read),
        "assumed": list(report.assumed),
        "sections": [_section(section) for section in sections],
    }
    template, style, script = (
        resources.files(__package__).joinpath(f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    page = Template(template).substitute(
        title=escape(report.title),
        finding=escape(report.cautious_finding),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no label can end the element that holds it.
        content=orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c"),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _section(section: Section) -> dict[str, Any]:
    common = {"kind": type(section).__name__, "title": section.title, "note": section.note}
    match section:
        case Table(frame=frame):
            most = min(MOST_ROWS, MOST_CELLS // max(1, frame.shape[1]))
            return common | {"columns": _columns(frame.head(most)), "total": len(frame)}
        case Bars(frame=frame):
            return common | {"columns": _columns(frame.head(MOST_BARS))}
        case Lines(frame=frame):
            rows = np.linspace(0, len(frame) - 1, min(len(frame), MOST_POINTS)).round().astype(int)
            frame = frame.iloc[rows, :MOST_LINES]
            frame = frame.set_axis(frame.index.astype(float).rename(frame.index.name or "step"))
            return common | {"columns": _columns(frame), "y_label": section.y_label}
        case Explorer():
            return common | _explorer(section)


def _columns(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    columns = []
    for name, values, logs in shown_columns(frame):
        if values.dtype.kind == "f":
            column = {"type": "real", **_reals(values, logs)}
        elif values.dtype.kind in "iu":
            column = {"type": "whole", "values": values.tolist()}
        else:
            column = {"type": "text", "values": [str(value) for value in values.tolist()]}
        columns.append({"name": name, **column})
    return columns


def _reals(values: "pd.Series", logs: "pd.Series | None") -> dict[str, Any]:
    """Numbers as digits × 10^powers, which holds sizes that a double cannot. NaN and ∞ become null."""
    numbers = values.to_numpy(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.log10(np.abs(numbers))
        if logs is not None:
            sizes = np.where(
                np.abs(numbers) < np.finfo(float).tiny, logs.to_numpy(float) / math.log(10), sizes
            )
        powers = np.floor(np.where(np.isfinite(sizes), sizes, 0))
        digits = np.copysign(10 ** (sizes - powers), numbers).round(5)
    return {"values": digits, "powers": powers.astype(np.int64)}


def _explorer(section: Explorer) -> dict[str, Any]:
    import pandas as pd

    pairs, offered = section.pairs, len(section.agents)
    named = [pd.Series(list(section.agents), dtype=object), pairs["source"], pairs["target"]]
    codes, labels = pd.concat([part.astype(object) for part in named]).factorize()
    sources, targets = codes[offered:].reshape(2, -1)
    return {
        "labels": [str(label) for label in labels.tolist()],
        "offered": offered,
        "sources": sources,
        "targets": targets,
        "effects": {"type": "real", **_reals(pairs["effect"], pairs["log_effect"])},
    }
