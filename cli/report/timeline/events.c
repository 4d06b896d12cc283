#include "report/timeline/events.h"

static const Measure LONGEST_NS = INT64_MAX / 8;

Clock clock_of(const Report *report)
{
    Clock clock = {report, INT64_MAX};
    for (guint i = 0; i < report->runs->len; i++) {
        const Run *run = report->runs->pdata[i];
        clock.zero_unix_ns = MIN(clock.zero_unix_ns, run->started_unix_ns);
    }
    return clock;
}

Measure stored_length_ns(Measure length_ns)
{
    return is_measured(length_ns) ? CLAMP(length_ns, 0, LONGEST_NS) : NOT_MEASURED;
}

Measure clock_moment_ns(const Clock *clock, const Process *process, Measure moment_ns)
{
    return stored_length_ns(process->run->started_unix_ns - clock->zero_unix_ns) +
           CLAMP(moment_ns, 0, LONGEST_NS);
}

bool stored_event_next(const Clock *clock, Cursor *events, StoredEvent *event)
{
    if (!cursor_next(events))
        return false;
    const Tally *tally = report_row(clock->report->tallies, cursor_int(events, "tally_id"));
    const Process *process = tally->device->process;
    Measure start_ns = cursor_int(events, "start_ns");
    *event = (StoredEvent){
        .tally = tally,
        .thread = cursor_int(events, "thread"),
        .stream = cursor_int(events, "stream"),
        .count = cursor_int(events, "count"),
        .bytes = cursor_int(events, "bytes"),
        .start_ns = clock_moment_ns(clock, process, start_ns),
        .host_ns = stored_length_ns(cursor_int(events, "host_ns")),
        .device_start_ns = NOT_MEASURED,
        .device_ns = stored_length_ns(cursor_int(events, "device_ns")),
        .is_estimated = cursor_int(events, "estimated") > 0,
    };
    if (is_measured(event->device_ns)) {
        start_ns = measure_add(start_ns, cursor_int(events, "device_delay_ns"));
        event->device_start_ns = clock_moment_ns(clock, process, start_ns);
    }
    return true;
}

char *process_title(const Report *report, const Process *process)
{
    if (is_measured(process->rank))
        return g_strdup_printf("rank %" G_GINT64_FORMAT, process->rank);
    if (report->runs->len > 1)
        return g_strdup_printf("%s pid %" G_GINT64_FORMAT, process->host, process->pid);
    return g_strdup_printf("pid %" G_GINT64_FORMAT, process->pid);
}
