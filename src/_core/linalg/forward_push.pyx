"""Forward push from a batch of neighbouring agents at once, each in a lane of its own.

Mass steps from k to l with the probability links[k, l] / pivots[k]. An agent is *opened*, and its links are
copied, once it holds a unit of mass for each of them. The others that mass reaches are the *frontier*, where
it stays. Among open agents it moves until little is left, so that only walks over the frontier are missed.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from common cimport cloned, inlined, sc_add_scaled_floats, sc_prefetch

cdef extern from *:
    ctypedef float* lanes "float *__restrict"

cdef enum:
    WIDTH = 16  # floats in a cache line
    MOST_LINKS = 3  # a batch opens at most this many links for each unit of its mass
    MAX_PASSES = 40  # and follows at most this many times as many, where walks are long
    AHEAD = 8

cdef float SETTLED = 1.0 / 16  # of a unit: mass for each link that an open agent may keep
cdef float NEGLIGIBLE = 1e-18  # a smaller step would lead to subnormal numbers, which are slow

BATCH, OVERRUN = WIDTH, MOST_LINKS

cdef struct Entry:  # for each agent of the network
    int32_t slot  # among those reached, or −1
    int32_t degree

cdef struct Node:  # for each agent reached
    float mass  # the sum of its residual's lanes
    int32_t degree
    int32_t agent
    int32_t opened  # its row of `passed` and `starts`, or −1

cdef struct Step:
    int32_t slot
    float chance

cdef struct Rows:
    const int32_t* indptr
    const int32_t* indices
    const double* data


@cython.boundscheck(False)  # the arrays may be empty
cdef Rows _rows(matrix):
    cdef const int32_t[::1] indptr = matrix.indptr, indices = matrix.indices
    cdef const double[::1] data = matrix.data
    return Rows(&indptr[0], &indices[0], &data[0])


def batch_order(const int32_t[::1] indptr, const int32_t[::1] indices):
    """All agents, such that each BATCH in turn lie close together, and close to the batch before."""
    cdef Py_ssize_t size = indptr.shape[0] - 1, done = 0, read = 0, waiting = 0, unseen = 0, j
    cdef int32_t agent
    result = np.empty(size, np.int32)
    cdef int32_t[::1] order = result, seeds = np.empty(size, np.int32)
    cdef uint8_t[::1] state = np.zeros(size, np.uint8)  # 1 for a seed, and 2 once it is in a batch
    with nogil:
        while done < size:
            if read == done:
                if waiting:
                    waiting -= 1
                    agent = seeds[waiting]
                else:
                    agent = <int32_t>unseen
                    unseen += 1
                if state[agent] == 2:
                    continue
                state[agent], order[done] = 2, agent
                done += 1
            for j in range(indptr[order[read]], indptr[order[read] + 1]):
                agent = indices[j]
                if state[agent] < 2 and done // WIDTH == read // WIDTH:
                    state[agent], order[done] = 2, agent
                    done += 1
                elif state[agent] == 0:
                    state[agent], seeds[waiting] = 1, agent
                    waiting += 1
            read += 1
    return result


@cython.final
cdef class Pusher:
    """The links and their transpose, with room for batches of up to `max_mass`. Each thread needs its own."""

    cdef object arrays
    cdef Rows links, back
    cdef const double[::1] pivots
    cdef Entry* table
    cdef Node* nodes
    cdef Step* steps
    cdef int32_t* starts
    cdef float* residual  # mass that has arrived and not gone on
    cdef float* passed  # and that has
    cdef float* first  # and that went on first, and so had not been there before; −1 until then
    cdef Py_ssize_t origins, reached, open, budget
    cdef float masses[WIDTH]

    def __init__(self, links, back, const double[::1] pivots, double max_mass):
        degrees = np.diff(links.indptr)
        cdef Py_ssize_t steps = min(links.nnz, int(MOST_LINKS * max_mass) + WIDTH * int(degrees.max())) + 1
        cdef Py_ssize_t room = min(steps + WIDTH, len(degrees))
        cdef int32_t[:, ::1] table = np.column_stack([np.full_like(degrees, -1), degrees])
        cdef int32_t[::1] lists = np.empty(5 * room + 2 * steps + 1, np.int32)
        cdef float[::1] mass = np.empty(WIDTH * (3 * room + 1), np.float32)
        self.arrays = links, back, table, lists, mass
        self.links, self.back, self.pivots = _rows(links), _rows(back), pivots
        self.table, self.nodes = <Entry*>&table[0, 0], <Node*>&lists[0]
        self.steps, self.starts = <Step*>&lists[4 * room], &lists[4 * room + 2 * steps]
        self.residual = &mass[0] + (-<size_t>&mass[0] // sizeof(float)) % WIDTH  # the start of a cache line
        self.passed, self.first = self.residual + WIDTH * room, self.residual + 2 * WIDTH * room

    def push(self, const int32_t[::1] origins, const double[::1] masses, double[:, ::1] found,
             int32_t[:, ::1] pairs, float[::1] visits, const float[::1] shifts=None, double least_shift=0,
             double kept_share=0, float[::1] firsts=None):
        """Push `masses` from the `origins`. Each gets a row of `found`: its returns, the share of its mass
        that is left over, and its echo, which is Σ left² / degree times its own degree.

        With `shifts`, this also lists the pairs (source, origin) whose visits times the source's shift pass
        `least_shift`, and returns their number, which is at most `kept_share` of the mass. Where the source
        was on the frontier the visits are first visits, and are given a minus sign. `firsts` gets a lower
        bound on the chance of any visit.
        """
        cdef Py_ssize_t batch, first, count, i, kept = 0
        cdef double total
        with nogil:
            for batch in range((origins.shape[0] + WIDTH - 1) // WIDTH):
                first, total = batch * WIDTH, 0
                count = min(WIDTH, origins.shape[0] - first)
                for i in range(WIDTH):
                    self.masses[i] = <float>masses[first + i] if i < count else 1
                    total += self.masses[i] if i < count else 0
                self.origins, self.budget = count, <Py_ssize_t>(MOST_LINKS * total)
                _spread(self, &origins[first])
                _measure(self, &found[first, 0])
                if shifts is not None:
                    i = <Py_ssize_t>(kept_share * total)
                    kept += _list_pairs(self, &shifts[0], least_shift, i, &pairs[kept, 0], &visits[kept],
                                        NULL if firsts is None else &firsts[kept])
                for i in range(self.reached):
                    self.table[self.nodes[i].agent].slot = -1
        return kept


cdef inlined _add(lanes out, float factor, lanes mass) noexcept nogil:
    sc_add_scaled_floats(out, factor, mass, WIDTH)


cdef inlined _add_squares(lanes out, float factor, lanes mass) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(WIDTH):
        out[lane] += factor * mass[lane] * mass[lane]


cdef inlined _clear(lanes out) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(WIDTH):
        out[lane] = 0


cdef inlined _reach(Pusher p, int32_t agent) noexcept nogil:
    cdef Node* node = p.nodes + p.reached
    if p.table[agent].slot < 0:
        p.table[agent].slot = <int32_t>p.reached
        node.mass, node.degree, node.agent, node.opened = 0, p.table[agent].degree, agent, -1
        _clear(p.residual + WIDTH * p.reached)
        p.reached += 1


cdef inlined _open(Pusher p, Node* node) noexcept nogil:
    cdef Py_ssize_t first = p.links.indptr[node.agent], j
    cdef Step* steps = p.steps + p.starts[p.open]
    cdef double scale = 1 / p.pivots[node.agent]
    for j in range(node.degree):
        sc_prefetch(p.table + p.links.indices[first + j])
    for j in range(node.degree):
        _reach(p, p.links.indices[first + j])
        steps[j].slot = p.table[p.links.indices[first + j]].slot
        steps[j].chance = <float>(scale * p.links.data[first + j] + NEGLIGIBLE)
    _clear(p.passed + WIDTH * p.open)
    p.first[WIDTH * p.open], node.opened = -1, <int32_t>p.open
    p.open += 1
    p.starts[p.open] = p.starts[p.open - 1] + node.degree


cdef inlined _pass_on(Pusher p, Node* node, lanes mass, float total) noexcept nogil:
    cdef Py_ssize_t j
    cdef Step* steps = p.steps + p.starts[node.opened]
    cdef Node* nodes = p.nodes
    cdef float* residual = p.residual
    for j in range(node.degree):
        nodes[steps[j].slot].mass += steps[j].chance * total
        _add(residual + WIDTH * <Py_ssize_t>steps[j].slot, steps[j].chance, mass)


cdef cloned _spread(Pusher p, const int32_t* origins) noexcept nogil:
    cdef Py_ssize_t i, lane, count = p.origins, work = 0
    cdef float mass[WIDTH]
    cdef float total
    cdef bint moved = True
    cdef Node* node
    p.reached = p.open = p.starts[0] = 0
    for i in range(count):
        _reach(p, origins[i])
    # The start is not counted as a visit, so that a small number of returns keeps its digits.
    for i in range(count):
        _open(p, p.nodes + i)
        _clear(mass)
        mass[i] = p.masses[i]
        _pass_on(p, p.nodes + i, mass, mass[i])
    while moved and work < MAX_PASSES * p.budget:
        i, moved, work = -1, False, work + p.reached // 4
        while i + 1 < p.reached:
            i += 1
            node = p.nodes + i
            if node.mass <= SETTLED * node.degree or node.degree == 0:
                continue
            if node.opened < 0:
                if node.mass < node.degree or p.starts[p.open] + node.degree > p.budget:
                    continue
                _open(p, node)
            for lane in range(WIDTH):
                mass[lane] = p.residual[WIDTH * i + lane] if p.residual[WIDTH * i + lane] > NEGLIGIBLE else 0
            _clear(p.residual + WIDTH * i)
            _add(p.passed + WIDTH * <Py_ssize_t>node.opened, 1, mass)
            if p.first[WIDTH * <Py_ssize_t>node.opened] < 0:
                memcpy(p.first + WIDTH * <Py_ssize_t>node.opened, mass, sizeof(mass))
            total, node.mass, moved, work = node.mass, 0, True, work + node.degree
            _pass_on(p, node, mass, total)


cdef cloned _measure(Pusher p, double* found) noexcept nogil:
    cdef Py_ssize_t i, j, lane, origin, listener
    cdef float left[WIDTH]
    cdef float echo[WIDTH]
    cdef double returns, next_step
    _clear(left)
    _clear(echo)
    for i in range(p.reached):
        if p.nodes[i].degree:
            _add(left, 1, p.residual + WIDTH * i)
            _add_squares(echo, 1 / <float>(p.nodes[i].degree + 1), p.residual + WIDTH * i)
    for lane in range(p.origins):
        origin, next_step = p.nodes[lane].agent, 0
        for j in range(p.back.indptr[origin], p.back.indptr[origin + 1]):
            listener = p.back.indices[j]
            i = p.table[listener].slot
            if i >= 0:
                next_step += p.residual[WIDTH * i + lane] * p.back.data[j] / p.pivots[listener]
        # What waits at the origin, or would reach it in one more step, returns as often as the rest.
        next_step = (next_step + p.residual[(WIDTH + 1) * lane]) / p.masses[lane]
        returns = p.passed[(WIDTH + 1) * lane] / p.masses[lane]
        found[3 * lane] = (returns + next_step) / (1 - min(next_step, 0.999))
        found[3 * lane + 1] = left[lane] / p.masses[lane]
        found[3 * lane + 2] = echo[lane] / p.masses[lane] / p.masses[lane] * (p.nodes[lane].degree + 1)


cdef Py_ssize_t _list_pairs(Pusher p, const float* shifts, double least_shift, Py_ssize_t most,
                            int32_t* pairs, float* visits, float* firsts) noexcept nogil:
    """Where there are more than `most`, those with the least mass times shift give way."""
    cdef Py_ssize_t i, lane, count = 0
    cdef float least[WIDTH]
    cdef float bar = 0, sign, shift
    cdef float* mass
    cdef float* first
    cdef Node* node
    for lane in range(WIDTH):
        least[lane] = <float>least_shift * p.masses[lane]
    for i in range(p.reached):
        node = p.nodes + i
        sc_prefetch(shifts + p.nodes[min(i + AHEAD, p.reached - 1)].agent)
        if node.opened >= 0:
            _add(p.residual + WIDTH * i, 1, p.passed + WIDTH * <Py_ssize_t>node.opened)
        if i < p.origins:
            p.residual[(WIDTH + 1) * i] = 0
        # From here on, a node's mass is its shift.
        node.mass = shifts[node.agent]
    while _count(p, least) > most:
        bar = 1.4 * bar if bar else <float>least_shift
        for lane in range(WIDTH):
            least[lane] = max(least[lane], bar)
    for i in range(p.reached):
        node, mass = p.nodes + i, p.residual + WIDTH * i
        sign, shift = -1 if node.opened < 0 else 1, node.mass
        if _passing(mass, shift, least):
            first = mass if node.opened < 0 else p.first + WIDTH * <Py_ssize_t>node.opened
            first = mass if first[0] < 0 else first
            for lane in range(p.origins):
                pairs[2 * count], pairs[2 * count + 1] = node.agent, p.nodes[lane].agent
                visits[count] = sign * mass[lane] / p.masses[lane]
                if firsts != NULL:
                    firsts[count] = first[lane] / p.masses[lane]
                count += mass[lane] * shift > least[lane]
    return count


cdef inline int _passing(lanes mass, float shift, lanes least) noexcept nogil:
    cdef int lane, count = 0
    for lane in range(WIDTH):
        count += mass[lane] * shift > least[lane]
    return count


cdef Py_ssize_t _count(Pusher p, float* least) noexcept nogil:
    cdef Py_ssize_t i, count = 0
    for i in range(p.reached):
        count += _passing(p.residual + WIDTH * i, p.nodes[i].mass, least)
    return count


def sort_pairs(const int32_t[:, ::1] pairs, const float[::1] visits, int32_t[::1] cursors,
               int32_t[::1] targets, float[::1] values):
    """Append pairs to their sources' rows of a CSR matrix, which continue at `cursors`."""
    cdef Py_ssize_t i, at, last = pairs.shape[0] - 1
    with nogil:
        for i in range(pairs.shape[0]):
            sc_prefetch(&cursors[pairs[min(i + 4 * AHEAD, last), 0]])
            at = cursors[pairs[i, 0]]
            cursors[pairs[i, 0]] += 1
            targets[at], values[at] = pairs[i, 1], visits[i]
