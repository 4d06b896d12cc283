#include "streams.h"

#include "host/sampler.h"
#include "record.h"
#include "recorder/digest.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"
#include "recorder/thread.h"

#include <stdatomic.h>

enum {
    CACHED_STREAMS = 8 /* Thread-local space is scarce in a library that is loaded late. */
};

/* The key of a default stream is made of its handle and its context's id. */
typedef struct {
    KeyRange key;
    CUstream handle;
    Context context;
} Stream;

typedef struct {
    uint64_t key;
    uint32_t generation;
    StreamFacts facts;
} CachedStream;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap streams = {.value_bytes = sizeof(Stream)};
static atomic_int capture_count;
static atomic_bool has_unseen_work;
static _Atomic uint32_t per_thread_user; /* This thread has used its own default stream. */

/* While this stands, threads answer from their caches and share no lock. */
static _Atomic uint32_t generation = 1;
static _Thread_local CachedStream cache[CACHED_STREAMS];

static bool is_default(CUstream stream)
{
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

void streams_note_capture(bool begins)
{
    if (begins)
        capture_count++;
    else if (capture_count > 0) /* An unknown function may have begun it. */
        capture_count--;
}

bool streams_have_capture(void)
{
    return capture_count > 0;
}

bool streams_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return RARELY(streams_have_capture()) && stream != CU_STREAM_LEGACY &&
           driver.cuStreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

StreamCapture streams_capture_of(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const void *edges = NULL;
    StreamCapture it = {0};
    const CUresult result = driver.cuStreamGetCaptureInfo_v3 != NULL
                                ? driver.cuStreamGetCaptureInfo_v3(stream, &status, NULL, &it.graph,
                                                                   &it.newest, &edges, &it.count)
                                : driver.cuStreamGetCaptureInfo_v2(stream, &status, NULL, &it.graph,
                                                                   &it.newest, &it.count);
    return result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? it
                                                                               : (StreamCapture){0};
}

void streams_note_unseen_work(void)
{
    has_unseen_work = true;
}

/* Only its own thread can ask about a per-thread stream. */
static void note_per_thread_user(void)
{
    uint32_t user = 0;
    if (!atomic_compare_exchange_strong(&per_thread_user, &user, thread_id()) &&
        user != thread_id())
        streams_note_unseen_work();
}

static SELDOM StreamFacts ask_driver(CUstream handle, uint64_t key, Context context)
{
    unsigned long long id = 0;
    unsigned flags = 0;
    CUcontext owner = context.handle;
    (void)driver.cuStreamGetId(handle, &id);
    if (!is_default(handle)) {
        (void)driver.cuStreamGetFlags(handle, &flags);
        if (driver.cuStreamGetCtx(handle, &owner) == CUDA_SUCCESS && owner != context.handle)
            context = contexts_describe(owner);
    } else if (handle == CU_STREAM_PER_THREAD) {
        note_per_thread_user();
    }
    pthread_mutex_lock(&lock);
    Stream *stream = key_map_obtain(&streams, single_key(key));
    if (stream != NULL)
        *stream = (Stream){stream->key, handle, context};
    else
        streams_note_unseen_work();
    pthread_mutex_unlock(&lock);
    return (StreamFacts){(uint32_t)id, (uint16_t)context.device,
                         handle == CU_STREAM_LEGACY       ? CALL_ON_LEGACY_STREAM
                         : flags & CU_STREAM_NON_BLOCKING ? CALL_ON_NON_BLOCKING_STREAM
                                                          : CALL_ON_BLOCKING_STREAM};
}

StreamFacts streams_describe(CUstream stream, Context current)
{
    const uint64_t key = (uintptr_t)stream + (uint64_t)is_default(stream) * current.id * 8;
    const uint32_t now = atomic_load_explicit(&generation, memory_order_acquire);
    CachedStream *cached = &cache[digest_slot(key, CACHED_STREAMS)];
    if (RARELY(cached->key != key || cached->generation != now)) {
        if (streams_is_capturing(stream))
            return (StreamFacts){.device = (uint16_t)current.device};
        sampler_watch_this_thread(); /* Every thread that feeds the device comes by here. */
        *cached = (CachedStream){key, now, ask_driver(stream, key, current)};
    }
    return cached->facts;
}

/* A query would spoil a capture, even one on another stream. */
static bool is_idle(const Stream *stream)
{
    CUcontext context = stream->context.handle;
    if (streams_have_capture() || driver.cuCtxPushCurrent_v2(context) != CUDA_SUCCESS)
        return false;
    CUstreamCaptureMode mode =
        CU_STREAM_CAPTURE_MODE_RELAXED; /* Another thread may just begin one. */
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode);
    const CUresult result = driver.cuStreamQuery(stream->handle);
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode);
    (void)driver.cuCtxPopCurrent_v2(&context);
    return result == CUDA_SUCCESS;
}

void streams_forget(CUstream handle, bool idleness_matters)
{
    if (is_default(handle))
        return;
    pthread_mutex_lock(&lock);
    const Stream *stream = key_map_find(&streams, single_key((uintptr_t)handle));
    if (stream != NULL) {
        if (idleness_matters && !has_unseen_work && !is_idle(stream))
            streams_note_unseen_work();
        key_map_remove(&streams, stream->key);
        generation++;
    }
    pthread_mutex_unlock(&lock);
}

void streams_forget_context(uint32_t context_id)
{
    pthread_mutex_lock(&lock);
    for (const Stream *stream = key_map_first_from(&streams, 0); stream != NULL;) {
        const KeyRange key = stream->key;
        if (stream->context.id == context_id)
            key_map_remove(&streams, key);
        stream = key_map_first_from(&streams, key.last + 1);
    }
    generation++;
    pthread_mutex_unlock(&lock);
}

bool streams_are_idle(void)
{
    if (has_unseen_work || (per_thread_user != 0 && per_thread_user != thread_id()))
        return false;
    pthread_mutex_lock(&lock);
    const Stream *stream = key_map_first_from(&streams, 0);
    while (stream != NULL && is_idle(stream))
        stream = key_map_first_from(&streams, stream->key.last + 1);
    pthread_mutex_unlock(&lock);
    return stream == NULL && !streams_have_capture();
}
