"""Rows of text from columns of it, without a Python object for each cell."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcpy


def interleave(
    const uint8_t[::1] text, const int64_t[::1] bounds, const uint8_t[::1] delimiters, Py_ssize_t count,
    uint8_t[::1] out,
):
    """Write `count` rows to `out`, and return their length.

    Part i of `text` is `bounds[i]:bounds[i + 1]`, and each row has a piece of every part. Even parts are
    repeated whole. Odd ones are columns, whose cells are parted by their entry in `delimiters`.
    """
    cdef int64_t[::1] cursors = np.array(bounds)
    cdef const uint8_t* start
    cdef const uint8_t* end
    cdef Py_ssize_t _, part, size, filled = 0
    with nogil:
        for _ in range(count):
            for part in range(bounds.shape[0] - 1):
                start, size = &text[0] + cursors[part], bounds[part + 1] - cursors[part]
                if part % 2:
                    end = <const uint8_t*>memchr(start, delimiters[part // 2], size)
                    size = end - start if end else size
                    cursors[part] += size + (end != NULL)
                memcpy(&out[0] + filled, start, size)
                filled += size
    return filled
