#include "report/memory.h"

enum {
    MOST_LEVELS = 256
};

static void set_paging_unmeasured(Totals *totals)
{
    totals->migrated_h2d_bytes = totals->migrated_d2h_bytes = NOT_MEASURED;
    totals->cpu_faults = totals->gpu_faults = NOT_MEASURED;
}

static void set_unmeasured(Totals *totals)
{
    totals->peak_device_bytes = totals->leaked_bytes = NOT_MEASURED;
    set_paging_unmeasured(totals);
}

static void add_row(Totals *totals, Cursor *row)
{
    totals->peak_device_bytes = MAX(totals->peak_device_bytes, cursor_int(row, "peak_bytes"));
    if (cursor_int(row, "whole_life") != 0)
        totals->leaked_bytes = 0;
    totals->migrated_h2d_bytes =
        measure_add(totals->migrated_h2d_bytes, cursor_int(row, "migrated_h2d_bytes"));
    totals->migrated_d2h_bytes =
        measure_add(totals->migrated_d2h_bytes, cursor_int(row, "migrated_d2h_bytes"));
    totals->cpu_faults = measure_add(totals->cpu_faults, cursor_int(row, "cpu_faults"));
    totals->gpu_faults = measure_add(totals->gpu_faults, cursor_int(row, "gpu_faults"));
}

void memory_totals_build(Report *report)
{
    set_unmeasured(&report->totals);
    for (guint i = 0; i < report->processes->len; i++)
        set_unmeasured(&((Process *)report->processes->pdata[i])->totals);
    /* None of them belongs to a call, so none can be placed inside a range. */
    if (report->options.range != NULL)
        return;
    g_autoptr(Cursor) row = cursor_open(report->capture, "memory_totals");
    while (cursor_next(row)) {
        Process *process = report_row(report->processes, cursor_int(row, "process_id"));
        add_row(&process->totals, row);
        /* An idle launcher's zeros must not stand in for what the others could not measure. */
        if (process->active || report->active_processes->len == 0)
            add_row(&report->totals, row);
    }
}

void memory_drop_partial_paging(Report *report)
{
    if (report_has_caveat(report, CAVEAT_MANAGED_UNMEASURED))
        set_paging_unmeasured(&report->totals);
}

const Process *memory_peak_process(const Report *report)
{
    Measure peak_bytes = report->totals.peak_device_bytes;
    for (guint i = 0; is_measured(peak_bytes) && i < report->processes->len; i++) {
        const Process *process = report->processes->pdata[i];
        if (process->totals.peak_device_bytes == peak_bytes)
            return process;
    }
    return NULL;
}

GArray *memory_levels_over_time(const Report *report)
{
    GArray *levels = g_array_new(FALSE, FALSE, sizeof(MemoryLevel));
    const Process *process = memory_peak_process(report);
    g_autoptr(Cursor) row = cursor_open(report->capture, "memory_levels");
    while (levels->len < MOST_LEVELS && cursor_next(row)) {
        MemoryLevel level = {cursor_int(row, "time_ns"), cursor_int(row, "peak_bytes"),
                             cursor_int(row, "bytes")};
        if (report_row(report->processes, cursor_int(row, "process_id")) == process)
            g_array_append_val(levels, level);
    }
    return levels;
}
