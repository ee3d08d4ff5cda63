from socialcausal._base.types import Floats, Integers

def averaged_rows(keys: Integers, indptr: Integers, indices: Integers, data: Floats) -> None: ...
def sum_columns(
    indptr: Integers, indices: Integers, data: Floats, row_scale: Floats, sums: Floats
) -> None: ...
def count_columns(
    indptr: Integers, indices: Integers, counts: Integers, loops: Integers, first: int, last: int
) -> None: ...
def transpose_rows(
    indptr: Integers, indices: Integers, cursors: Integers, t_indices: Integers, first: int, last: int
) -> None: ...
def mark_reciprocal(
    indptr: Integers,
    indices: Integers,
    t_indptr: Integers,
    t_indices: Integers,
    flags: Integers,
    first: int,
    last: int,
) -> None: ...
def normalized_rows(
    indptr: Integers,
    indices: Integers,
    data: Floats,
    self_loops: bool,
    new_indptr: Integers,
    new_indices: Integers,
    new_data: Floats,
) -> float: ...
