from typing import final

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.factorization import RankOneTerms
from socialcausal._effects.link import Baseline

CANCELLATION: float

def offsets(h: Floats, shift: Floats, scale: Floats) -> tuple[Floats, float, float]: ...

@final
class NearLists:
    def __init__(self, thresholds: Floats, quotas: Integers) -> None: ...
    def listed(self) -> tuple[Integers, Floats]: ...

@final
class ShermanMorrison:
    def __init__(self, terms: RankOneTerms, baseline: Baseline, targets: tuple, dose: Floats) -> None: ...
    def apply(
        self,
        sources: Integers,
        diagonal: Floats,
        own: Integers,
        out: Floats,
        rows: Integers,
        form: int,
        moderate: bool,
    ) -> list[int]: ...
    def weigh(
        self,
        sources: Integers,
        start: int,
        stop: int,
        lanes: Floats,
        weights: Floats,
        diagonal: Floats,
        totals: Floats,
        near: NearLists | None,
    ) -> None: ...
    def ratios(self, source: int, column: Floats, pinned: Floats, change: Floats, lost: Integers) -> None: ...
