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
static const Stretch later_stretch = {100 * MILLISECOND_NS, 8000};

Sampling sampling_begin(Progress now)
{
    return (Sampling){
        .is_timing = true, .since = now, .paid = now, .calls_at_last_novelty = now.calls};
}

static uint64_t time_between_ns(Progress from, Progress to)
{
    return to.time_ns > from.time_ns ? to.time_ns - from.time_ns : 0;
}

/* Returns how many more calls came in that time than are cheap to time. */
static uint64_t costly_calls(Progress from, Progress to)
{
    const uint64_t calls = to.calls - from.calls;
    const uint64_t cheap_calls = time_between_ns(from, to) / CHEAP_INTERVAL_NS;
    return calls > cheap_calls ? calls - cheap_calls : 0;
}

bool sampling_wants_switch(Sampling *sampling, Progress now, bool is_novel)
{
    const uint64_t elapsed_ns = time_between_ns(sampling->since, now);
    if (!sampling->is_timing)
        return elapsed_ns >= sampling->rest_ns &&
               (is_novel || costly_calls(sampling->since, now) == 0 ||
                elapsed_ns >= RESTS_BEFORE_A_REFRESH * sampling->rest_ns);

    /* A slow start must not pay for the timing of a fast loop that follows it. */
    if (costly_calls(sampling->paid, now) == 0)
        sampling->paid = now;
    if (is_novel)
        sampling->calls_at_last_novelty = now.calls;
    const Stretch least = sampling->rest_ns == 0 ? first_stretch : later_stretch;
    const bool is_steady = now.calls - sampling->calls_at_last_novelty >= least.calls / 2;
    return elapsed_ns >= least.time_ns &&
           costly_calls(sampling->paid, now) >= least.calls * (is_steady ? 1 : MOST_EXTENSION);
}

void sampling_note_switch(Sampling *sampling, Progress now)
{
    if (sampling->is_timing)
        sampling->rest_ns =
            sampling->rest_ns == 0 ? FIRST_REST_MS * MILLISECOND_NS : 2 * sampling->rest_ns;
    sampling->is_timing = !sampling->is_timing;
    sampling->since = sampling->paid = now;
    sampling->calls_at_last_novelty = now.calls;
}
