#include "barrier.h"

#include "recorder/paths.h"
#include "recorder/thread.h"

#include <stdatomic.h>
#include <time.h>

/* Everything is in one word, so that a call changes one cache line, twice. */
#define ONE_CALL UINT64_C(1)
#define ONE_WORK_CALL (UINT64_C(1) << 12)
#define CLOSED (UINT64_C(1) << 24)
#define ONE_IN_TOTAL (UINT64_C(1) << 25)

enum {
    NAP_NS = 100000,
    MOST_NAPS = 5000,
};

static _Alignas(64) _Atomic uint64_t state;

static SELDOM void nap(void)
{
    const CallerState caller = caller_state_save();
    (void)nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    caller_state_restore(caller);
}

bool barrier_enter(bool is_work)
{
    const uint64_t inside = is_work ? ONE_WORK_CALL : ONE_CALL;
    const uint64_t added = inside + (is_work ? ONE_IN_TOTAL : 0);
    for (unsigned naps = 0; RARELY(atomic_fetch_add(&state, added) & CLOSED);) {
        if (naps == MOST_NAPS)
            return false;
        atomic_fetch_sub(&state, added);
        for (; naps < MOST_NAPS && (state & CLOSED); naps++)
            nap();
    }
    return true;
}

void barrier_leave(bool is_work)
{
    atomic_fetch_sub(&state, is_work ? ONE_WORK_CALL : ONE_CALL);
}

uint64_t barrier_count_work(uint64_t more)
{
    return atomic_fetch_add(&state, more * ONE_IN_TOTAL) / ONE_IN_TOTAL + more;
}

void barrier_close(void)
{
    atomic_fetch_or(&state, CLOSED);
}

void barrier_open(void)
{
    atomic_fetch_and(&state, ~CLOSED);
}

bool barrier_holds_work(void)
{
    return (state & (CLOSED - ONE_WORK_CALL)) != 0;
}

bool barrier_holds_any(void)
{
    return (state & (CLOSED - ONE_CALL)) != 0;
}
