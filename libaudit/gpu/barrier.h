/* Counts the threads that are inside wrapped calls, and lets one thread keep new calls out while it
 * switches CUPTI. */
#ifndef AUDIT_GPU_BARRIER_H
#define AUDIT_GPU_BARRIER_H

#include <stdbool.h>
#include <stdint.h>

/* Waits while the barrier is closed. The thread that closed it may need a lock that this one holds,
 * such as the loader's, so in the end this goes on anyway, and returns false. */
bool barrier_enter(bool is_work);
void barrier_leave(bool is_work);

/* Counts `more` pieces of work, and returns how many have entered so far. */
uint64_t barrier_count_work(uint64_t more);

/* One thread at a time may close it, from outside. */
void barrier_close(void);
void barrier_open(void);

bool barrier_holds_work(void);
bool barrier_holds_any(void);

#endif
