from socialcausal._base.types import Floats, Integers

def deviations(
    values: Floats,
    posted: Integers,
    bounds: Integers,
    limit: float,
    counts: Floats,
    out: Floats,
    first: int,
    last: int,
) -> None: ...
def covariances(
    r: Floats,
    posted: Integers,
    counts: Floats,
    bounds: Integers,
    starts: Integers,
    sources: Integers,
    graph: Floats,
    by_step: Floats,
    by_listener: Floats,
    first: int,
    last: int,
) -> None: ...
