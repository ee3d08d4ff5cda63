"""Short walks from each agent to those it hears, which find the sources that move it most.

A step from k to l has the probability links[k, l] / pivots[k]. `back` is the transpose of `links`.
"""

from libc.stdint cimport int32_t

from common cimport sc_max, sc_prefetch

cdef enum:
    OVERRUN = 4  # a walk ends once it has followed this many times its effort in links


# One row of a walker's table.
cdef struct Stop:
    float waiting  # mass that has arrived and not yet gone on
    float arrived
    float degree
    float force  # how far one visit to this agent shifts the origin's log-ratios


cdef struct Links:
    const int32_t* indptr
    const int32_t* indices
    const double* data


cdef struct Walker:
    Links links, back
    const double* pivots
    Stop* stops
    int32_t* seen
    int32_t* queue
    Py_ssize_t room


cdef Links _links(matrix):
    cdef const int32_t[::1] indptr = matrix.indptr, indices = matrix.indices
    cdef const double[::1] data = matrix.data
    return Links(&indptr[0], &indices[0], &data[0])


cdef Py_ssize_t _spread(Walker w, Py_ssize_t origin, double effort) noexcept nogil:
    """Pass mass on wherever it comes to 1 / effort a link. Returns how many agents it reached."""
    cdef Py_ssize_t j, agent, heard, degree, seen = 0, first = 0, last = 1
    cdef double mass, budget = OVERRUN * effort
    cdef float before, step, limit, resolution = <float>(1 / effort)
    cdef Stop* stop
    w.queue[0] = <int32_t>origin
    w.stops[origin].waiting = 1
    while first < last and budget > 0:
        agent = w.queue[first]
        first += 1
        if first + 4 < last:
            sc_prefetch(w.links.indptr + w.queue[first + 4])
            sc_prefetch(w.pivots + w.queue[first + 4])
        if first + 1 < last:
            sc_prefetch(w.links.indices + w.links.indptr[w.queue[first + 1]])
            sc_prefetch(w.links.data + w.links.indptr[w.queue[first + 1]])
        degree = w.links.indptr[agent + 1] - w.links.indptr[agent]
        if last + degree >= w.room:
            break
        mass = w.stops[agent].waiting / w.pivots[agent]
        w.stops[agent].waiting = 0
        budget -= degree
        # Both lists are written always and grown sometimes, which leaves no branch to mispredict.
        for j in range(w.links.indptr[agent], w.links.indptr[agent + 1]):
            heard = w.links.indices[j]
            stop = w.stops + heard
            step = <float>sc_max(mass * w.links.data[j], 1e-36)
            before, limit = stop.waiting, stop.degree * resolution
            w.seen[seen] = w.queue[last] = <int32_t>heard
            seen += stop.arrived == 0
            last += (before < limit) & (before + step >= limit)
            stop.waiting = before + step
            stop.arrived += step
    return seen


cdef double _one_step_on(Walker w, Py_ssize_t agent) noexcept nogil:
    """What has arrived at `agent`, plus what would if all the waiting mass took one more step."""
    cdef Py_ssize_t j, follower
    cdef double total = w.stops[agent].arrived
    for j in range(w.back.indptr[agent], w.back.indptr[agent + 1]):
        follower = w.back.indices[j]
        if w.stops[follower].waiting > 0:
            total += w.stops[follower].waiting * w.back.data[j] / w.pivots[follower]
    return total


cdef Py_ssize_t _strongest(Walker w, Py_ssize_t seen, double threshold, Py_ssize_t most) noexcept nogil:
    """Queue the agents whose shift passes a threshold that is raised until at most `most` do."""
    cdef Py_ssize_t i, found
    cdef const int32_t* candidates = w.seen
    while True:
        found = 0
        for i in range(seen):
            w.queue[found] = candidates[i]
            found += w.stops[candidates[i]].arrived * w.stops[candidates[i]].force > threshold
        if found <= most:
            return found
        candidates, seen, threshold = w.queue, found, 1.3 * threshold


def walk(
    links, back, const double[::1] pivots, const double[::1] efforts, const int32_t[::1] quotas,
    double least_shift, float[:, ::1] table, int32_t[:, ::1] lists, Py_ssize_t start, Py_ssize_t stop,
    int32_t[::1] sources, float[::1] visits, int32_t[::1] counts, double[::1] returns, double[::1] unspent,
):
    """Walk from each agent k from `start` to `stop`, and return how many pairs were kept.

    Up to quotas[k] sources and their visits are appended, and counted in counts[k]. returns[k] gets the
    visits back to k, and unspent[k] the mass that could have gone further. `table` holds a Stop for each
    agent, with no mass in it before or after. `lists` is two rows of scratch, each longer than K.
    """
    cdef Walker w = Walker(
        _links(links), _links(back), &pivots[0], <Stop*>&table[0, 0], &lists[0, 0], &lists[1, 0],
        lists.shape[1],
    )
    cdef Py_ssize_t k, i, m, seen, kept = 0
    cdef double left
    with nogil:
        for k in range(start, stop):
            seen = _spread(w, k, efforts[k])
            returns[k] = _one_step_on(w, k)
            w.stops[k].arrived = 0
            counts[k] = <int32_t>_strongest(w, seen, least_shift, quotas[k])
            for i in range(counts[k]):
                m = sources[kept] = w.queue[i]
                visits[kept] = w.stops[m].arrived
                # A large share must be measured as the returns are, since it is divided by them.
                if w.back.indptr[m + 1] - w.back.indptr[m] < visits[kept] * efforts[k]:
                    visits[kept] = <float>_one_step_on(w, m)
                kept += 1
            left = 0
            for i in range(seen):
                m = w.seen[i]
                left += w.stops[m].waiting * (w.stops[m].degree > 0)
                w.stops[m].waiting = w.stops[m].arrived = 0
            unspent[k] = left
    return kept


def to_shares(
    const int32_t[::1] indptr, const int32_t[::1] targets, float[::1] values, back, const double[::1] pivots,
    const double[::1] unspent, const double[::1] typical, const double[::1] own,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Turn the visits of k to m, sorted by m and k, into (visits + unspent[k]·typical[m]) / own[m].

    No share is less than the probability of the direct step.
    """
    cdef Links followers = _links(back)
    cdef Py_ssize_t m, k, i, j
    cdef double share
    with nogil:
        for m in range(start, stop):
            j = followers.indptr[m]
            for i in range(indptr[m], indptr[m + 1]):
                k = targets[i]
                share = (values[i] + unspent[k] * typical[m]) / own[m]
                while j < followers.indptr[m + 1] and followers.indices[j] <= k:
                    if followers.indices[j] == k:
                        share = sc_max(share, followers.data[j] / pivots[k])
                    j += 1
                values[i] = <float>share
