from typing import final

import numpy as np

from socialcausal._base.types import Floats, Integers
from socialcausal._linalg.recursion import PackedMatrix
from socialcausal.simulation._plan import Adaptation, PackedRows

GAUSSIAN: int
LAPLACE: int
CATEGORICAL: int
SUPPLIED: int

def draw_normal(bits: np.random.BitGenerator, out: Floats) -> None: ...

@final
class Learner:
    def __init__(
        self,
        matrix: PackedMatrix,
        adaptation: Adaptation,
        times: range,
        watched: PackedRows,
        streams: list[np.random.SFC64],
        states: Floats,
        beliefs: Floats,
        shared: Floats,
        moments: Floats | None,
    ) -> None: ...
    def prepare(
        self, time: int, truths: Integers, pins: PackedRows, pinned_ratios: Floats, supplied: Floats | None
    ) -> None: ...
    def run(self, barrier: Integers, member: int) -> None: ...
