#include "counters.h"

#include "range_profiler.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "streams.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    PATIENCE_S = 2 /* Another thread's call may be waiting for this very launch. */
};

typedef struct {
    KeyRange hash;
    unsigned long launches;
} CounterSums;

bool counters_are_on;

static unsigned long launches_to_count;
static atomic_bool given_up;
static pthread_mutex_t tally_lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap tallies = {.value_bytes = sizeof(CounterSums)};

/* Every call shares this; a counted launch has it alone. */
static pthread_rwlock_t device_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static _Thread_local struct {
    bool holds_device;
    uint64_t start_ns;
    CountersRecord record;
} current;

void counters_configure(void)
{
    const char *setting = getenv(ENV_COUNTERS);
    launches_to_count = setting == NULL ? 0 : strtoul(setting, NULL, 10);
    counters_are_on = launches_to_count > 0;
}

SELDOM void counters_begin_call(void)
{
    if (!current.holds_device)
        current.holds_device = pthread_rwlock_rdlock(&device_lock) == 0;
}

SELDOM void counters_end_call(void)
{
    if (current.holds_device)
        pthread_rwlock_unlock(&device_lock);
    current.holds_device = false;
}

/* Adds to the launches counted for this kernel, shape and device; says whether more are wanted. */
static bool tally(unsigned long added)
{
    const uint64_t hash =
        XXH3_64bits_withSeed(&current.record.shape, sizeof(LaunchShape), current.record.device);
    pthread_mutex_lock(&tally_lock);
    CounterSums *entry = key_map_obtain(&tallies, single_key(hash));
    const bool wanted = entry != NULL && (entry->launches += added) < launches_to_count;
    pthread_mutex_unlock(&tally_lock);
    return wanted;
}

static bool take_device(void)
{
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    counters_end_call();
    current.holds_device = pthread_rwlock_timedwrlock(&device_lock, &deadline) == 0;
    const bool taken = current.holds_device;
    counters_begin_call();
    return taken;
}

static void record_overhead(void)
{
    OverheadRecord overhead = {.start_ns = current.start_ns, .end_ns = recorder_now_ns()};
    recorder_append(RECORD_OVERHEAD, &overhead, sizeof overhead);
}

/* Replay waits for the device, which would spoil a stream capture. A collective's kernel waits for
 * its peers, which do not replay with it. */
SELDOM bool counters_before_launch(CUcontext context, uint32_t device, const LaunchShape *shape,
                                   const char *kernel)
{
    if (atomic_load(&given_up) || streams_have_capture() || kernel == NULL ||
        strstr(kernel, "nccl"))
        return false;
    current.record = (CountersRecord){.shape = *shape, .device = device};
    if (!tally(0))
        return false;
    if (!take_device()) {
        (void)tally(1); /* Otherwise every launch of it would wait as long. */
        return false;
    }
    if (!tally(0) || streams_have_capture()) /* Another thread came first. */
        return false;
    current.start_ns = recorder_now_ns();
    if (range_profiler_start(context, device))
        return true;
    atomic_store(&given_up, true);
    record_overhead();
    return false;
}

SELDOM void counters_after_launch(bool launched)
{
    (void)tally(1);
    if (range_profiler_stop(launched ? current.record.values : NULL))
        recorder_append(RECORD_COUNTERS, &current.record, sizeof current.record);
    record_overhead();
}
