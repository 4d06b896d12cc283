/* Recovers functions that left the stack by ending in a call.
 *
 * An optimiser turns `void step() { kernel<<<g, b>>>(); }` into a jump, so the line that matters
 * is on no stack. Debug information lists each call's target, which shows the way that was taken.
 */
#ifndef AUDIT_TAIL_CALLS_H
#define AUDIT_TAIL_CALLS_H

#include "symbols/symbols.h"

enum {
    LONGEST_TAIL_CHAIN = 4
};

typedef struct TailCalls TailCalls;

/* The function that a call was seen to reach, known by its symbol or as an API function. Either
 * name may be NULL. */
typedef struct {
    const char *symbol;
    const char *api;
    const GPtrArray *libraries; /* TailCalls: the shared ones that the way may lead through */
} Callee;

typedef struct {
    TailCalls *file;  /* the caller's, or one of the libraries */
    uint64_t address; /* just after the jump */
} Jump;

TailCalls *tail_calls_new(Symbols *symbols);
void tail_calls_free(TailCalls *tail_calls);

/* Fills `chain`, innermost first, with the jumps that lead from the call at
 * `return_address` to the callee, and returns how many. It returns 0 unless exactly one chain
 * leads there. */
size_t tail_calls_between(TailCalls *tail_calls, uint64_t return_address, Callee callee,
                          Jump chain[LONGEST_TAIL_CHAIN]);

#endif
