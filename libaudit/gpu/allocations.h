/* Records allocations and frees. */
#ifndef AUDIT_GPU_ALLOCATIONS_H
#define AUDIT_GPU_ALLOCATIONS_H

#include "call.h"

/* The device does not report a replay's allocations and frees, so each counts as its node is made.
 */
void allocations_record_node(DriverCall *call, const Work *node);

#endif
