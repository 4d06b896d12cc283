/* An edit says what a fix does to a program's calls, in the terms that a replay can act out. */
#ifndef AUDIT_EDIT_H
#define AUDIT_EDIT_H

#include "report/model.h"

enum {
    /* These say what becomes of the calls that stay. */
    CHANGE_UNBLOCKED = 1U << 0,  /* They no longer wait for the device. */
    CHANGE_QUICK = 1U << 1,      /* They take the host no longer than a usual call. */
    CHANGE_OVERLAPPED = 1U << 2, /* Their work runs beside that of every stream. */
    CHANGE_OWN_STREAM = 1U << 3, /* Their work leaves the default stream for the one it serves. */
    /* These say what else goes with each call that is removed. */
    CHANGE_KEEPS_WORK = 1U << 4,    /* Its device work does not: another call takes that on. */
    CHANGE_DISPATCH = 1U << 5,      /* The host's median time between two calls */
    CHANGE_SLOW_DISPATCH = 1U << 6, /* As much host time as a framework's operator may take */
    CHANGE_AFTERMATH = 1U << 7,     /* The host's time with its data, until it next gives work */
    CHANGE_PREPARATION = 1U << 8,   /* The host's time with its data, since the call before */
};

/* What happens to the calls of one tally. */
typedef struct {
    double gone; /* This share of them is no longer made. */
    unsigned flags;
    double bytes_per_ns; /* Unless it is 0, their work runs at this rate. */
    /* The fix removes host code that runs before each call, after the thread's previous GPU work.
     */
    struct {
        double share;   /* It removes this share of the host's time there, */
        double most_ns; /* up to this much for each call, */
        double cost_ns; /* and adds this much of its own. */
        double idle_ns; /* The removed code left the GPU idle for this long in the whole run. */
    } host;
} Change;

/* This maps a Tally to its Change. */
typedef GHashTable Edit;

/* Walk an edit with `for (EditEntry it = edit_entries(edit); edit_next(&it);)`. */
typedef struct {
    Tally *tally;
    const Change *change;
    GHashTableIter position;
} EditEntry;

EditEntry edit_entries(Edit *edit);
bool edit_next(EditEntry *entry);

/* The report owns the result. If that is NULL, the caller frees it with g_hash_table_unref. */
Edit *edit_new(Report *report);

/* Two changes to one tally are taken to remove the same calls, so the larger share counts. The host
 * code that they remove is taken to differ, so those shares add up. */
void edit_add(Edit *edit, const Tally *tally, Change change);
void edit_add_all(Edit *edit, Edit *other);
bool edit_equal(Edit *edit, Edit *other);

/* A rough saving comes from a tally's totals alone, with no replay, so a dry run has one too. It
 * assumes that all the time for which the calls left the GPU idle is saved. It may be NOT_MEASURED.
 */
Measure change_rough_ns(const Tally *tally, const Change *change);

/* Sums that over the edit, and over processes. */
Measure edit_rough_ns(Edit *edit);

#endif
