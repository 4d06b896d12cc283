/* What happens around every stand-in: the lock, the last error and the call's record.
 *
 * A stand-in has its runtime function's signature and just returns its result. It runs under the
 * one lock that guards all of the dry run's state. */
#ifndef AUDIT_DRY_CALL_H
#define AUDIT_DRY_CALL_H

#include "recorder/recorder.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    ROW_ASYNC = 1U << 0,    /* a launch, or the asynchronous form of a call */
    ROW_BLOCKING = 1U << 1, /* shares its stand-in with that form, but passes no stream */
    ROW_STACK = 1U << 2,    /* needs its stack although it has no kind */
    ROW_UNSAFE = 1U << 3,   /* forbidden while a stream is being captured */
    ROW_PLAIN = 1U << 4,    /* its result is not an error of this call's own */
    ROW_PASSIVE = 1U << 5,  /* is no use of CUDA, so starts no recording */
    ROW_UNLOCKED = 1U << 6, /* touches nothing shared */
    ROW_CUDA_12 = 1U << 7,  /* for that major version only */
    ROW_CUDA_13 = 1U << 8,
};

typedef struct {
    const char *name;
    void (*stand_in)(void);
    CallKind kind; /* of its record, until the stand-in knows better */
    unsigned flags;
} CallRow;

/* One function of one loaded runtime. */
typedef struct {
    const CallRow *row;
    char name[64];
    int major; /* the runtime's version */
    bool per_thread_stream;
    _Atomic uint32_t api; /* the name's string id, once known */
} EntryPoint;

typedef struct {
    const EntryPoint *entry;
    const void *caller;
    CallRecord record; /* written as it stands if the call fails */
    int saved_errno;
} Call;

extern _Thread_local Call this_call;

/* NULL if the table has no such call. */
const CallRow *call_row_named(const char *name, int major);
extern const CallRow unsupported_row;
extern const CallRow driver_row;

/* The stand-in runs only if call_begin returns cudaSuccess. call_end follows either way, and
 * returns the result that it is given. */
cudaError_t call_begin(EntryPoint *entry, const void *caller);
uintptr_t call_end(uintptr_t result);

/* Starts the recorder and describes the devices, once. False if nothing is being recorded. */
bool start_recording(void);

/* Writes a record, made from this_call.record, of something that has just been done. */
void call_write(CallRecord *record);

/* Gives the unsupported-call caveat for this call, or for `feature` of it, and the error to
 * return. */
cudaError_t call_unsupported(const char *feature);

/* Waits without the lock, so anything may have changed by the return. False at the deadline, which
 * is on CLOCK_REALTIME and may be NULL. */
bool call_wait(pthread_cond_t *condition, const struct timespec *deadline);
void state_lock(void);
void state_unlock(void);

/* A whole number from the environment, or the fallback. */
uint64_t setting_number(const char *variable, uint64_t fallback);

/* Stores a result for the program. */
#define GIVE(pointer, value) \
    ((pointer) ? (*(pointer) = (value), cudaSuccess) : cudaErrorInvalidValue)

#endif
