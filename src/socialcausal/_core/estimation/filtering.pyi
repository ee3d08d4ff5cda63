from socialcausal._base.types import Floats, Integers

def multiply(
    starts: Integers, sources: Integers, weights: Floats, x: Floats, out: Floats, first: int, last: int
) -> None: ...
def predict(
    values: Floats,
    posted: Integers,
    firsts: Integers,
    rates: Floats,
    starts: Integers,
    sources: Integers,
    cells: Integers,
    weights: Floats,
    intercepts: Floats,
    news: Floats,
    gain: float,
    held: bool,
    before: Floats,
    expected: Floats,
    filtered: Floats,
    completed: Floats,
    squares: Floats,
    first: int,
    last: int,
) -> None: ...
def residuals(
    completed: Floats,
    posted: Integers,
    firsts: Integers,
    rates: Floats,
    starts: Integers,
    sources: Integers,
    weights: Floats,
    held: bool,
    out: Floats,
    intercepts: Floats,
    squares: Floats,
    first: int,
    last: int,
) -> None: ...
