from socialcausal._base.types import Floats, Integers

PADDING: int

def off_diagonal(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    gamma: Floats,
    new_indptr: Integers,
    new_indices: Integers,
    new_data: Floats,
    sums: Floats,
) -> None: ...
def place_links(
    indptr: Integers, indices: Integers, places: Integers, rows: int, settled: int, start: int, stop: int
) -> None: ...
def sweep(
    indptr: Integers,
    places: Integers,
    data: Floats,
    scale: Floats,
    shadow: Floats,
    right: Floats | None,
    blocks: Floats,
    start: int,
    stop: int,
    products: Floats,
) -> None: ...
def halfway(r: Floats, p: Floats, tp: Floats, alpha: Floats, start: int, stop: int) -> None: ...
def advance(
    x: Floats,
    r: Floats,
    p: Floats,
    tp: Floats,
    tr: Floats,
    steps: Floats,
    start: int,
    stop: int,
    largest: Floats,
) -> None: ...
def compare(change: Floats, old: Floats, new: Floats, start: int, stop: int, largest: Floats) -> None: ...
