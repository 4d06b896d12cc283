/* Gathers the gaps between tallies into one for each pair of lines and phase. */
#include "base/sort.h"
#include "report/host.h"
#include "report/phases.h"

enum {
    LEAST_REPEATS = 16 /* Outside a loop, a gap recurs if it comes this often. */
};

static const double MOSTLY = 0.5;

static guint hash_end(const Tally *tally)
{
    return tally != NULL ? frame_hash(tally->frame) + g_direct_hash(tally->asker) +
                               g_direct_hash(tally_package_line(tally))
                         : 0;
}

static bool same_end(const Tally *a, const Tally *b)
{
    return a == NULL || b == NULL
               ? a == b
               : a->asker == b->asker && tally_package_line(a) == tally_package_line(b) &&
                     frame_equal(a->frame, b->frame);
}

static guint hash_gap(const void *pointer)
{
    const Gap *gap = pointer;
    return hash_end(gap->after) * 31 + hash_end(gap->before) + gap->phase;
}

static gboolean equal_gaps(const void *left, const void *right)
{
    const Gap *a = left, *b = right;
    return a->phase == b->phase && same_end(a->after, b->after) && same_end(a->before, b->before);
}

static const Tally *tally_with(const Report *report, int64_t id)
{
    return id > 0 ? report_row(report->tallies, id) : NULL;
}

static void add_sum(const Report *report, Gap *gap, const GapSum *sum)
{
    Measure inside_ns = measure_add(sum->in_calls_ns, sum->on_device_ns);
    if (inside_ns > gap->inside_ns && sum->inside > 0) {
        gap->inside_ns = inside_ns;
        gap->inside = tally_with(report, sum->inside);
    }
    gap->longest_ns = MAX(gap->longest_ns, sum->longest_ns);
    measure_add_to(&gap->count, sum->count);
    measure_add_to(&gap->idle_ns, sum->idle_ns);
    measure_add_to(&gap->launching_ns, sum->launching_ns);
    measure_add_to(&gap->in_calls_ns, sum->in_calls_ns);
    measure_add_to(&gap->on_device_ns, sum->on_device_ns);
    measure_add_to(&gap->tracing_ns, sum->tracing_ns);
}

static const char *place_of(Report *report, const Tally *tally)
{
    if (tally == NULL)
        return "(other calls)";
    const char *place = tally_line(tally)->place;
    return tally_package_line(tally) != NULL
               ? report_text(report, "%s via %s", place, tally->via->place)
               : place;
}

static const char *inside_text(Report *report, const Tally *inside)
{
    if (inside == NULL)
        return "inside CUDA calls";
    const char *api = inside->api != NULL ? inside->api : call_kind_label(inside->kind);
    if (inside->via != NULL && inside->via->owner.framework == FRAMEWORK_VENDOR)
        api = inside->via->function;
    return report_text(report, "inside %s at %s", api, tally_line(inside)->place);
}

static const HostLine *main_line_of(const Gap *gap)
{
    const HostLine *line = gap->host != NULL ? gap->host->pdata[0] : NULL;
    return line != NULL && line->main->stack != NULL && line->samples >= LEAST_HOST_SAMPLES ? line
                                                                                            : NULL;
}

static void name_cause(Report *report, Gap *gap)
{
    /* Every gap includes some launch overhead, so that counts for half. */
    Measure most_ns =
        MAX(MAX(gap->host_ns, gap->launching_ns / 2), MAX(gap->in_calls_ns, gap->on_device_ns));
    if (most_ns == gap->launching_ns / 2) {
        gap->cause = CAUSE_LAUNCHES;
        gap->cause_text = "launch overhead";
    } else if (most_ns == gap->host_ns) {
        gap->cause = CAUSE_HOST;
        const HostLine *line = gap->main_line = main_line_of(gap);
        gap->cause_text =
            line != NULL ? report_text(report, "%s at %s%s", line->doing, line->main->frame->place,
                                       line->share < MOSTLY ? ", among other lines" : "")
                         : "host code";
    } else {
        gap->cause = most_ns == gap->in_calls_ns ? CAUSE_CALLS : CAUSE_ON_DEVICE;
        gap->cause_text = inside_text(report, gap->inside);
    }
}

static void finish_gap(Report *report, Gap *gap)
{
    Measure explained_ns = measure_add(measure_add(gap->launching_ns, gap->tracing_ns),
                                       measure_add(gap->in_calls_ns, gap->on_device_ns));
    Measure devices =
        report->loop != NULL ? report->loop->devices : MAX(report->active_processes->len, 1);
    gap->host_ns = MAX(gap->idle_ns - explained_ns, 0);
    gap->each_ns = gap->idle_ns / MAX(gap->count, 1);
    gap->recurs = report->loop != NULL ? gap->phase == PHASE_LOOP && gap->count > devices
                                       : gap->count >= LEAST_REPEATS * devices;
    gap->phase_name = phase_name(gap->phase);
    gap->after_place = place_of(report, gap->after);
    gap->before_place = place_of(report, gap->before);
    name_cause(report, gap);
    gap->cause_name = (const char *[]){"host", "launches", "calls", "on-device"}[gap->cause];
}

static int recurring_and_longest_first(const void *left, const void *right)
{
    const Gap *a = *(Gap *const *)left, *b = *(Gap *const *)right;
    return a->recurs != b->recurs ? b->recurs - a->recurs
                                  : compare_measures(b->idle_ns, a->idle_ns);
}

static void add_samples(Report *report, GHashTable *by_lines)
{
    g_autoptr(GHashTable) stacks_by_gap =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(Cursor) row = cursor_open(report->capture, "host_samples");
    while (cursor_next(row)) {
        const Gap key = {.after = report_row(report->tallies, cursor_int(row, "after_tally_id")),
                         .before = report_row(report->tallies, cursor_int(row, "before_tally_id")),
                         .phase = phase_named(cursor_text(row, "phase"))};
        Gap *gap = g_hash_table_lookup(by_lines, &key);
        if (gap == NULL || cursor_int(row, "weight_ns") == 0)
            continue;
        if (!g_hash_table_contains(stacks_by_gap, gap))
            g_hash_table_insert(stacks_by_gap, gap, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(stacks_by_gap, gap), host_stack_read(report, row, gap));
    }
    report->has_host_samples = g_hash_table_size(stacks_by_gap) > 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, stacks_by_gap);
    for (void *gap, *stacks; g_hash_table_iter_next(&each, &gap, &stacks);) {
        host_stacks_share_out(stacks, ((Gap *)gap)->idle_ns);
        ((Gap *)gap)->host = host_lines(report, stacks);
    }
}

void gaps_build(Report *report, const GArray *sums)
{
    g_autoptr(GHashTable) by_lines = g_hash_table_new(hash_gap, equal_gaps);
    for (guint i = 0; i < sums->len; i++) {
        const GapSum *sum = &g_array_index(sums, GapSum, i);
        Gap key = {.after = tally_with(report, sum->after),
                   .before = tally_with(report, sum->before),
                   .phase = sum->phase};
        Gap *gap = g_hash_table_lookup(by_lines, &key);
        if (gap == NULL) {
            gap = report_own(report, g_memdup2(&key, sizeof key), g_free);
            g_hash_table_add(by_lines, gap);
            g_ptr_array_add(report->gaps, gap);
        }
        add_sum(report, gap, sum);
    }
    add_samples(report, by_lines);
    for (guint i = 0; i < report->gaps->len; i++)
        finish_gap(report, report->gaps->pdata[i]);
    g_ptr_array_sort(report->gaps, recurring_and_longest_first);
}
