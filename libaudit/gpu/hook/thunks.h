/* Gives one C function many addresses, so that it can stand in for functions whose prototypes are
 * not known. It works on x86-64, and elsewhere makes nothing. Thread-safe. */
#ifndef AUDIT_GPU_THUNKS_H
#define AUDIT_GPU_THUNKS_H

#include "call.h"
#include "recorder/paths.h"

#include <string.h>

enum {
    REGISTER_WORDS = 6,
    STACK_WORDS = 16,
    THUNK_PAGE_BYTES = 4096,
};

typedef struct {
    uintptr_t words[STACK_WORDS];
} StackWords;

/* These are more arguments than any CUDA function has. Those past the real ones mean nothing. */
typedef struct {
    uintptr_t registers[REGISTER_WORDS];
    const StackWords *stack;
    double floats[2];
    const void *caller;
} ForeignCall;

typedef int ThunkHandler(void *context, const ForeignCall *call);
typedef int ThunkEntry(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, StackWords,
                       double, double, double);

/* Defines a ThunkEntry that runs a ThunkHandler. They share a frame, since the processor has
 * forgotten where the outer calls return to by the time that the driver does. */
#define THUNK_ENTRY(entry, handler)                                                             \
    static __attribute__((hot, no_sanitize("address"))) int entry(                              \
        uintptr_t rdi, uintptr_t rsi, uintptr_t rdx, uintptr_t rcx, uintptr_t r8, uintptr_t r9, \
        const StackWords stack, double xmm0, double xmm1, double xmm2)                          \
    {                                                                                           \
        void *context;                                                                          \
        memcpy(&context, &xmm2, sizeof context);                                                \
        StackWords part;                                                                        \
        ForeignCall call = {                                                                    \
            {rdi, rsi, rdx, rcx, r8, r9}, &stack, {xmm0, xmm1}, __builtin_return_address(0)};   \
        if (RARELY((uintptr_t)&stack % THUNK_PAGE_BYTES > THUNK_PAGE_BYTES - sizeof stack))     \
            call.stack = thunk_words(&stack, &part);                                            \
        return handler(context, &call);                                                         \
    }

/* Returns `stack` if it is all readable, and otherwise `part`, with a copy of what is. */
const StackWords *thunk_words(const StackWords *stack, StackWords *part);

/* Returns NULL if there are none left. */
AnyFunction *thunk_make(ThunkEntry *entry, void *context);

static inline int thunk_forward(AnyFunction *function, const ForeignCall *call)
{
    typedef int Function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                         StackWords, double, double);
    const uintptr_t *word = call->registers;
    return ((Function *)function)(word[0], word[1], word[2], word[3], word[4], word[5],
                                  *call->stack, call->floats[0], call->floats[1]);
}

#endif
