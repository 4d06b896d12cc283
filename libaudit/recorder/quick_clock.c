#include "quick_clock.h"

#include "clock.h"
#include "paths.h"

#include <stdbool.h>

#if defined(__x86_64__)

enum {
    FRACTION_BITS = 32,
    SPAN_NS = 1600000, /* With the tolerance, this keeps the error within 50 ns. */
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
    Reading baseline;
    uint64_t steady_span_ticks;
} own;

static void measure_rate(Reading now)
{
    const uint64_t ticks = now.ticks - own.baseline.ticks, ns = now.ns - own.baseline.ns;
    const double exact = (double)ns / (double)(ticks | 1) * (double)(UINT64_C(1) << FRACTION_BITS);
    const uint64_t rate = own.baseline.ns != 0 && exact < 0x1p40 ? (uint64_t)exact : 0;
    const uint64_t change =
        rate > own.ns_per_tick ? rate - own.ns_per_tick : own.ns_per_tick - rate;
    const bool is_steady = change < rate >> TOLERANCE_SHIFT;
    own.steady_span_ticks = is_steady ? ((uint64_t)SPAN_NS << FRACTION_BITS) / rate : 0;
    own.ns_per_tick = rate;
    own.baseline = now;
}

static SELDOM uint64_t read_system_clock(uint64_t ticks_before)
{
    const uint64_t ns = recorder_now_ns();
    const uint64_t ticks_taken = __builtin_ia32_rdtsc() - ticks_before;
    own.span_ticks = 0;
    if (ticks_taken > MOST_READING_TICKS)
        return ns;
    own.latest = (Reading){ticks_before + ticks_taken / 2, ns};
    if (ns - own.baseline.ns >= BASELINE_NS)
        measure_rate(own.latest);
    own.span_ticks = own.steady_span_ticks;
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
