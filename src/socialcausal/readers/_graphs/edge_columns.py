"""Edge lists: which columns are the ends, and which way the header says that they point."""

import re
from typing import Any

import numpy as np

from socialcausal.errors import InputError
from socialcausal.readers._files.log import listed
from socialcausal.readers._tables import headers as words
from socialcausal.readers._tables.cells import MISSING, Cells
from socialcausal.readers._tables.table import Table

NOT_ENDS = words.WEIGHT | words.TIME | words.SCORE | words.TEXT | words.OTHER | {"id", "label"}
DATE = re.compile(r"\d+([-/.:])\d\d?\1\d+([ T].*)?")
FEW = 3
GENERIC = re.compile(r"u,v|i,j|([a-z]{2,})[1a],\1[2b]")


def end_columns(table: Table, columns: Any) -> list[int]:
    if columns is not None:
        if len(ends := table.columns(columns, "columns")) != 2:
            raise InputError(f"columns must name the two ends of an edge, not {columns!r}")
        return ends
    if len(table.used) < 2:
        raise table.log.error(
            f"an edge needs two columns, but {listed(table.head[0])} is one; give separator="
        )
    ends = _first_two(table) if table.names is None else _headed_ends(table)
    # A table about agents, given by mistake, has names on one side and numbers on the other.
    first, second = ({row[j] for row in table.head if row[j].lower() not in MISSING} for j in ends)
    kinds = [{words.is_value(cell) for cell in side} for side in (first, second)]
    if min(len(first), len(second)) >= FEW and kinds in ([{True}, {False}], [{False}, {True}]):
        raise table.log.error(
            f"{' and '.join(map(table.title, ends))} hold different things, names and numbers; give the "
            "two ends of an edge with columns="
        )
    return ends


def _headed_ends(table: Table) -> list[int]:
    pairs = [(words.LISTENER, words.SPEAKER), (words.SOURCE, words.TARGET)]
    for pair in [*pairs, (words.USER, words.LISTENER), (words.USER, words.SPEAKER)]:
        found = [[j for j, role in enumerate(table.roles) if role in side] for side in pair]
        if all(found):
            if len(ends := found[0] + found[1]) > 2:
                break
            return ends if pair == (words.SOURCE, words.TARGET) else sorted(ends)
    else:
        ends = [j for j in table.used if table.roles[j] not in NOT_ENDS]
        if len(table.used) == 2 and not {table.roles[j] for j in table.used} & (
            NOT_ENDS - words.TIME - {"id"}
        ):
            ends = table.used
    if len(ends) != 2:
        raise table.log.error(f"name the two ends of an edge with columns=; {table.describe()}")
    return ends


def headed_direction(table: Table, ends: list[int]) -> str | None:
    if table.names is None:
        return None
    first, second = ((table.roles[j] in words.LISTENER) - (table.roles[j] in words.SPEAKER) for j in ends)
    return None if first == second else "follows" if first > second else "influences"


def _first_two(table: Table) -> list[int]:
    """The first two columns, unless one holds times, or a later one holds agents too."""
    first, second, *others = ({row[j] for row in table.head} - {""} for j in table.used)
    timed = any(cells and all(map(DATE.fullmatch, cells)) for cells in (first, second))
    if others and (timed or any(not words.is_value(label) for label in first & others[0])):
        raise table.log.error(
            f"the ends in {listed(table.head[0])} are unclear; give positions from 0 as columns="
        )
    return table.used[:2]


def refuse_stray_rows(table: Table, ends: list[int], cells: Cells) -> None:
    """Refuse a header that would pass for an edge."""
    if table.names:
        _refuse_second_header(table, [table.names[j] for j in ends], cells)
    elif table.may_have_header and _may_be_header([table.head[0][j] for j in ends], table, cells):
        raise table.error(
            0, f"{listed(table.head[0])} may be a header or an edge; give header=True or header=False"
        )


def _refuse_second_header(table: Table, names: list[str], cells: Cells) -> None:
    if cells.distinct.dtype == object and (cells.joined is None or f"{names[1]}\0" in cells.joined):
        codes = [np.flatnonzero(cells.distinct == name) for name in names]
        if all(map(len, codes)) and (again := (cells.codes == np.concatenate(codes)).all(axis=1)).any():
            raise table.error(int(again.argmax()), "the header comes again; remove this row")


def _may_be_header(first: list[str], table: Table, cells: Cells) -> bool:
    """Whether the first row counts the nodes and edges, or holds words that never come again."""
    rows = len(cells.codes) - 1
    if any(map(words.is_value, table.head[0])):
        return (
            rows >= 10
            and first[1] == str(rows)
            and first[0].isdecimal()
            and int(first[0]) >= len(cells.distinct) - 2
        )
    if rows == 0 or any(row.count(x) for row in table.head[1:] for x in first):
        return False
    uses = np.bincount(cells.codes.ravel() + 1)[cells.codes + 1]
    lonely = (uses == 1).all(axis=1)
    # node1,node2 is a header unless the others are node3, node4 and so on.
    stem = GENERIC.fullmatch(",".join(map(words.plain, first)))
    generic = stem and not (stem[1] and words.plain(table.head[1][0]).startswith(stem[1]))
    return bool(lonely[0] and (generic or lonely.mean() < 0.25))
