/* What happens around every stand-in, whichever API it belongs to.
 *
 * A stand-in takes the arguments of the function that it replaces. It runs between call_begin and
 * call_end, under the model's lock. It is a function of the model, or hands `this_call` to one. */
#ifndef AUDIT_DRY_ENTRY_H
#define AUDIT_DRY_ENTRY_H

#include "dry/model/call.h"

enum {
    ROW_ASYNC = 1U << 0,    /* It is a launch, or the asynchronous form of a call. */
    ROW_BLOCKING = 1U << 1, /* It shares that form's stand-in, but passes no stream. */
    ROW_STACK = 1U << 2,    /* It needs its stack although it has no kind. */
    ROW_UNSAFE = 1U << 3,   /* It is forbidden during a stream capture. */
    ROW_PLAIN = 1U << 4,    /* Its result does not say that this call failed. */
    ROW_PASSIVE = 1U << 5,  /* It makes no use of CUDA, so it starts no recording. */
    ROW_UNLOCKED = 1U << 6, /* It touches nothing that threads share. */
    ROW_CUDA_12 = 1U << 7,  /* The row holds for that major version only. */
    ROW_CUDA_13 = 1U << 8,
    ROW_MODEL = 1U << 9,   /* The stand-in takes `this_call` before the program's arguments. */
    ROW_DRIVER = 1U << 10, /* It fails until CUDA has been started. */
};

/* This form of the call lacks the stand-in's parameter at `position`, which is given 0. Positions
 * count from 0, after the Call if there is one. A row that has this flag or ROW_MODEL must take
 * only integers and pointers, since its arguments are moved along as words. */
#define ROW_ZERO(position) (1U << (16 + (position)))

#define MAX_ARGUMENT_WORDS 24

typedef struct {
    const char *name;
    void (*stand_in)(void);
    CallKind kind; /* The record has this kind until the model knows better. */
    unsigned flags;
    /* Tells the API that a call failed, turns the status into the API's own, and returns its name.
     * ROW_PLAIN needs none. */
    const char *(*note_failure)(Status *status);
} CallRow;

/* One function of one loaded library. */
typedef struct {
    const CallRow *row;
    const void *code; /* This is where a redirected function is. */
    char name[64];
    int major, version; /* Only the runtime's functions have these, such as 12 and 12040. */
    bool per_thread_stream;
    _Atomic uint32_t api;  /* This is the name's string id, or 0 before the first call. */
    _Atomic CallKind kind; /* This is its records' kind, or 0 before the first call. */
} EntryPoint;

/* These describe the call that this thread is in. */
extern _Thread_local Call this_call;
extern _Thread_local const EntryPoint *this_entry;
extern _Thread_local const void *this_caller;

extern _Thread_local int current_device;
extern _Atomic unsigned
    runtime_devices; /* This has a bit for each device that a runtime has used. */

extern _Atomic bool is_exiting;

/* Takes a symbol's name, which may end with _ptsz or _ptds. */
void entry_set_name(EntryPoint *entry, const char *symbol);

/* Returns an integer or pointer argument of the call, as the program gave it. */
uintptr_t call_word(unsigned position);

/* These stand-ins serve any API. */
Status accept_call(void);
Status refuse_call(void);
Status start_profiler(void);
Status stop_profiler(void);

/* The stand-in runs only if call_begin returns STATUS_OK. call_end follows either way, and returns
 * the result that it is given. */
Status call_begin(EntryPoint *entry, const void *caller);
uintptr_t call_end(uintptr_t result);

/* Turns the arguments that the program gave into those that the stand-in takes. */
void call_arrange(const uintptr_t given[MAX_ARGUMENT_WORDS], uintptr_t words[MAX_ARGUMENT_WORDS]);

/* Starts the recorder and describes the devices, once. Returns false if nothing is being recorded.
 */
bool start_recording(void);

#endif
