/* A work-stealing barrier: a team of threads shares the blocks of a recursion's steps, microseconds apart, without
 * returning to Python.
 *
 * Each member has a range of the blocks, which stays in its cache from step to step, and then helps with the
 * others' ranges. Nobody waits for a thread, only for blocks that are being worked on, so members may join
 * late or never.
 */
#ifndef SC_WORK_STEALING_H
#define SC_WORK_STEALING_H

#include "simd.h"

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#define sc_give_way() SwitchToThread()
#else
#include <sched.h>
#define sc_give_way() sched_yield()
#endif

#if defined(_MSC_VER)
#define sc_peek(counter) ReadAcquire64(counter)
#define sc_count(counter, amount) InterlockedAdd64(counter, amount)
#define sc_claim(counter, seen) (InterlockedCompareExchange64(counter, (seen) + 1, seen) == (seen))
#else
#define sc_peek(counter) __atomic_load_n(counter, __ATOMIC_ACQUIRE)
#define sc_count(counter, amount) __atomic_fetch_add(counter, amount, __ATOMIC_ACQ_REL)
#define sc_claim(counter, seen) __sync_bool_compare_and_swap(counter, seen, (seen) + 1)
#endif

/* The barrier is (team + 1, SC_APART) zeros. Row 0 counts the finished blocks, and the others each range's taken ones. */
#define SC_APART 16
#define SC_PATIENT_SPINS 20000

typedef struct {
    int64_t *barrier;
    ptrdiff_t team, member, blocks, steps;
    ptrdiff_t step, block; /* the work in hand */
    ptrdiff_t taken;       /* this member's blocks of this step, with the one in hand */
    ptrdiff_t emptied;     /* ranges, from its own on */
} sc_turn;

SC_INLINE sc_turn sc_join(int64_t *barrier, ptrdiff_t team, ptrdiff_t member, ptrdiff_t blocks, ptrdiff_t steps) {
    sc_turn turn = {barrier, team, member, blocks, steps, 0, 0, 0, 0};
    return turn;
}

/* Takes another block, once all blocks of the steps before it are finished. Returns 0 at the end. */
SC_INLINE int sc_next_turn(sc_turn *turn) {
    while (turn->step < turn->steps) {
        for (; turn->emptied < turn->team; turn->emptied++) {
            ptrdiff_t range = (turn->member + turn->emptied) % turn->team, first = range * turn->blocks / turn->team;
            ptrdiff_t size = (range + 1) * turn->blocks / turn->team - first;
            int64_t *counter = turn->barrier + (range + 1) * SC_APART, seen;
            while ((seen = sc_peek(counter)) < (turn->step + 1) * size) {
                if (!sc_claim(counter, seen)) continue;
                turn->block = first + seen - turn->step * size;
                turn->taken++;
                return 1;
            }
        }
        int64_t finished, spins = 0;
        sc_count(turn->barrier, turn->taken);
        while ((finished = sc_peek(turn->barrier)) < (turn->step + 1) * turn->blocks)
            if (++spins > SC_PATIENT_SPINS) sc_give_way();
        turn->step = finished / turn->blocks;
        turn->taken = turn->emptied = 0;
    }
    return 0;
}

#endif
