"""Social learning on log-ratios: y = (1 − δ)·λ + β·x for the shared belief, and then λ = P y.

An agent's row of the state holds `ratios` log-ratios for each of `lanes` replicates, lanes innermost.
Rows are in packed order. The arguments are the named tuples of simulation/_plan.py.
"""

cimport cython
from common cimport cloned, reads, sc_prefetch, writes
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t
from stepping cimport sc_fetch_state, sc_join, sc_links, sc_next_turn, sc_product, sc_turn, view_links

import numpy as np


cdef extern from "noise.h" nogil:
    ctypedef struct bitgen_t:
        pass

    void sc_draw_normal(bitgen_t* source, double* out, Py_ssize_t count)
    void sc_draw_laplace(bitgen_t* source, double* out, Py_ssize_t count)
    void sc_draw_uniform(bitgen_t* source, double* out, Py_ssize_t count)


cdef extern from "locations.h" nogil:
    void sc_weigh_locations(
        double* y, const double* gain, double beta, const double* offsets, const double* centres,
        const double* noise, Py_ssize_t rows, Py_ssize_t ratios, Py_ssize_t lanes, bint normal,
    )


cdef enum:
    NORMAL, DOUBLE_EXPONENTIAL, DISCRETE, GIVEN
    NOISE_BATCH = 8192
    NOISE_AHEAD = 128

GAUSSIAN, LAPLACE, CATEGORICAL, SUPPLIED = NORMAL, DOUBLE_EXPONENTIAL, DISCRETE, GIVEN


cdef bitgen_t* _source(bits) except NULL:
    return <bitgen_t*>PyCapsule_GetPointer(bits.capsule, "BitGenerator")


cdef inline Py_ssize_t _even(Py_ssize_t count) noexcept nogil:
    """Normal variates come in pairs, and a pair never spans two steps."""
    return count + count % 2


def draw_normal(bits, double[::1] out):
    """Fill `out`, whose length is even, with standard normal variates."""
    cdef bitgen_t* source = _source(bits)
    with nogil:
        sc_draw_normal(source, &out[0], out.shape[0])


cdef cloned _weigh_symbols(
    writes y, reads gain, double beta, reads table, reads thresholds, reads noise, Py_ssize_t rows,
    Py_ssize_t ratios, Py_ssize_t lanes, Py_ssize_t symbols,
) noexcept nogil:
    cdef Py_ssize_t row, lane, j, i, symbol, span
    for row in range(rows):
        for lane in range(lanes):
            symbol, span = row * symbols, symbols
            while span > 1:  # a binary search without branches
                symbol += span // 2 * (thresholds[symbol + span // 2] < noise[row * lanes + lane])
                span -= span // 2
            for j in range(ratios):
                i = (row * ratios + j) * lanes + lane
                y[i] = gain[row] * y[i] + beta * table[symbol * ratios + j]


cdef cloned _scale_rows(writes x, reads factors, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t row, i
    if columns == 1:
        for row in range(rows):
            x[row] *= factors[row]
        return
    for row in range(rows):
        for i in range(row * columns, (row + 1) * columns):
            x[i] *= factors[row]


cdef cloned _accumulate(reads x, writes mean, writes squares, double share, Py_ssize_t size) noexcept nogil:
    """Welford's update, for a sample that is `share` of all so far."""
    cdef Py_ssize_t i
    cdef double change
    for i in range(size):
        change = x[i] - mean[i]
        mean[i] += share * change
        squares[i] += change * (x[i] - mean[i])


@cython.final
cdef class Learner:
    """One panel of replicates. Between calls, `states[time % 2]` holds λ."""

    cdef object owners  # of the memory that `matrix` and `sources` point into
    cdef sc_links matrix
    cdef int family
    cdef double beta
    cdef Py_ssize_t blocks, ratios, lanes, columns, reference, max_noise, first_kept, every
    cdef const Py_ssize_t[::1] bounds, sources, rows, truths
    cdef const Py_ssize_t[::1] watched, watched_cuts, slots, pinned, pinned_cuts
    cdef const double[::1] factors, retention, scaled_retention
    cdef const double[:, ::1] pinned_ratios
    cdef const double[:, :, ::1] table, centres
    cdef const double[:, :, :, :] supplied
    cdef double[:, :, ::1] states, moments, batches
    cdef double[:, :, :, ::1] beliefs, shared
    cdef Py_ssize_t time
    cdef bint is_supplied, keeps_moments

    def __init__(self, matrix, adaptation, times, watched, streams, states, beliefs, shared, moments):
        # The rows `watched` are kept at the range of `times`. With `moments`, the beliefs get only the last.
        self.owners, self.matrix = (matrix, streams), view_links(matrix)
        self.bounds, self.blocks = matrix.bounds, len(matrix.bounds) - 1
        self.factors = np.full(matrix.size, matrix.factors)
        self.sources = np.array([<Py_ssize_t>_source(bits) for bits in streams], np.intp)
        self.family, self.rows, self.table, self.centres, self.reference, self.beta, retention = adaptation
        self.retention, self.scaled_retention = retention, retention * matrix.factors
        self.first_kept, self.every = times.start, times.step
        self.watched, self.watched_cuts, self.slots = watched
        self.states, self.beliefs, self.shared, self.moments = states, beliefs, shared, moments
        self.keeps_moments = moments is not None
        self.columns, self.ratios = self.states.shape[2], self.table.shape[2]
        self.lanes = self.columns // self.ratios
        for block in range(self.blocks):
            self.max_noise = max(self.max_noise, (self.bounds[block + 1] - self.bounds[block]) * self.lanes)
        self.max_noise = _even(self.max_noise)
        self.batches = np.empty((2, max(1, NOISE_BATCH // self.max_noise), self.max_noise))

    def prepare(self, time, truths, pins, pinned_ratios, supplied):
        """Set up a step for each of `truths`. `supplied` is what a `Supplier` returns, or None."""
        self.time, self.truths, self.pinned_ratios = time, truths, pinned_ratios
        self.pinned, self.pinned_cuts = pins.rows, pins.cuts
        self.supplied, self.is_supplied = supplied, supplied is not None

    def run(self, int64_t[:, ::1] barrier, Py_ssize_t member):
        """Take the steps. Each `member` of the team that calls this with one `barrier` does a share.

        Phase p combines for step p − 1 and adapts for step p, while the block is in cache.
        """
        cdef Py_ssize_t team = barrier.shape[0] - 1
        cdef double[::1] noise = np.empty(self.max_noise)
        with nogil:
            if self.blocks > 1:
                self.share_blocks(&barrier[0, 0], team, member, &noise[0])
            else:
                self.share_roles(&barrier[0, 0], team, member)

    cdef void share_blocks(
        self, int64_t* barrier, Py_ssize_t team, Py_ssize_t member, double* noise
    ) noexcept nogil:
        cdef Py_ssize_t steps = self.truths.shape[0]
        cdef sc_turn turn = sc_join(barrier, team, member, self.blocks, steps + 1)
        while sc_next_turn(&turn):
            if team > 1 and turn.taken == 1:
                sc_fetch_state(&self.matrix, &self.states[~(self.time + turn.step) & 1, 0, 0], self.columns)
            if turn.step < steps:
                self.draw(turn.block, turn.step, 1, noise)
            self.take_phase(turn.step, turn.block, noise)

    cdef void share_roles(self, int64_t* barrier, Py_ssize_t team, Py_ssize_t member) noexcept nogil:
        """A small network is one block, so one thread draws a batch of steps while another takes the last."""
        cdef Py_ssize_t steps = self.truths.shape[0], batch = self.batches.shape[1], first, phase
        cdef sc_turn turn = sc_join(barrier, team, member, 2, steps // batch + 2)
        while sc_next_turn(&turn):
            first = turn.step * batch
            if turn.block == 1 and first < steps:
                self.draw(0, first, min(batch, steps - first), &self.batches[turn.step & 1, 0, 0])
            elif turn.block == 0 and first > 0:
                for phase in range(first - batch, min(first, steps + 1)):
                    noise = &self.batches[~turn.step & 1, phase - first + batch, 0]
                    sc_prefetch(noise + NOISE_AHEAD)
                    sc_prefetch(noise + NOISE_AHEAD + 8)
                    self.take_phase(phase, 0, noise)

    cdef inline void draw(
        self, Py_ssize_t block, Py_ssize_t step, Py_ssize_t steps, double* noise
    ) noexcept nogil:
        cdef bitgen_t* source = <bitgen_t*>self.sources[block]
        cdef Py_ssize_t first = self.bounds[block], rows = self.bounds[block + 1] - first, i, row, lane
        cdef Py_ssize_t size = _even(rows * self.lanes), count = steps * size
        if self.family == NORMAL and self.is_supplied:
            for i in range(steps):
                for row in range(rows):
                    for lane in range(self.lanes):
                        noise[i * size + row * self.lanes + lane] = self.supplied[
                            lane, step + i, self.rows[first + row], 0
                        ]
        elif self.family == NORMAL:
            sc_draw_normal(source, noise, count)
        elif self.family == DOUBLE_EXPONENTIAL:
            sc_draw_laplace(source, noise, count)
        elif self.family == DISCRETE:
            sc_draw_uniform(source, noise, count)

    cdef inline void take_phase(self, Py_ssize_t phase, Py_ssize_t block, const double* noise) noexcept nogil:
        cdef Py_ssize_t first = self.bounds[block], last = self.bounds[block + 1], time = self.time + phase
        cdef double* new = &self.states[time & 1, 0, 0]
        cdef double* old = &self.states[~time & 1, 0, 0]
        cdef const double* gain = &self.retention[first]
        cdef bint final = phase == self.truths.shape[0]
        cdef bint kept = time >= self.first_kept and (time - self.first_kept) % self.every == 0
        if phase > 0:
            sc_product(&self.matrix, first, last, old, new + first * self.columns, self.columns)
            if kept or final:
                _scale_rows(new + first * self.columns, &self.factors[first], last - first, self.columns)
                self.pin(block, new)
            else:
                gain = &self.scaled_retention[first]
            if kept and self.keeps_moments:
                self.accumulate(first, last, (time - self.first_kept) // self.every + 1, new, old)
            elif kept:
                self.record(block, (time - self.first_kept) // self.every, new, old)
            if final and self.keeps_moments:
                self.record(block, 0, new, old)
        if not final:
            self.adapt(phase, first, last, new + first * self.columns, gain, noise)
            self.pin(block, new)

    cdef inline void adapt(
        self, Py_ssize_t step, Py_ssize_t first, Py_ssize_t last, double* y, const double* gain,
        const double* noise,
    ) noexcept nogil:
        cdef Py_ssize_t row, lane, j, i, agent
        if self.family == GIVEN:
            for lane in range(self.supplied.shape[0]):
                for row in range(last - first):
                    agent = self.rows[first + row]
                    for j in range(self.supplied.shape[3] - 1):
                        i = (row * self.ratios + j) * self.lanes + lane
                        y[i] = gain[row] * y[i] + self.beta * (
                            self.supplied[lane, step, agent, self.reference]
                            - self.supplied[lane, step, agent, j + (j >= self.reference)]
                        )
        elif self.family == DISCRETE:
            _weigh_symbols(
                y, gain, self.beta, &self.table[first, 0, 0], &self.centres[self.truths[step], first, 0],
                noise, last - first, self.ratios, self.lanes, self.table.shape[1],
            )
        else:
            sc_weigh_locations(
                y, gain, self.beta, &self.table[first, 0, 0], &self.centres[self.truths[step], first, 0],
                noise, last - first, self.ratios, self.lanes, self.family == NORMAL,
            )

    cdef inline void pin(self, Py_ssize_t block, double* state) noexcept nogil:
        cdef Py_ssize_t pin, i
        for pin in range(self.pinned_cuts[block], self.pinned_cuts[block + 1]):
            for i in range(self.columns):
                state[self.pinned[pin] * self.columns + i] = self.pinned_ratios[pin, i]

    cdef inline void accumulate(
        self, Py_ssize_t first, Py_ssize_t last, Py_ssize_t count, double* combined, double* shared
    ) noexcept nogil:
        cdef Py_ssize_t i = first * self.columns, size = (last - first) * self.columns
        _accumulate(combined + i, &self.moments[0, first, 0], &self.moments[1, first, 0], 1.0 / count, size)
        _accumulate(shared + i, &self.moments[2, first, 0], &self.moments[3, first, 0], 1.0 / count, size)

    cdef void record(
        self, Py_ssize_t block, Py_ssize_t sample, double* combined, double* shared
    ) noexcept nogil:
        """Write minus the log-ratios, which are the logs of unnormalized beliefs."""
        cdef Py_ssize_t lane, watch, j, i, slot, hypothesis
        for lane in range(self.beliefs.shape[0]):
            for watch in range(self.watched_cuts[block], self.watched_cuts[block + 1]):
                slot = self.slots[watch]
                for j in range(self.beliefs.shape[3] - 1):
                    i = (self.watched[watch] * self.ratios + j) * self.lanes + lane
                    hypothesis = j + (j >= self.reference)
                    self.beliefs[lane, sample, slot, hypothesis] = -combined[i]
                    self.shared[lane, sample, slot, hypothesis] = -shared[i]
