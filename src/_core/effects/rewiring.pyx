"""Takes agents and links out of a transition matrix."""

from libc.stdint cimport int32_t, uint8_t


def split_links(
    const int32_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, const int32_t[::1] places,
    const uint8_t[::1] cut, int32_t[:, ::1] starts, int32_t[::1] columns, double[::1] weights,
):
    """Write the links of the agents who stay: those that stay from the front, and the lost from the back.

    `places` has each agent's new number, or −1 if it goes, and `cut` flags the entries that go. Lost links
    keep their old columns. The two rows of `starts` get each side's `indptr`, counted from its own end.
    """
    cdef Py_ssize_t row, entry, place, front = 0, back = 0, last = columns.shape[0] - 1
    with nogil:
        starts[0, 0] = starts[1, 0] = 0
        for row in range(places.shape[0]):
            if places[row] < 0:
                continue
            for entry in range(indptr[row], indptr[row + 1]):
                place = places[indices[entry]]
                if place < 0 or cut[entry]:
                    columns[last - back], weights[last - back] = indices[entry], data[entry]
                    back += 1
                else:
                    columns[front], weights[front] = <int32_t>place, data[entry]
                    front += 1
            starts[0, places[row] + 1], starts[1, places[row] + 1] = <int32_t>front, <int32_t>back
