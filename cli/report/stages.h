/* The stages of report_build, in order. Each may use what the earlier ones made. */
#ifndef AUDIT_STAGES_H
#define AUDIT_STAGES_H

#include "report/model.h"

/* The "by id" arrays, the kernels and the summary. */
bool rows_build(Report *report, GError **error);
/* Frames' owners and places, and each tally's frame. */
bool places_build(Report *report, GError **error);
/* The ranges. With options.range, also cuts every tally down to what is inside it. */
bool ranges_build(Report *report, GError **error);
/* A dry run's estimated times. */
bool estimates_build(Report *report, GError **error);
bool sites_build(Report *report, GError **error);
/* Totals, for the whole, each process and each kernel. */
bool totals_build(Report *report, GError **error);
bool buffers_build(Report *report, GError **error);
bool caveats_build(Report *report, GError **error);
bool verdict_build(Report *report, GError **error);
bool work_build(Report *report, GError **error);

#endif
