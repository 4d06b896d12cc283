/* One wrapped driver call, as its handlers see it. */
#ifndef AUDIT_GPU_CALL_H
#define AUDIT_GPU_CALL_H

#include "calls/table.h"
#include "contexts.h"
#include "pointers.h"

typedef void AnyFunction(void);

typedef enum {
    WEIGHT_UNKNOWN, /* The function has not been called yet. */
    WEIGHT_MINOR,
    WEIGHT_MAJOR
} CallWeight;

/* One function that the driver exports. */
typedef struct {
    AnyFunction *real;
    Action action;
    CallKind kind;
    CallForm form;
    bool per_thread_stream;
    bool is_loading;      /* A runtime calls it for itself, to load the program's kernels. */
    bool is_unknown_work; /* Its name says that it should be counted, but it has no row. */
    bool hides_streams; /* After it, asking the streams may not tell whether the device is idle. */
    _Atomic CallWeight weight;
    _Atomic uint32_t api; /* This is the name's string id, or 0 before it is first needed. */
    char name[MAX_FUNCTION_NAME_BYTES]; /* as users write it */
} DriverFunction;

typedef struct {
    DriverFunction *function;
    const Request *request;
    uintptr_t caller;
    uintptr_t depth; /* The wrapper sets this, to its caller's stack pointer. */
    CUresult result;
    bool is_minor; /* What follows is filled in only if it fails or takes long. */
    bool is_in_window;
    bool is_timed;    /* CUPTI is timing the device as the call is made. */
    bool is_counting; /* It is a launch that is being replayed for hardware counters. */
    bool is_recorded;
    CUstream stream; /* The two default streams are under their explicit names. */
    Context context;
    Allocation being_freed;
    CallRecord record; /* A handler adds what the request says. */
} DriverCall;

typedef void Handler(DriverCall *call);

static inline bool call_succeeded(const DriverCall *call)
{
    return call->result == CUDA_SUCCESS;
}

/* Returns the address or handle that the call made, or 0 if it failed. */
uint64_t call_made(const DriverCall *call);

/* Gives the record its name and its stack, unless it has them. */
void call_take_stack(DriverCall *call);

/* Writes the record of a call that gives the device no work, or of any failure, if it is one to
 * keep. */
void call_record(DriverCall *call);

/* Counts the failures that this thread's calls have recorded. */
void call_count_failure(void);
unsigned call_failure_count(void);

#endif
