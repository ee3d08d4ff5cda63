"""One-column recursions on networks too large for the cache; see tiles.pyx."""

from functools import partial
from typing import Any

import numpy as np

from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, spans
from socialcausal._base.types import Floats, Sparse
from socialcausal._core.linalg import tiled_recursion as kernel
from socialcausal._linalg.recursion import Links, Recursion

FEWEST_TILED = 1_000_000  # agents


def pack(matrix: Sparse, threads: int) -> Links:
    """The links of `matrix` without their weights, laid out for `recursion`."""
    if matrix.shape[0] < FEWEST_TILED:
        return Links(matrix, threads, weighted=False)
    return _Tiles(matrix, threads)


def recursion(links: Links, **terms: Any) -> Recursion:
    """One column, from 0. It takes no `inputs`."""
    kind = _TiledRecursion if isinstance(links, _Tiles) else Recursion
    return kind(links, np.zeros(links.size), **terms)


class _Tiles(Links):
    """Agents keep their order. Each of `bands` is where its tiles start, its first row and its last."""

    def __init__(self, matrix: Sparse, threads: int) -> None:
        self.size = size = matrix.shape[0]
        self.order = self.places = np.arange(size)
        self.factors, self.work = np.ones(1), matrix.nnz + size
        self.entries = np.zeros(matrix.nnz + kernel.LOOKAHEAD, np.uint32)
        rows = spans(size, kernel.SIDE)
        self.bands = [(np.empty(len(rows) + 1, np.int32), first, last) for first, last in rows]

        def sort(band: Any) -> None:
            starts, first, last = band
            cursors = np.zeros(size // kernel.RUN + 2, np.int32)
            kernel.pack(matrix.indptr, matrix.indices, first, last, cursors, starts, self.entries)

        run_tasks(sort, self.bands, threads)


class _TiledRecursion(Recursion):
    links: _Tiles

    def _run(
        self,
        states: Floats,
        current: int,
        steps: int,
        inputs: Floats | None,
        sums: Floats | None,
        threads: int | None,
        progress: Progress | None,
    ) -> None:
        terms = (self.links.entries, self._scale, self._keep, self._drive[:, 0])

        def fill(step: int, band: Any) -> float:
            old, new = (states[(current + step + ahead) % len(states), :, 0] for ahead in (0, 1))
            return kernel.step(*terms, old, new, *band)

        for step in range(steps):
            total = sum(run_tasks(partial(fill, step), self.links.bands, threads))
            if sums is not None:
                sums[step] = total
            if progress is not None:
                progress.advance()
