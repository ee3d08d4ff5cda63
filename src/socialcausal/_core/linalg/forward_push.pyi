from typing import final

from socialcausal._base.types import Floats, Integers, Sparse

BATCH: int
OVERRUN: int

def batch_order(indptr: Integers, indices: Integers) -> Integers: ...

@final
class Pusher:
    def __init__(self, links: Sparse, back: Sparse, pivots: Floats, max_mass: float) -> None: ...
    def push(
        self,
        origins: Integers,
        masses: Floats,
        found: Floats,
        pairs: Integers,
        visits: Floats,
        shifts: Floats | None = None,
        least_shift: float = 0.0,
        kept_share: float = 0.0,
        firsts: Floats | None = None,
    ) -> int: ...

def sort_pairs(
    pairs: Integers, visits: Floats, cursors: Integers, targets: Integers, values: Floats
) -> None: ...
