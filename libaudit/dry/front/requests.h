/* Turns the work of a Request into the model's. The runtime's front comes here too, for the calls
 * whose arguments are laid out as the driver's are. */
#ifndef AUDIT_DRY_REQUESTS_H
#define AUDIT_DRY_REQUESTS_H

#include "calls/request.h"
#include "dry/model/operation.h"
#include "entry.h"

/* An allocation is described as a graph's node. */
Operation describe_work(Work work);

/* Gives a copy, memset, launch or prefetch, or a batch of them, to the request's stream. */
Status submit_request(const Request *request);

/* `place` is what decode_location gives. */
Status get_pool(Handle *pool, Work place, PoolChoice choice);

#endif
