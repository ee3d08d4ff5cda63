"""Names for the types that recur in signatures."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = csr_array
Span: TypeAlias = tuple[int, int]  # start and stop
# Kernels index with 32 bits, which halves the memory that a sparse product reads for its indices.
MAX_LINKS = 2**31 - 1

Label: TypeAlias = Hashable
Labels: TypeAlias = NDArray[np.integer[Any] | np.object_]
# One label, or several.
Agents: TypeAlias = Label | Iterable[Label]
# A number, an array in the order of the agents, or a mapping or pandas object keyed by label.
PerAgent: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]
# Whatever `numpy.random.default_rng` takes (SPEC 7).
Seed: TypeAlias = int | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
FilePath: TypeAlias = str | os.PathLike[str]


class Executor(Protocol):
    """A `concurrent.futures.Executor`, or a Dask `Client`."""

    @property
    def submit(self) -> Callable[..., Any]: ...
