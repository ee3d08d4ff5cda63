from socialcausal._base.types import Floats, Integers

SIDE: int
RUN: int
LOOKAHEAD: int

def pack(
    indptr: Integers,
    indices: Integers,
    first: int,
    last: int,
    cursors: Integers,
    starts: Integers,
    links: Integers,
) -> None: ...
def step(
    links: Integers,
    scale: Floats,
    keep: Floats,
    forcing: Floats,
    old: Floats,
    new: Floats,
    starts: Integers,
    first: int,
    last: int,
) -> float: ...
