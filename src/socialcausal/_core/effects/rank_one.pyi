from typing import final

from socialcausal._base.types import Floats, Integers
from socialcausal._effects.factorization import RankOneTerms
from socialcausal._effects.link import Baseline

CANCELLATION: float

def offsets(h: Floats, shift: Floats, scale: Floats) -> tuple[Floats, float, float]: ...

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
    def near(
        self, sources: Integers, diagonal: Floats, columns: Floats, thresholds: Floats, quotas: Integers
    ) -> tuple[Integers, Integers, Floats]: ...
    def ratios(self, source: int, column: Floats, pinned: Floats, change: Floats, lost: Integers) -> None: ...
