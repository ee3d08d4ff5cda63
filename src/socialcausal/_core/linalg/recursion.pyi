from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.recursion import Links

APART: int
GROUP: int
LOOKAHEAD: int

def survey(indptr: Integers, indices: Integers, data: Floats | None, heard: Integers) -> bool: ...
def pack(
    indptr: Integers,
    indices: Integers,
    data: Floats | None,
    order: Integers,
    places: Integers,
    starts: Integers,
    speakers: Integers,
    weights: Floats | None,
    first: int,
    last: int,
) -> None: ...
def advance(
    links: Links,
    scale: Floats,
    keep: Floats,
    drive: Floats,
    inputs: Floats | None,
    sums: Floats | None,
    states: Floats,
    current: int,
    steps: int,
    relay: Integers,
    member: int,
) -> None: ...
