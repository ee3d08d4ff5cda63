from socialcausal._base.types import Floats, Integers

PADDING: int
LINE: int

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
def weigh_sides(indptr: Integers, indices: Integers, data: Floats, step: int) -> tuple[float, float]: ...
def place_links(
    indptr: Integers,
    indices: Integers,
    places: Integers,
    rows: int,
    backward: bool,
    settled: int,
    start: int,
    stop: int,
) -> None: ...
def sweep(
    blocks: Floats,
    right: Floats,
    indptr: Integers,
    places: Integers,
    data: Floats,
    scale: Floats,
    shadow: Floats,
    backward: bool,
    start: int,
    stop: int,
    products: Floats,
) -> None: ...
def halfway(blocks: Floats, alpha: Floats, start: int, stop: int) -> None: ...
def advance(
    blocks: Floats, steps: Floats, floors: Floats, start: int, stop: int, largest: Floats
) -> None: ...
def compare(blocks: Floats, new: int, floors: Floats, start: int, stop: int, largest: Floats) -> None: ...
