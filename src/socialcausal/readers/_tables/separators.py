"""Which character separates a file's cells. A space stands for any run of spaces and tabs."""

import re
from collections import Counter
from collections.abc import Container

from socialcausal.errors import InputError, argument, option
from socialcausal.readers._log import ReadLog
from socialcausal.readers._tables import headers
from socialcausal.readers._tables.cells import COMMA_NUMBER
from socialcausal.readers._tables.table import HEAD_ROWS

NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
SPELLINGS = {name: mark for mark, name in NAMES.items()} | {r"\t": "\t", r"\s+": " "}
# "#ai" may be a label, but "# ai" is not.
COMMENT = re.compile(r"[#%](?: |$)|##|%%", re.M)
COMMENT_OR_QUOTED = re.compile(
    rf'^ *(?:{COMMENT.pattern}).*|(?<![^\s,;|])("(?:\\"(?![,;\t\n])|[^"]|"")*+")(?=[\s,;|])', re.M
)
HIDING = re.compile(r'[\s,;|"]')
PLAIN_NUMBERS = re.compile(r"(\s*-?\d+(\.\d+)?\b)+")
# With very long lines, a few show the layout as well as `HEAD_ROWS` would.
SAMPLE_BYTES = 1 << 20


def sample(data: bytes, start: int, size: int = 1 << 12) -> list[str]:
    """The first lines that hold cells, with whatever could hide a separator taken out of quoted cells."""
    end = data.find(b"\n", start + size) + 1 or len(data)
    text = COMMENT_OR_QUOTED.sub(lambda x: x[1] and (HIDING.sub("", x[1]) or "x"), data[start:end].decode())
    lines = [line.strip(" ") for line in text.replace(",\t", ",").split("\n") if line.strip(" \t,;")]
    # The text may end inside a quoted cell, so take more lines than are needed.
    if end < len(data) and len(lines) < (2 * HEAD_ROWS if size < SAMPLE_BYTES else 5):
        return sample(data, start, 4 * size)
    return ([line for line in lines if not line.startswith(("#", "%"))] or lines)[:HEAD_ROWS]


def split(line: str, separator: str) -> list[str]:
    cells = re.split("[ \t]+", line.strip(" \t\n")) if separator == " " else line.split(separator)
    return [cell.strip(" \t\n") for cell in cells]


def find(lines: list[str], given: str | None, agents: Container[str], log: ReadLog) -> str:
    """The caller's separator, or that which splits most lines alike. Spaces, which labels hold, are last."""
    if given is not None:
        if not re.fullmatch(r"[\t !#-\-/:-@\[-`{-~]", mark := SPELLINGS.get(given, str(given))):
            raise InputError(argument("separator"), f" must be one mark, 'tab' or 'space', not {given!r}")
        return mark
    shares = {mark: _share(lines, mark) for mark in NAMES}
    fitting = [mark for mark in NAMES if mark != " " and shares[mark] >= 0.5]
    is_headed = lines[0].isidentifier() and headers.role(lines[0]) in headers.USER | headers.ANY_NAME
    if 2 * sum(line in agents for line in lines) >= len(lines) or (is_headed and not fitting):
        return "\t"  # one column
    if fitting[1:] and _commas_are_decimal(lines, fitting[0]):
        fitting = [mark for mark in fitting if mark != ","]
    best = [mark for mark in fitting if shares[mark] == max(shares[other] for other in fitting)] or [" "]
    if best[0] == "\t":
        mixed = shares[" "] >= shares["\t"] and all(map(PLAIN_NUMBERS.fullmatch, lines))
        return " " if mixed and any(" " in line for line in lines) else "\t"
    if best == [","] and shares[" "] >= shares[","] and _commas_are_decimal(lines, " "):
        best.append(" ")
    if best[1:]:
        raise log.error(f"a {NAMES[best[0]]} or a {NAMES[best[1]]} may split it; give ", option("separator"))
    return best[0]


def _share(lines: list[str], separator: str) -> float:
    sizes = Counter(len(line.split(None if separator == " " else separator)) for line in lines)
    del sizes[0], sizes[1]
    return max(sizes.values(), default=0) / len(lines)


def _commas_are_decimal(lines: list[str], separator: str) -> bool:
    cells = [cell for line in lines for cell in split(line, separator) if "," in cell]
    return 2 * sum(bool(COMMA_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)
