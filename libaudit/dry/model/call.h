/* The program's call, as a front hands it to the model, and the lock that it runs under.
 *
 * One lock guards the whole model. A front takes it before it calls any function of this folder. */
#ifndef AUDIT_DRY_CALL_H
#define AUDIT_DRY_CALL_H

#include "recorder/recorder.h"
#include "status.h"

#include <pthread.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
    const char *name; /* Caveats use this to name the function. */
    int device;       /* This was the thread's current device when the call began. */
    /* The call's work goes to the default stream, and it waits for that stream. */
    bool is_blocking;
    bool per_thread_stream; /* A null stream means the thread's own stream, not the legacy one. */
    CallRecord record;      /* The front writes this as it stands if the call fails. */
} Call;

/* Writes the record of something that the call has just done. A call may write several. */
void call_write(Call *call, CallRecord *record);

/* Returns how many copies, memsets and launches there have been. */
uint64_t call_work_count(void);

/* Gives the unsupported-call caveat for the call, or for one feature of it if `feature` is not
 * NULL. Returns the status that the call should end with. */
Status call_unsupported(const Call *call, const char *feature);

void state_lock(void);
void state_unlock(void);
bool state_try_lock(void); /* This gives up after a moment. */

/* Waits without the lock, so anything may have changed by the return. Returns false at the
 * deadline, which is on CLOCK_REALTIME and may be NULL. */
bool state_wait(pthread_cond_t *condition, const struct timespec *deadline);

/* A forked child calls this, since the thread that held the lock is not in the child. */
void state_reset_lock(void);

#endif
