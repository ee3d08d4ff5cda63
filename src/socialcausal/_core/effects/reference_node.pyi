from socialcausal._base.types import Floats, Integers
from socialcausal._core.linalg.triangular_solve import Solver

def centrality(
    solver: Solver, starts: Integers, heard: Integers, weights: Floats, delta: Floats, ground: int
) -> Floats: ...
def settle(
    solver: Solver,
    starts: Integers,
    heard: Integers,
    weights: Floats,
    delta: Floats,
    ground: int,
    drive: Floats,
    b: Floats,
) -> tuple[Floats, float, Floats, Floats, Floats, Floats] | None: ...
def idle_beliefs(ratios: Floats) -> tuple[Floats, Floats, Floats]: ...
def readout(h: Floats, drive: Floats, delta: Floats, shared: bool) -> tuple[Floats, Floats, float, float]: ...
def is_moderate(idle: Floats, y: Floats, dose: Floats) -> bool: ...
