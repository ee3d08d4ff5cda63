"""Which character separates a file's cells. A space stands for any run of spaces and tabs."""

import re
from collections import Counter

from socialcausal.errors import InputError, argument, option
from socialcausal.readers._files.log import ReadLog
from socialcausal.readers._tables.cells import COMMA_NUMBER

NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
SPELLINGS = {name: mark for mark, name in NAMES.items()} | {r"\t": "\t", r"\s+": " "}
QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
PLAIN_NUMBERS = re.compile(r"(\s*-?\d+(\.\d+)?\b)+")


def checked(separator: str) -> str:
    """The caller's separator, which may be spelled out."""
    mark = SPELLINGS.get(separator, separator)
    is_ascii = isinstance(mark, str) and len(mark) == 1 and mark.isascii()
    if is_ascii and mark not in '"\r\n\0.' and not mark.isalnum():
        return mark
    kinds = "one mark, such as ';', or 'tab' or 'space'"
    raise InputError(argument("separator"), f" must be {kinds}, not {separator!r}")


def split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in line.split(None if separator == " " else separator)]


def unquoted(lines: list[str]) -> list[str]:
    """The lines, with whatever could hide a separator taken out of quoted cells."""
    text = QUOTED_CELL.sub(lambda x: re.sub(r'[\s,;|"]', "", x[0]) or "x", "\n".join(lines))
    return text.replace(",\t", ",").split("\n")


def find(lines: list[str], log: ReadLog) -> str:
    """The separator that splits most of these unquoted lines alike. Spaces come last, as labels hold them."""
    shares = {mark: _share(lines, mark) for mark in NAMES}
    fitting = [mark for mark in NAMES if mark != " " and shares[mark] >= 0.5]
    if fitting[1:] and _commas_are_decimal(lines, fitting[0]):
        fitting = [mark for mark in fitting if mark != ","]
    best = [mark for mark in fitting if shares[mark] == max(shares[other] for other in fitting)]
    if not best:
        return " "
    if best[0] == "\t":
        mixed = shares[" "] >= shares["\t"] and all(map(PLAIN_NUMBERS.fullmatch, lines))
        return " " if mixed and any(" " in line for line in lines) else "\t"
    if best == [","] and shares[" "] >= shares[","] and _commas_are_decimal(lines, " "):
        best.append(" ")
    if best[1:]:
        marks = f"a {NAMES[best[0]]} or a {NAMES[best[1]]}"
        raise log.error(marks, " may separate the cells; give ", option("separator"))
    return best[0]


def _share(lines: list[str], separator: str) -> float:
    sizes = Counter(len(line.split(None if separator == " " else separator)) for line in lines)
    del sizes[0], sizes[1]
    return max(sizes.values(), default=0) / len(lines)


def _commas_are_decimal(lines: list[str], separator: str) -> bool:
    cells = [cell for line in lines for cell in split(line, separator) if "," in cell]
    return 2 * sum(bool(COMMA_NUMBER.fullmatch(cell)) for cell in cells) > len(cells)
