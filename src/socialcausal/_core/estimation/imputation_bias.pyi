from socialcausal._base.types import Floats, Integers

def correlate(
    values: Floats,
    means: Floats,
    surprises: Floats,
    counts: Floats,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    sums: Floats,
) -> None: ...
