from socialcausal._base.types import Floats, Integers, Sparse

def push(
    links: Sparse,
    back: Sparse,
    pivots: Floats,
    efforts: Floats,
    quotas: Integers,
    least_shift: float,
    table: Floats,
    lists: Integers,
    start: int,
    stop: int,
    sources: Integers,
    visits: Floats,
    counts: Integers,
    returns: Floats,
    residuals: Floats,
) -> int: ...
def to_shares(
    indptr: Integers,
    targets: Integers,
    values: Floats,
    back: Sparse,
    pivots: Floats,
    residuals: Floats,
    typical: Floats,
    own: Floats,
    start: int,
    stop: int,
) -> None: ...
