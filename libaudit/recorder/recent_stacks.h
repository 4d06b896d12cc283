/* Recognises a stack that this thread has unwound before, without unwinding it again. A return
 * address fixes the size of its frame, and so where the next one is. If the same addresses are at
 * the same distances, the stack is the same. The loads are independent of one another, so checking
 * takes about a tenth of the time. */
#ifndef AUDIT_RECENT_STACKS_H
#define AUDIT_RECENT_STACKS_H

#include "intern.h"

#include <stdbool.h>

typedef struct {
    const uintptr_t *frame; /* of the function that asks */
    uintptr_t return_address;
    uint64_t generation; /* of the loaded modules */
    bool has_script;
    uint64_t script; /* This is a digest of all but the native frames. */
} StackPlace;

typedef struct {
    uint32_t id;     /* This is 0 unless the script's frames are known too. */
    uint32_t layout; /* This is 0 unless the native frames are known. */
    InternKey native_key;
} RecentStack;

/* Fetches what the likeliest next stack will need. Call this well after the last was found. */
void recent_stacks_prefetch(void);

/* Tries only the likeliest stack, and returns its id or 0. */
uint32_t recent_stacks_guess(const StackPlace *place);

RecentStack recent_stacks_find(const StackPlace *place);

/* Finds where the first `wanted` of the stack's return addresses are. Returns their layout, or 0 if
 * that would add much to the cost of the unwinding done so far. */
uint32_t recent_stacks_learn(const StackPlace *place, const uintptr_t *addresses, size_t count,
                             size_t wanted, InternKey native_key);

/* Call this when recent_stacks_find has given no id. */
void recent_stacks_remember(const StackPlace *place, RecentStack stack);

/* A forked child numbers its stacks anew. */
void recent_stacks_forget(void);

#endif
