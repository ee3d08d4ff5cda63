"""Inverts the dense core by blocked Gauss–Jordan, nearly all of it in BLAS matrix products.

LAPACK's LU would subtract to form its pivots, could not be interrupted, and in some SciPy wheels crashes
on wide matrices. Here every term has one sign, and each task is a short single-threaded product.
"""

from functools import partial

import numpy as np

from socialcausal._base.progress import Progress
from socialcausal._base.threads import run_tasks, serial_blas, spans, thread_count
from socialcausal._base.types import Floats
from socialcausal._core.linalg import dense_inverse

UNBLOCKED = 96
TASK_ROWS = 768


def invert(matrix: Floats, leak: Floats, threads: int | None = None, progress: bool | None = None) -> None:
    """Turn Wᵀ into the transposed inverse of diag(leak + W·1) − W, in place. Uses up `leak`."""
    size = len(leak)
    if size <= UNBLOCKED:
        dense_inverse.invert(matrix, leak)
        return
    threads = thread_count(threads) if size > 4 * UNBLOCKED else 1
    panels = spans(size, 256 if size > 2000 else 64)
    with serial_blas(), Progress(len(panels), "factorizing", progress) as bar:
        for start, stop in panels:
            _sweep(matrix, leak, start, stop, threads)
            bar.advance()


def _sweep(matrix: Floats, leak: Floats, start: int, stop: int, threads: int) -> None:
    size, panel = len(leak), slice(start, stop)
    block = matrix[panel, panel].copy()
    invert(block, leak[panel] + matrix[stop:, panel].sum(axis=0), 1, False)
    matrix[panel, panel] = np.eye(stop - start)

    rows = np.empty((stop - start, size))
    pieces = threads * -(-size // (threads * TASK_ROWS))
    parts = [slice(*span) for span in spans(size, -(-size // pieces))]
    run_tasks(
        lambda part: dense_inverse.multiply_add(block, matrix[panel, part], 0, rows[:, part]), parts, threads
    )
    leak[stop:] += leak[panel] @ rows[:, stop:]
    run_tasks(partial(_update, matrix, panel, rows), parts, threads)
    matrix[panel] = rows


def _update(matrix: Floats, panel: slice, rows: Floats, part: slice) -> None:
    for start, stop in ((part.start, min(part.stop, panel.start)), (max(part.start, panel.stop), part.stop)):
        if start < stop:
            columns = matrix[start:stop, panel].copy()
            matrix[start:stop, panel] = 0
            dense_inverse.multiply_add(columns, rows, 1, matrix[start:stop])
