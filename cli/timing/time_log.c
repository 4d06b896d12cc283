#include "timing/time_log.h"

enum {
    MOST_MARKS = 1 << 14,
    FIRST_SPACING_NS = 1000
};

TimeLog time_log_new(void)
{
    return (TimeLog){g_array_new(FALSE, FALSE, sizeof(TimeMark)), FIRST_SPACING_NS, 0};
}

static void thin(TimeLog *log)
{
    TimeMark *marks = (TimeMark *)(void *)log->marks->data;
    guint kept = 1, count = log->marks->len;
    log->spacing_ns *= 2;
    for (guint i = 1; i < count; i++) {
        if (i + 1 == count || marks[i + 1].time_ns - marks[kept - 1].time_ns > log->spacing_ns)
            marks[kept++] = marks[i];
    }
    g_array_set_size(log->marks, kept);
}

void time_log_add(TimeLog *log, const TimeMark *mark)
{
    g_array_append_vals(log->marks, mark, 1);
    if (log->marks->len == MOST_MARKS) {
        while (log->marks->len > MOST_MARKS * 3 / 4)
            thin(log);
    }
    log->due_ns = mark->time_ns + log->spacing_ns;
}

static Measure between(Measure from, Measure to, double share)
{
    return from + measure_or_zero(measure_from_real(round((double)(to - from) * share)));
}

TimeMark time_log_at(const TimeLog *log, uint64_t time_ns)
{
    const TimeMark *marks = (const TimeMark *)(const void *)log->marks->data;
    guint next = 0;
    while (next < log->marks->len && marks[next].time_ns <= time_ns)
        next++;
    if (next == 0 || next == log->marks->len)
        return marks[next == 0 ? 0 : next - 1];
    const TimeMark *a = &marks[next - 1], *b = &marks[next];
    double share = (double)(time_ns - a->time_ns) / (double)(b->time_ns - a->time_ns);
    return (TimeMark){time_ns,
                      a->gaps + (uint64_t)((double)(b->gaps - a->gaps) * share),
                      {between(a->totals.kernel_ns, b->totals.kernel_ns, share),
                       between(a->totals.transfer_ns, b->totals.transfer_ns, share),
                       between(a->totals.idle_ns, b->totals.idle_ns, share)}};
}
