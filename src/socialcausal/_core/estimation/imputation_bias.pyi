from socialcausal._base.types import Floats, Integers

def add_bias(
    values: Floats,
    means: Floats,
    innovations: Floats,
    counts: Floats,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    sums: Floats,
) -> None: ...
