/* Takes the calling thread's return addresses, with libunwind or else with the C library. The
 * latter is many times slower, which shows on each stack that recent_stacks.h misses. */
#ifndef AUDIT_UNWINDER_H
#define AUDIT_UNWINDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Takes the loader's lock, so call it with no lock held. */
void unwinder_load(void);

/* libunwind never forgets the layout of a frame that it has seen at an address. `code_replaced`
 * says that other code may be there now. */
size_t unwinder_backtrace(uintptr_t *addresses, size_t capacity, bool code_replaced);

#endif
