from socialcausal._base.types import Floats, Integers

def count_listeners(
    indptr: Integers, indices: Integers, listeners: Integers, looped: Integers, first: int, last: int
) -> None: ...
def transpose_rows(
    indptr: Integers, indices: Integers, cursors: Integers, listeners: Integers, first: int, last: int
) -> None: ...
def mark_mutual(
    indptr: Integers,
    speakers: Integers,
    reverse_indptr: Integers,
    listeners: Integers,
    mutual: Integers,
    first: int,
    last: int,
) -> None: ...
def count_bots(weights: Floats, offsets: Floats, limits: Floats, level: float, counts: Floats) -> float: ...
def signals(bits: Integers, threshold: int, out: Floats) -> None: ...
