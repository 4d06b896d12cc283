/* The rules for a call's record on which a run on a GPU and a dry run must agree. */
#ifndef AUDIT_CALLS_H
#define AUDIT_CALLS_H

#include "record.h"

#include <stdbool.h>

/* Says whether to write the record. Outside the window, only a call that begins or ends a buffer's
 * life is written, and this marks it CALL_OUTSIDE_WINDOW. */
bool calls_fit_window(CallRecord *call);

/* Writes a record that fits the window. An upload or download may be hashed first, if its host side
 * is readable. `queue` is any value that identifies the stream. */
void calls_write(CallRecord *call, bool host_is_readable, uint64_t queue);

#endif
