/* Describes a copy, memset or launch, whether it is to run now or is a graph's node. */
#ifndef AUDIT_GPU_WORK_H
#define AUDIT_GPU_WORK_H

#include "call.h"

typedef struct {
    bool host_is_readable; /* The host side may be hashed. */
    Endpoint target;       /* The rows lie here. */
    Extent extent;
} CopyFacts;

typedef struct {
    CallRecord record;
    CopyFacts copy;
} Description;

static inline bool work_is_on_device(const Work *work)
{
    return work->type == WORK_COPY || work->type == WORK_FILL || work->type == WORK_LAUNCH;
}

/* Fills in `description`, whose record has the call's name, stack and device already. A refused
 * call may have any addresses at all, so unless it `was_accepted` only its signature is believed.
 */
void work_describe(Description *description, const Work *work, bool was_accepted);

/* Marks the call's record as timed or untimed, and gives it its stream. */
void work_place(DriverCall *call);

#endif
