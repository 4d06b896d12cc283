/* Tells a signal that was sent to audit's whole process group from one sent to audit alone. */
#ifndef AUDIT_GROUP_SIGNALS_H
#define AUDIT_GROUP_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

/* Starts the witness (witness/witness.h). Without one, every signal seems to be audit's alone. */
void group_signals_watch(void);
void group_signals_stop(void);

/* Whether the signal went to the whole group. Call it once for each signal, from the handler, with
 * all signals blocked. */
bool group_signals_include(const siginfo_t *received);

#endif
