from collections.abc import Callable
from typing import final

from typing_extensions import disjoint_base

from socialcausal._base.types import Floats, Integers

@disjoint_base
class FixedPoint:
    def __init__(self, agents: Integers, estimate: Callable[[Floats], Floats]) -> None: ...
    def eigenvector(
        self, x: Floats, residual: Floats, z: Floats, tolerance: float, rounds: int
    ) -> tuple[float, float]: ...
    def damped(self, x: Floats, passed_on: Floats, z: Floats, tolerance: float, rounds: int) -> float: ...
    def push(self, z: Floats) -> None: ...
    def gains(self, z: Floats) -> Floats: ...

@final
class SketchedFixedPoint(FixedPoint):
    def __init__(
        self, agents: Integers, starts: Integers, columns: Integers, log_shares: Floats, size: int
    ) -> None: ...

def largest_move(z: Floats, x: Floats) -> float: ...
