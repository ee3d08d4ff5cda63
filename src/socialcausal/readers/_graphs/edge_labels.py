"""Edge lists: the labels that would quietly make false agents."""

import re
from itertools import islice

import numpy as np

from socialcausal.readers._files.log import Log, quoted
from socialcausal.readers._tables.cells import MISSING, Cells, folded
from socialcausal.readers._tables.table import Table

ALIKE = ("same", "distinct")
# A row's two ends, joined by a NUL, where the file is written in some other notation.
NOTATIONS = {
    re.compile(r"[(\[][^)\]]*\0[^(\[]*[)\]],?"): "each pair is in brackets; remove them",
    re.compile(
        r"[^\0]+:\0.*[^:]"
    ): "each row is a label, a colon and a list; give each edge a row of two cells",
}
RULER = re.compile(r":?-{3,}:?")


def refuse_notation(table: Table, ends: list[int]) -> None:
    """Refuse printed tuples, adjacency lists and the line under a drawn header."""
    pairs = [(row[ends[0]], row[ends[1]]) for row in table.head]
    for notation, problem in NOTATIONS.items():
        if all(notation.fullmatch("\0".join(pair)) for pair in pairs):
            raise table.error(0, problem)
    if all(map(RULER.fullmatch, pairs[0])):
        raise table.error(0, "this row is only a ruled line; remove it")
    for side in (0, 1):
        own, others = ({pair[j] for pair in pairs} for j in (side, 1 - side))
        lists = {x for x in own - others if len(set(re.split(r" *[,;|] *", x.strip("[]"))) & others) > 1}
        if lists:
            row = next(i for i, pair in enumerate(pairs) if pair[side] in lists)
            raise table.error(row, f"{quoted(pairs[row][side])} lists several agents; give each edge a row")


def without_gaps(cells: Cells) -> Cells:
    """Among agents that are plainly numbered, NA and NULL are empty cells."""
    if cells.distinct.dtype != object or (cells.joined or "").replace("\0", "").isdecimal():
        return cells
    texts = map(str, cells.distinct)
    words = (code for code, text in enumerate(texts) if not text.isdecimal() or text[0] == "0" != text)
    gaps = list(islice(words, len(MISSING)))
    if not 0 < len(gaps) < len(cells.distinct) or any(
        str(x).lower() not in MISSING for x in cells.distinct[gaps]
    ):
        return cells
    places = np.arange(len(cells.distinct))
    places[gaps] = -1
    return cells.renumbered(places)


def settle_lookalikes(cells: Cells, alike: str | None, log: Log) -> Cells:
    """Labels such as Ann and ann are one agent if someone typed them, and two if they are codes."""
    if alike == "distinct" or cells.distinct.dtype != object:
        return cells
    joined = cells.joined or "\0".join(map(str, cells.distinct))
    keys = [] if (plain := folded(joined)) == joined else plain.split("\0")[: len(cells.distinct)]
    if not (extra := len(keys) - len(set(keys))):
        return cells
    seen: dict[str, int] = {}
    firsts = np.array([seen.setdefault(key, code) for code, key in enumerate(keys)])
    code = int(np.argmax(firsts != np.arange(len(keys))))
    first = quoted(cells.distinct[firsts[code]])
    if alike is None:
        raise cells.error(
            code,
            f'looks like {first}; give alike="same" if such labels are one agent, or else alike="distinct"',
        )
    log.count("labels merged with one spelled almost alike", extra)
    log.note(f"{quoted(cells.distinct[code])} was taken to be the agent {first}.")
    return cells.renumbered(firsts)
