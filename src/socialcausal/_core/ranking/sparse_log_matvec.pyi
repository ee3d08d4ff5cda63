from socialcausal._base.types import Floats, Integers

def sum_pairs(
    indptr: Integers,
    targets: Integers,
    effects: Floats,
    shares: Floats,
    weights: Floats,
    totals: Floats,
    covered: Floats,
    start: int,
    stop: int,
) -> None: ...
