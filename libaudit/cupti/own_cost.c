#include "own_cost.h"

#include "recorder/recorder.h"

enum {
    PERIOD = 31, /* This is prime, so that it does not keep step with a loop. */
    SAMPLES_IN_A_RECORD = 32,
    /* A longer callback met a new stack or hashed a copy. That is rare, and must not be scaled up.
     */
    LONGEST_SAMPLE_NS = 20000,
};

static _Thread_local struct {
    unsigned until_sample, samples;
    uint64_t sampled_ns, calls_reported;
} cost;

uint64_t own_cost_begin(void)
{
    if (cost.until_sample-- != 0)
        return 0;
    cost.until_sample = PERIOD - 1;
    return recorder_now_ns();
}

void own_cost_end(uint64_t start_ns)
{
    const uint64_t end_ns = recorder_now_ns(), clock_ns = recorder_now_ns() - end_ns;
    if (end_ns - start_ns < LONGEST_SAMPLE_NS && end_ns - start_ns > clock_ns)
        cost.sampled_ns += end_ns - start_ns - clock_ns;
    if (++cost.samples < SAMPLES_IN_A_RECORD)
        return;
    const uint64_t calls = recorder_thread_calls();
    TracingRecord record = {.time_ns = cost.sampled_ns * PERIOD,
                            .calls = calls - cost.calls_reported};
    if (record.calls > 0)
        recorder_append(RECORD_TRACING, &record, sizeof record);
    cost.samples = 0;
    cost.sampled_ns = 0;
    cost.calls_reported = calls;
}
