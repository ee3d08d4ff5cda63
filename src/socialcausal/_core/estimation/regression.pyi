from socialcausal._base.types import Floats, Integers

def regress(
    states: Floats,
    means: Floats,
    loadings: Floats,
    posted: Integers,
    firsts: Integers,
    starts: Integers,
    sources: Integers,
    source_cells: Integers,
    variance: Floats,
    scores: Floats,
    prior: Floats,
    ridges: Floats,
    cap: float,
    weights: Floats,
    first: int,
    last: int,
) -> int: ...
