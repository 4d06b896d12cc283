/* Host callbacks, run in order on a thread of their own as the driver runs them.
 *
 * All other work happens at once. So a call that adds a callback waits for it, to keep the stream's
 * order, but only briefly: the callback may need something that the caller has yet to do. */
#ifndef AUDIT_DRY_CALLBACKS_H
#define AUDIT_DRY_CALLBACKS_H

#include "operation.h"

/* Callbacks are numbered from 1. */
typedef uint64_t Ticket;

Status callbacks_add(const HostCall *call, Ticket *ticket);
Ticket callbacks_last(void);
bool callbacks_are_done(Ticket ticket);

/* These two release the lock if they have to wait. */
void callbacks_wait(Ticket ticket);
void callbacks_allow_time(void);

#endif
