from socialcausal._base.types import Floats, Integers

def contrasts(logs: Floats, series: Floats, posted: Integers, first: int) -> int: ...
def carry_forward(
    series: Floats,
    posted: Integers,
    posts: Integers,
    firsts: Integers,
    means: Floats,
    deviations: Floats,
    changes: Floats,
) -> None: ...
def impute(
    series: Floats,
    gaps: Integers,
    start: int,
    stop: int,
    agents: Integers,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    intercepts: Floats,
) -> None: ...
def add_factors(series: Floats, posted: Integers, means: Floats, weights: Floats, out: Floats) -> None: ...
