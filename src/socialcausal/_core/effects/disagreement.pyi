from socialcausal._base.types import Floats, Integers

def along_links(
    starts: Integers, indices: Integers, weights: Floats, x: Floats, first: int, last: int
) -> float: ...
