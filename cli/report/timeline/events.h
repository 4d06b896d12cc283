/* Reads single events from the captures, on one clock that starts with the earliest run. */
#ifndef AUDIT_EVENTS_H
#define AUDIT_EVENTS_H

#include "report/model.h"

typedef struct {
    const Tally *tally;
    Measure thread, stream, count, bytes;
    Measure start_ns, host_ns;
    Measure device_start_ns, device_ns; /* Both are measured, or neither. */
    bool is_estimated;                  /* Those two are estimates. */
} StoredEvent;

typedef struct {
    const Report *report;
    Measure zero_unix_ns;
} Clock;

Clock clock_of(const Report *report);

/* Returns a moment of this process's run, on the common clock. Like `stored_length_ns`, it is never
 * negative and small enough to add to others, whatever the capture holds. */
Measure clock_moment_ns(const Clock *clock, const Process *process, Measure moment_ns);
Measure stored_length_ns(Measure length_ns);

/* Reads the next row of a cursor on `events`. */
bool stored_event_next(const Clock *clock, Cursor *events, StoredEvent *event);

/* Returns "rank 3", or the process id, with its host where there are several runs. The caller frees
 * it. */
char *process_title(const Report *report, const Process *process);

#endif
