/* A timeline small enough to put in a page: the whole run in summary, and its first events one by
 * one. Times are on the clock of report/moments.h. */
#ifndef AUDIT_TRACKS_H
#define AUDIT_TRACKS_H

#include "base/time_cells.h"
#include "report/model.h"

typedef struct {
    const Device *device;
    TimeGrid summaries[LANE_END]; /* no cells where a lane is empty */
    GArray *singles[LANE_END];    /* TimeCell */
    bool all_singles;
    Measure singles_until_ns; /* otherwise, every event that starts before this is there */
} Track;

typedef struct {
    GArray *tracks; /* Track: the busiest devices, in the capture's order */
    guint devices_left_out;
} Tracks;

Tracks *tracks_read(const Report *report, GError **error);
void tracks_free(Tracks *tracks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracks, tracks_free)

#endif
