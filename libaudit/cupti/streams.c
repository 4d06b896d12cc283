/* Knows which streams wait for the legacy default stream. The driver could say, but may not be
 * asked from inside a callback, so this follows the streams that the program makes. */
#include "calls.h"
#include "recorder/key_map.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static KeyMap blocking_streams = {.value_bytes = sizeof(KeyRange)};

/* While this stands, a thread that stays on one stream takes no lock. */
static _Atomic uint64_t generation = 1;

static _Thread_local struct {
    CUstream stream;
    uint64_t generation;
    uint16_t flag;
} latest;

static void set_blocking(uint64_t stream, bool blocking)
{
    pthread_rwlock_wrlock(&lock);
    if (blocking)
        (void)key_map_obtain(&blocking_streams, single_key(stream));
    else
        key_map_remove(&blocking_streams, single_key(stream));
    atomic_fetch_add(&generation, 1);
    pthread_rwlock_unlock(&lock);
}

/* The form with a priority begins with the same arguments. */
void on_create_stream(DriverCall *call)
{
    const cuStreamCreate_params *request = call->parameters;
    if (call->succeeded)
        set_blocking((uintptr_t)*request->phStream, !(request->Flags & CU_STREAM_NON_BLOCKING));
    on_failure_only(call);
}

/* Afterwards, another thread may be given the same handle. */
void before_destroy_stream(DriverCall *call)
{
    set_blocking(argument_value(call, call->function->target), false);
}

uint16_t stream_flag(CUstream stream)
{
    if (stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
        return stream == CU_STREAM_LEGACY ? CALL_ON_LEGACY_STREAM : CALL_ON_BLOCKING_STREAM;
    const uint64_t now = atomic_load(&generation);
    if (latest.stream != stream || latest.generation != now) {
        pthread_rwlock_rdlock(&lock);
        const bool blocking = key_map_find(&blocking_streams, single_key((uintptr_t)stream));
        pthread_rwlock_unlock(&lock);
        latest.stream = stream;
        latest.generation = now;
        latest.flag = blocking ? CALL_ON_BLOCKING_STREAM : CALL_ON_NON_BLOCKING_STREAM;
    }
    return latest.flag;
}
