#include "call.h"

#include "dry/runtime/stand_ins.h"
#include "profile.h"
#include "recorder/content.h"
#include "stream_capture.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const bool recorder_library_is_dry = true;

_Thread_local Call this_call;
static _Thread_local cudaError_t last_error;

/* Recursive, because a signal handler may call exit inside a call, and destructors then free. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool started;
static bool forked_after_start; /* such a child cannot use CUDA */
static atomic_uint last_correlation;

void state_lock(void)
{
    pthread_mutex_lock(&lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

bool call_wait(pthread_cond_t *condition, const struct timespec *deadline)
{
    return (deadline ? pthread_cond_timedwait(condition, &lock, deadline)
                     : pthread_cond_wait(condition, &lock)) == 0;
}

uint64_t setting_number(const char *variable, uint64_t fallback)
{
    const char *text = getenv(variable);
    if (!text || *text < '0' || *text > '9')
        return fallback;
    return strtoull(text, NULL, 10);
}

static void after_fork_in_child(void)
{
    forked_after_start = true;
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void describe_run(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
    recorder_describe_source("dry run");
    profile_describe_devices();
    started = true;
}

bool start_recording(void)
{
    static const RecorderSource source = {.mode = MODE_DRY};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (forked_after_start)
        return false;
    bool recording = recorder_start(&source);
    pthread_once(&once, describe_run);
    return recording;
}

/* The name that the program's author knows: __cudaLaunchKernel is cudaLaunchKernel. */
static uint32_t api_of(EntryPoint *entry)
{
    if (entry->api == 0) {
        char name[sizeof entry->name];
        const char *start = entry->name + strspn(entry->name, "_");
        size_t length = strcspn(start, "_");
        memcpy(name, start, length);
        name[length] = '\0';
        entry->api = recorder_string(name);
    }
    return entry->api;
}

cudaError_t call_begin(EntryPoint *entry, const void *caller)
{
    const CallRow *row = entry->row;
    this_call = (Call){.entry = entry, .caller = caller, .saved_errno = errno};
    if (!(row->flags & ROW_PASSIVE) && !forked_after_start) {
        if (!started)
            start_recording();
        /* Unwinding takes the loader's lock, so it comes before ours. */
        bool needs_stack = row->kind != KIND_OTHER || (row->flags & ROW_STACK);
        this_call.record = (CallRecord){
            .kind = (uint16_t)row->kind,
            .flags = row->flags & ROW_ASYNC ? CALL_ASYNC : 0,
            .correlation = ++last_correlation,
            .api = api_of(entry),
            .stack = needs_stack ? recorder_stack(0) : 0,
            .device = (uint32_t)current_device,
        };
        this_call.record.start_ns = recorder_now_ns();
    }
    if (!(row->flags & ROW_UNLOCKED))
        state_lock();
    if (forked_after_start && !(row->flags & (ROW_PASSIVE | ROW_PLAIN)))
        return cudaErrorInitializationError;
    return row->flags & ROW_UNSAFE ? stream_capture_check_unsafe_call() : cudaSuccess;
}

void call_write(CallRecord *record)
{
    record->end_ns = recorder_now_ns();
    if (!recorder_window_is_open()) {
        if (record->kind != KIND_ALLOC && record->kind != KIND_FREE && record->kind != KIND_RESET)
            return;
        record->flags |= CALL_OUTSIDE_WINDOW;
    }
    if (record->error == 0 && (record->kind == KIND_H2D || record->kind == KIND_D2H))
        content_check(record, record->stream);
    recorder_call(record);
    /* The next record of a batch or a graph starts here. */
    this_call.record.start_ns = recorder_now_ns();
}

uintptr_t call_end(uintptr_t result)
{
    unsigned flags = this_call.entry->row->flags;
    if (!(flags & ROW_UNLOCKED))
        state_unlock();
    cudaError_t error = flags & ROW_PLAIN ? cudaSuccess : (cudaError_t)result;
    if (error != cudaSuccess && error != cudaErrorNotReady) {
        last_error = error;
        if (this_call.record.api != 0) {
            if (this_call.record.stack == 0)
                this_call.record.stack = recorder_stack(0);
            this_call.record.error = recorder_string(dry_cudaGetErrorName(error));
            call_write(&this_call.record);
        }
    }
    errno = this_call.saved_errno;
    return result;
}

cudaError_t call_unsupported(const char *feature)
{
    recorder_caveat(CAVEAT_UNSUPPORTED_CALL, this_call.record.stack,
                    "a dry run cannot stand in for %s%s%s; run this program on a GPU",
                    this_call.entry->name, feature ? " with " : "", feature ? feature : "");
    return cudaErrorNotSupported;
}

cudaError_t dry_cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t dry_cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}
