from socialcausal._base.types import Floats, Integers

def sum_pairs(
    indptr: Integers,
    targets: Integers,
    effects: Floats,
    shares: Floats,
    weights: Floats,
    in_logs: bool,
    totals: Floats,
    covered: Floats,
) -> None: ...
