/* The rules for a call's record on which a run on a GPU and a dry run must agree. */
#ifndef AUDIT_CALLS_H
#define AUDIT_CALLS_H

#include "record.h"

#include <stdbool.h>

#define UNKNOWN_DEVICE UINT32_MAX

/* The memory at one end of a copy. */
typedef struct {
    MemoryKind memory;
    uint32_t device;
    bool readable; /* The host can read it safely, so it may be hashed. */
} CopySide;

static inline bool is_host_side(CopySide side)
{
    return side.memory == MEMORY_PAGEABLE || side.memory == MEMORY_PINNED;
}

/* As the driver does, this treats managed memory as the device's side, whatever the call says. */
CallKind calls_copy_direction(CopySide to, CopySide from);

/* Says whether a call of this runtime or driver function is recorded as KIND_SLOW. Queries that
 * libraries make with every launch are not: they take less time than recording them would. */
bool calls_is_slow(const char *name);

/* Says whether to write the record. Outside the window, only a call that begins or ends a buffer's
 * life is written, and this marks it CALL_OUTSIDE_WINDOW. */
bool calls_fit_window(CallRecord *call);

/* Writes a record that fits the window. An upload or download may be hashed first, if its host side
 * is readable. `queue` is any value that identifies the stream. */
void calls_write(CallRecord *call, bool host_is_readable, uint64_t queue);

#endif
