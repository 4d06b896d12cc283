#include "sampling.h"

#define MILLISECOND_NS UINT64_C(1000000)

enum {
    /* Timing a call costs about 2 us, so one in this long costs 1% of the run. */
    CHEAP_INTERVAL_NS = 200000,
    FIRST_REST_MS = 250,
    RESTS_BEFORE_A_REFRESH = 32,
    MOST_EXTENSION = 4, /* A program that never repeats itself still leaves a stretch. */
};

typedef struct {
    uint64_t time_ns;
    uint64_t calls;
} Stretch;

static const Stretch first_stretch = {1000 * MILLISECOND_NS, 50000};
static const Stretch later_stretch = {100 * MILLISECOND_NS, 20000};

Sampling sampling_begin(Progress now)
{
    return (Sampling){.is_timing = true, .since = now, .calls_at_last_novelty = now.calls};
}

bool sampling_wants_switch(Sampling *sampling, Progress now, bool is_novel)
{
    const uint64_t elapsed_ns =
        now.time_ns > sampling->since.time_ns ? now.time_ns - sampling->since.time_ns : 0;
    const uint64_t calls = now.calls - sampling->since.calls;
    const uint64_t cheap_calls = elapsed_ns / CHEAP_INTERVAL_NS;
    if (!sampling->is_timing)
        return elapsed_ns >= sampling->rest_ns &&
               (is_novel || calls < cheap_calls ||
                elapsed_ns >= RESTS_BEFORE_A_REFRESH * sampling->rest_ns);

    if (is_novel)
        sampling->calls_at_last_novelty = now.calls;
    const Stretch least = sampling->rest_ns == 0 ? first_stretch : later_stretch;
    const bool is_steady = now.calls - sampling->calls_at_last_novelty >= least.calls / 2;
    return elapsed_ns >= least.time_ns &&
           calls >= cheap_calls + least.calls * (is_steady ? 1 : MOST_EXTENSION);
}

void sampling_note_switch(Sampling *sampling, Progress now)
{
    if (sampling->is_timing)
        sampling->rest_ns =
            sampling->rest_ns == 0 ? FIRST_REST_MS * MILLISECOND_NS : 2 * sampling->rest_ns;
    sampling->is_timing = !sampling->is_timing;
    sampling->since = now;
    sampling->calls_at_last_novelty = now.calls;
}
