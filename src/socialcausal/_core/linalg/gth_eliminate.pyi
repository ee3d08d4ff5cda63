from socialcausal._base.types import Floats, Integers

def restrict(
    starts: Integers, indices: Integers, weights: Floats, delta: Floats, kept: Integers
) -> tuple[Integers, Integers, Floats, Floats]: ...
def independent_set(starts: Integers, columns: Integers, candidates: Integers) -> Integers: ...
def eliminate(
    starts: Integers,
    columns: Integers,
    values: Floats,
    leak: Floats,
    agents: Integers,
    chosen: Integers,
    lower_starts: Integers,
    upper_size: int,
    fill: int,
) -> tuple[
    tuple[Integers, Integers, Floats, Floats, Integers], tuple[Floats, Integers, Floats, Integers, Floats]
]: ...
def scatter_transposed(
    starts: Integers, columns: Integers, values: Floats, out: Floats, start: int, stop: int
) -> None: ...
