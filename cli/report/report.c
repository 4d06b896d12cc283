#include "report/report.h"

#include "report/stages.h"

static bool (*const stages[])(Report *report, GError **error) = {
    rows_build,   places_build,  ranges_build,  estimates_build, sites_build,
    totals_build, buffers_build, caveats_build, verdict_build,   work_build,
};

Report *report_build(const char *const *paths, const ReportOptions *options, GError **error)
{
    g_autoptr(Report) report = report_new(options);
    if ((report->capture = capture_open(paths, error)) == NULL)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        if (!stages[i](report, error))
            return NULL;
    }
    return g_steal_pointer(&report);
}
