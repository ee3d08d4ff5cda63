"""Forward push: mass spreads from each agent to its in-neighbours, to find the sources that move it most.

A step from k to l has the probability links[k, l] / pivots[k]. `back` is the transpose of `links`.
"""

from libc.stdint cimport int32_t

from common cimport sc_max, sc_prefetch

cdef enum:
    OVERRUN = 4  # a push ends once it has followed this many times its effort in links


# One row of a pusher's table.
cdef struct Node:
    float residual  # mass that has arrived and not yet gone on
    float arrived
    float degree
    float shift  # how far one visit to this agent shifts the origin's log-ratios


cdef struct Rows:
    const int32_t* indptr
    const int32_t* indices
    const double* data


cdef struct Pusher:
    Rows links, back
    const double* pivots
    Node* nodes
    int32_t* seen
    int32_t* queue
    Py_ssize_t room


cdef Rows _links(matrix):
    cdef const int32_t[::1] indptr = matrix.indptr, indices = matrix.indices
    cdef const double[::1] data = matrix.data
    return Rows(&indptr[0], &indices[0], &data[0])


cdef Py_ssize_t _push_mass(Pusher w, Py_ssize_t origin, double effort) noexcept nogil:
    """Pass mass on wherever it comes to 1 / effort a link. Returns how many agents it reached."""
    cdef Py_ssize_t j, agent, source, degree, seen = 0, first = 0, last = 1
    cdef double mass, budget = OVERRUN * effort
    cdef float before, step, limit, resolution = <float>(1 / effort)
    cdef Node* node
    w.queue[0] = <int32_t>origin
    w.nodes[origin].residual = 1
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
        mass = w.nodes[agent].residual / w.pivots[agent]
        w.nodes[agent].residual = 0
        budget -= degree
        # Both lists are written always and grown sometimes, which leaves no branch to mispredict.
        for j in range(w.links.indptr[agent], w.links.indptr[agent + 1]):
            source = w.links.indices[j]
            node = w.nodes + source
            step = <float>sc_max(mass * w.links.data[j], 1e-36)
            before, limit = node.residual, node.degree * resolution
            w.seen[seen] = w.queue[last] = <int32_t>source
            seen += node.arrived == 0
            last += (before < limit) & (before + step >= limit)
            node.residual = before + step
            node.arrived += step
    return seen


cdef double _one_step_on(Pusher w, Py_ssize_t agent) noexcept nogil:
    """What has arrived at `agent`, plus what would if all the residual mass took one more step."""
    cdef Py_ssize_t j, listener
    cdef double total = w.nodes[agent].arrived
    for j in range(w.back.indptr[agent], w.back.indptr[agent + 1]):
        listener = w.back.indices[j]
        if w.nodes[listener].residual > 0:
            total += w.nodes[listener].residual * w.back.data[j] / w.pivots[listener]
    return total


cdef Py_ssize_t _strongest(Pusher w, Py_ssize_t seen, double threshold, Py_ssize_t most) noexcept nogil:
    """Queue the agents whose shift passes a threshold that is raised until at most `most` do."""
    cdef Py_ssize_t i, found
    cdef const int32_t* candidates = w.seen
    while True:
        found = 0
        for i in range(seen):
            w.queue[found] = candidates[i]
            found += w.nodes[candidates[i]].arrived * w.nodes[candidates[i]].shift > threshold
        if found <= most:
            return found
        candidates, seen, threshold = w.queue, found, 1.3 * threshold


def push(
    links, back, const double[::1] pivots, const double[::1] efforts, const int32_t[::1] quotas,
    double least_shift, float[:, ::1] table, int32_t[:, ::1] lists, Py_ssize_t start, Py_ssize_t stop,
    int32_t[::1] sources, float[::1] visits, int32_t[::1] counts, double[::1] returns, double[::1] residuals,
):
    """Push from each agent k from `start` to `stop`, and return how many pairs were kept.

    Up to quotas[k] sources and their visits are appended, and counted in counts[k − start]. There,
    `returns` gets the visits back to k, and `residuals` the mass that could have gone further. `table` holds
    a Node for each agent, with no mass in it before or after. `lists` is two rows of scratch, longer than K.
    """
    cdef Pusher w = Pusher(
        _links(links), _links(back), &pivots[0], <Node*>&table[0, 0], &lists[0, 0], &lists[1, 0],
        lists.shape[1],
    )
    cdef Py_ssize_t k, i, m, seen, kept = 0
    cdef double left
    with nogil:
        for k in range(start, stop):
            seen = _push_mass(w, k, efforts[k])
            returns[k - start] = _one_step_on(w, k)
            w.nodes[k].arrived = 0
            counts[k - start] = <int32_t>_strongest(w, seen, least_shift, quotas[k])
            for i in range(counts[k - start]):
                m = sources[kept] = w.queue[i]
                visits[kept] = w.nodes[m].arrived
                # A large share must be measured as the returns are, since it is divided by them.
                if w.back.indptr[m + 1] - w.back.indptr[m] < visits[kept] * efforts[k]:
                    visits[kept] = <float>_one_step_on(w, m)
                kept += 1
            left = 0
            for i in range(seen):
                m = w.seen[i]
                left += w.nodes[m].residual * (w.nodes[m].degree > 0)
                w.nodes[m].residual = w.nodes[m].arrived = 0
            residuals[k - start] = left
    return kept


def to_shares(
    const int32_t[::1] indptr, const int32_t[::1] targets, float[::1] values, back, const double[::1] pivots,
    const double[::1] residuals, const double[::1] typical, const double[::1] own,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Turn the visits of k to m, sorted by m and k, into (visits + residuals[k]·typical[m]) / own[m].

    No share is less than the probability of the direct step.
    """
    cdef Rows listeners = _links(back)
    cdef Py_ssize_t m, k, i, j
    cdef double share
    with nogil:
        for m in range(start, stop):
            j = listeners.indptr[m]
            for i in range(indptr[m], indptr[m + 1]):
                k = targets[i]
                share = (values[i] + residuals[k] * typical[m]) / own[m]
                while j < listeners.indptr[m + 1] and listeners.indices[j] <= k:
                    if listeners.indices[j] == k:
                        share = sc_max(share, listeners.data[j] / pivots[k])
                    j += 1
                values[i] = <float>share
