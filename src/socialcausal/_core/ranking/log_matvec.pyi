from typing import final

from socialcausal._base.types import Floats, Integers

SAFE_TOTAL: float

@final
class Multiplier:
    def __init__(self, x: Floats, shift: float, weights: Floats, in_logs: bool) -> None: ...
    def totals(self, rows: Floats, agents: Integers, v: Floats | None) -> tuple[Floats, Floats]: ...
    def sketch(
        self, rows: Floats, agents: Integers, quotas: Integers, anchor: int, sample: bool
    ) -> tuple[Floats, Integers, Integers, Floats]: ...
