from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.recursion import PackedMatrix

APART: int
GROUP: int
LOOKAHEAD: int

def sort_keys(indptr: Integers, column_counts: Integers) -> Integers: ...
def arrange(
    indptr: Integers,
    dropped: Integers,
    order: Integers,
    places: Integers,
    starts: Integers,
    row_work: int,
    block_work: int,
) -> Integers: ...
def pack(
    indptr: Integers,
    indices: Integers,
    data: Floats | None,
    order: Integers,
    places: Integers,
    starts: Integers,
    packed: Integers,
    weights: Floats | None,
    first: int,
    last: int,
) -> None: ...
def advance(
    links: PackedMatrix,
    scale: Floats,
    keep: Floats,
    forcing: Floats,
    inputs: Floats | None,
    sums: Floats | None,
    states: Floats,
    current: int,
    steps: int,
    barrier: Integers,
    member: int,
) -> None: ...
def rows_are_even(indptr: Integers, data: Floats) -> bool: ...
