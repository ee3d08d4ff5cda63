"""A report as one web page. Its content travels as JSON, which `page.js` sets only ever as text."""

import base64
import hashlib
import math
from html import escape
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import orjson
import pandas as pd

from socialcausal._base.compute import Compute
from socialcausal._base.files import replacing
from socialcausal._base.result import Result
from socialcausal._base.types import FilePath
from socialcausal.output.display import pair_names, shown_columns, texts
from socialcausal.output.report import (
    MAX_CHARTED,
    Bars,
    Explorer,
    Lines,
    Listing,
    Picture,
    Report,
    Section,
    report_of,
)

# These keep a page to a few megabytes, which a browser opens at once and a mail server accepts.
MAX_PAGE_ROWS, MAX_PAGE_CELLS, MAX_PAGE_POINTS = 100_000, 800_000, 1000
MAX_PAGE_LINES = 10  # as many as `page.js` has colours


def write_report(
    result: Result,
    path: FilePath,
    *,
    by: str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> None:
    """Write any result as one self-contained web page, which works offline.

    It is the page of the command's `--report`: the finding, whether data support it, what was read and
    assumed, charts, and a table that sorts and searches. A long table is cut, and the page says so.

    Parameters
    ----------
    result : Result
        What to write.
    path : str or path-like
        The file. It appears whole or not at all, and replaces any file of that name.
    by : str, optional
        The attribute whose groups to show. By default, the first that has 2 to 10 shared values.
    threads : int, optional
        The most threads for the further effects that a page shows. By default, all cores.
    progress : bool, optional
        Whether to show progress bars. By default, only on a terminal.

    Examples
    --------
    >>> import socialcausal as sc
    >>> ranking = sc.Model(sc.examples.network(), sc.examples.informativeness(), delta=0.1).rank()
    >>> sc.write_report(ranking, "report.html")
    """
    compute = Compute.checked(threads, progress)
    write_page(report_of(result, compute, by), Path(path))


def write_page(report: Report, path: Path) -> None:
    table = Listing(report.table_title, report.table, report.table_note)
    sections = [table, *report.sections()] if report.table_first else [*report.sections(), table]
    content = {
        "title": report.title,
        "finding": report.cautious_finding,
        "support": report.statement,
        "verdict": None if report.evidence is None else report.evidence.verdict,
        "leading": int(report.table_first),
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
    match section:
        case Listing(frame=frame):
            most = min(MAX_PAGE_ROWS, MAX_PAGE_CELLS // max(1, frame.shape[1]))
            content = {"kind": "Table", "columns": _columns(frame.head(most)), "total": len(frame)}
        case Bars(frame=frame):
            if (frame := frame.head(MAX_CHARTED)).index.nlevels == 2:
                frame = frame.set_axis(pair_names(frame.index)).rename_axis("pair")
            content = {"kind": "Bars", "columns": _columns(frame)}
        case Lines(frame=frame):
            rows = np.linspace(0, len(frame) - 1, min(len(frame), MAX_PAGE_POINTS)).round().astype(int)
            frame = frame.iloc[np.union1d(rows, section.corner), :MAX_PAGE_LINES]
            frame = frame.set_axis(frame.index.astype(float).rename(frame.index.name or "step"))
            content = {"kind": "Lines", "columns": _columns(frame), "y_label": section.y_label}
            content["scatter"] = section.scatter
        case Picture(nodes=nodes):
            content = {"kind": "Picture", "links": section.links, "key": section.key}
            content["nodes"] = nodes.assign(name=list(map(str, nodes.index.tolist()))).to_dict("records")
        case Explorer():
            content = {"kind": "Explorer", **_explorer(section)}
    return content | {"title": section.title, "note": section.note}


def _columns(frame: pd.DataFrame) -> list[dict[str, Any]]:
    columns = []
    for name, values, logs in shown_columns(frame):
        if values.dtype.kind == "f":
            column = {"type": "real", **_reals(values, logs)}
        elif values.dtype.kind in "iu":
            column = {"type": "whole", "values": values.tolist()}
        else:
            column = {"type": "text", "values": texts(values)}
        columns.append({"name": name, **column})
    return columns


def _reals(values: pd.Series, logs: pd.Series | None) -> dict[str, Any]:
    """Numbers as digits × 10^powers, which holds sizes that a double cannot. NaN and ∞ become null."""
    numbers = values.to_numpy(float)
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.log10(np.abs(numbers))
        if logs is not None:
            underflows = np.abs(numbers) < np.finfo(float).tiny
            sizes = np.where(underflows, logs.to_numpy(float) / math.log(10), sizes)
        powers = np.floor(np.where(np.isfinite(sizes), sizes, 0))
        digits = np.copysign(10 ** (sizes - powers), numbers).round(5)
    return {"values": digits, "powers": powers.astype(np.int64)}


def _explorer(section: Explorer) -> dict[str, Any]:
    pairs, offered = section.pairs, len(section.agents)
    named = [section.agents.to_series(), pairs["source"], pairs["target"]]
    codes, labels = pd.concat([part.astype(object) for part in named]).factorize()
    sources, targets = codes[offered:].reshape(2, -1)
    return {
        "labels": [str(label) for label in labels.tolist()],
        "offered": offered,
        "sources": sources,
        "targets": targets,
        "effects": {"type": "real", **_reals(pairs["effect"], pairs["log_effect"])},
    }
