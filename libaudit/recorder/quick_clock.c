#include "quick_clock.h"

#include "clock.h"
#include "paths.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

#if defined(__x86_64__)

enum {
    FRACTION_BITS = 32,
    SPAN_NS = 1600000, /* The error stays within 50 ns, or 1 us as a slew begins. */
    TOLERANCE_SHIFT = 15,
    BASELINE_NS = 40000000,
    MOST_READING_TICKS = 1000, /* A longer reading was interrupted. */
};

typedef struct {
    uint64_t ticks, ns;
} Reading;

static _Thread_local struct {
    Reading latest;
    uint64_t span_ticks; /* Cycles are counted for this long after the latest reading. */
    uint64_t ns_per_tick;
} own;

/* Threads share the rate, since one may end before it could measure its own. */
static _Atomic uint64_t steady_rate, measured_ns;
static atomic_bool is_measuring;

/* The clock may have been set back. */
static bool is_measure_due(uint64_t now_ns)
{
    return llabs((long long)(now_ns - measured_ns)) >= BASELINE_NS;
}

static void measure_rate(Reading now)
{
    static Reading baseline;
    static uint64_t last_rate;
    const uint64_t ticks = now.ticks - baseline.ticks, ns = now.ns - baseline.ns;
    const double exact = (double)ns / (double)(ticks | 1) * (double)(UINT64_C(1) << FRACTION_BITS);
    const uint64_t rate = baseline.ns != 0 && exact < 0x1p40 ? (uint64_t)exact : 0;
    const uint64_t change = rate > last_rate ? rate - last_rate : last_rate - rate;
    steady_rate = change < rate >> TOLERANCE_SHIFT ? rate : 0;
    last_rate = rate;
    baseline = now;
    measured_ns = now.ns;
}

static SELDOM uint64_t read_system_clock(uint64_t ticks_before)
{
    const uint64_t ns = recorder_now_ns();
    const uint64_t ticks_taken = __builtin_ia32_rdtsc() - ticks_before;
    own.span_ticks = 0;
    if (ticks_taken > MOST_READING_TICKS)
        return ns;
    own.latest = (Reading){ticks_before + ticks_taken / 2, ns};
    if (is_measure_due(ns) && !atomic_exchange(&is_measuring, true)) {
        if (is_measure_due(ns))
            measure_rate(own.latest);
        is_measuring = false;
    }
    own.ns_per_tick = steady_rate;
    if (own.ns_per_tick != 0)
        own.span_ticks = ((uint64_t)SPAN_NS << FRACTION_BITS) / own.ns_per_tick;
    return ns;
}

uint64_t quick_clock_ns(void)
{
    const uint64_t ticks = __builtin_ia32_rdtsc(), elapsed = ticks - own.latest.ticks;
    return elapsed < own.span_ticks ? own.latest.ns + (elapsed * own.ns_per_tick >> FRACTION_BITS)
                                    : read_system_clock(ticks);
}

#else

uint64_t quick_clock_ns(void)
{
    return recorder_now_ns();
}

#endif
