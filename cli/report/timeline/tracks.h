/* Reads a timeline small enough to put in a page: the whole run in summary, and its first events
 * one by one. Times are on the clock of report/timeline/events.h. */
#ifndef AUDIT_TRACKS_H
#define AUDIT_TRACKS_H

#include "base/time_cells.h"
#include "report/model.h"

typedef struct {
    const Device *device;
    TimeGrid summaries[LANE_END]; /* An empty lane has no cells. */
    GArray *singles[LANE_END];    /* TimeCell */
    bool all_singles;
    Measure singles_until_ns; /* Unless all are there, every event that starts before this is. */
} Track;

typedef struct {
    GArray *tracks; /* Track. They are the busiest devices, in the capture's order. */
    guint devices_left_out;
} Tracks;

Tracks *tracks_read(const Report *report, GError **error);
void tracks_free(Tracks *tracks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracks, tracks_free)

#endif
