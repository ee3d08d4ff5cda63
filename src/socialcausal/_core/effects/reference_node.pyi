from typing import Any

from socialcausal._base.types import Floats, Integers
from socialcausal._core.linalg.triangular_solve import TriangularSolver

def centrality(
    solver: TriangularSolver,
    starts: Integers,
    indices: Integers,
    weights: Floats,
    delta: Floats,
    reference: int,
) -> Floats: ...
def rank_one_terms(
    solver: TriangularSolver,
    starts: Integers,
    indices: Integers,
    weights: Floats,
    delta: Floats,
    reference: int,
    forcing: Floats,
    b: Floats,
) -> tuple[dict[str, Any], Floats] | None: ...
