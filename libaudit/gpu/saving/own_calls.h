/* The driver calls that saving makes for itself, from inside the program's. None is recorded. */
#ifndef AUDIT_CUPTI_OWN_CALLS_H
#define AUDIT_CUPTI_OWN_CALLS_H

#include "driver.h"

#include <time.h>

/* Waits for a stream's work, and returns whether it is done. That work may be waiting for the
 * program's next call, so at the deadline this gives up saving, and nothing waits again. */
bool own_calls_wait(CUstream stream);

/* Returns when a wait that starts now must end, on CLOCK_REALTIME. */
struct timespec own_calls_deadline(void);
void own_calls_give_up_waiting(void);

/* Ends saving in this process, so that no file is written. */
void own_calls_give_up(const char *reason);
bool own_calls_have_given_up(void);

/* Saves the properties of the first device that it is given. */
void own_calls_describe_device(uint32_t ordinal);

/* On some devices the host faults if it touches managed memory while any kernel runs. */
bool own_calls_can_read_managed(void);

#endif
