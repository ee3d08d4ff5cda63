"""Names for the types that recur in signatures."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Label: TypeAlias = Hashable
Labels: TypeAlias = NDArray[Any]
# A SciPy sparse array. SciPy ships no annotations of its own.
Sparse: TypeAlias = Any
# A number, an array in the order of the agents, or a mapping or pandas object keyed by label.
PerAgent: TypeAlias = Any
# Whatever `numpy.random.default_rng` takes (SPEC 7).
Seed: TypeAlias = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
