/* What happened in each occurrence of one range name, in bounded space.
 *
 * Like occurrences in a row are stored once, so a steady loop takes a few rows however long it
 * runs. Past a limit unlike ones are folded too; their totals and their maxima stay exact. */
#ifndef AUDIT_OCCURRENCES_H
#define AUDIT_OCCURRENCES_H

#include "analysis/event.h"
#include "store/store.h"

typedef struct Occurrences Occurrences;

/* One occurrence, empty so far. */
Occurrences *occurrence_new(void);
void occurrence_observe(Occurrences *occurrence, const Event *event);

typedef struct {
    Store *store;
    int64_t range_id;
    int64_t *rows_written; /* shared by the names of a process */
    int64_t occurrences;
    int64_t spans_written;
    Occurrences *last;
} OccurrenceList;

/* Takes the occurrence. */
void occurrence_list_append(OccurrenceList *list, Occurrences *occurrence, Measure length_ns);
void occurrence_list_finish(OccurrenceList *list);

#endif
