"""Inverts the dense core by blocked Gauss–Jordan, nearly all of it in BLAS matrix products.

LAPACK's LU would subtract to form its pivots, could not be interrupted, and in some SciPy wheels crashes
on wide matrices. Here every term has one sign, and each task is a short single-threaded product.
"""

from functools import partial

import numpy as np

from socialcausal._base.blas import serial_blas
from socialcausal._base.compute import SERIAL, Compute
from socialcausal._base.threads import slices, spans
from socialcausal._base.types import Floats
from socialcausal._core.linalg import dense_inverse as kernel

UNBLOCKED = 96  # up to this size, a plain loop beats BLAS
TASK_ROWS = 768  # between two chances for Ctrl-C


def invert(matrix: Floats, leak: Floats, compute: Compute) -> None:
    """Turn Wᵀ into the transposed inverse of diag(leak + W·1) − W, in place. Uses up `leak`."""
    size = len(leak)
    if size <= UNBLOCKED:
        kernel.invert(matrix, leak)
        return
    compute = compute if size > 4 * UNBLOCKED else compute.at_most(1)
    panels = spans(size, 256 if size > 2000 else 64)
    with serial_blas(), compute.bar(len(panels), "factorizing") as bar:
        for start, stop in panels:
            _sweep(matrix, leak, start, stop, compute)
            bar.advance()


def _sweep(matrix: Floats, leak: Floats, start: int, stop: int, compute: Compute) -> None:
    size, panel = len(leak), slice(start, stop)
    block = matrix[panel, panel].copy()
    invert(block, leak[panel] + matrix[stop:, panel].sum(axis=0), SERIAL)
    matrix[panel, panel] = np.eye(stop - start)

    rows = np.empty((stop - start, size))
    pieces = compute.threads * -(-size // (compute.threads * TASK_ROWS))
    parts = slices(size, -(-size // pieces))
    compute.map(lambda part: kernel.multiply_add(block, matrix[panel, part], 0, rows[:, part]), parts)
    leak[stop:] += leak[panel] @ rows[:, stop:]
    compute.map(partial(_update, matrix, panel, rows), parts)
    matrix[panel] = rows


def _update(matrix: Floats, panel: slice, rows: Floats, part: slice) -> None:
    for start, stop in ((part.start, min(part.stop, panel.start)), (max(part.start, panel.stop), part.stop)):
        if start < stop:
            columns = matrix[start:stop, panel].copy()
            matrix[start:stop, panel] = 0
            kernel.multiply_add(columns, rows, 1, matrix[start:stop])
