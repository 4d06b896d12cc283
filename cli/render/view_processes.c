#include "base/sort.h"
#include "base/units.h"
#include "render/views.h"

#include <string.h>

#define AT(member) offsetof(Process, member)

static const Column columns[] = {
    {"rank", "RANK", CELL_INT, AT(rank), 0},
    {"pid", "PID", CELL_INT, AT(pid), 0},
    {"parent_pid", NULL, CELL_INT, AT(parent_pid), 0},
    {"host", "HOST", CELL_TEXT, AT(host), 6},
    {"h2d_count", NULL, CELL_COUNT, AT(totals.h2d.count), 0},
    {"h2d_bytes", "H→D", CELL_BYTES, AT(totals.h2d.bytes), 0},
    {"d2h_count", NULL, CELL_COUNT, AT(totals.d2h.count), 0},
    {"d2h_bytes", "D→H", CELL_BYTES, AT(totals.d2h.bytes), 0},
    {"collective_count", NULL, CELL_COUNT, AT(totals.collective.count), 0},
    {"collective_bytes", "NCCL", CELL_BYTES, AT(totals.collective.bytes), 1},
    {"waited_for_ns", "WAITED FOR", CELL_NS, AT(waited_for_ns), 1},
    {"launches", "LAUNCHES", CELL_COUNT, AT(totals.launches), 3},
    {"syncs", "SYNCS", CELL_COUNT, AT(totals.syncs), 5},
    {"allocations", NULL, CELL_COUNT, AT(totals.allocations), 0},
    {"peak_device_bytes", "PEAK", CELL_BYTES, AT(totals.peak_device_bytes), 4},
    {"transfer_ns", "IN COPIES", CELL_NS, AT(transfer_ns), 1},
    {"kernel_ns", "IN KERNELS", CELL_NS, AT(kernel_ns), 1},
    {"idle_ns", "IDLE", CELL_NS, AT(idle_ns), 2},
    {"devices", NULL, CELL_TEXT, AT(devices), 0},
    {"command", "COMMAND", CELL_TEXT, AT(command), 7},
    {"recorded_by", NULL, CELL_TEXT, AT(source), 0},
};

typedef struct {
    Measure least_bytes, median_bytes, most_bytes;
    const Process *worst;
} ByteSpread;

/* `figure` is the offset of a Measure in a Process. */
static Measure bytes_of(const void *process, size_t figure)
{
    return G_STRUCT_MEMBER(const Measure, process, figure);
}

static int fewer_bytes_first(const void *a_pointer, const void *b_pointer, void *offset)
{
    const Process *a = *(Process *const *)a_pointer, *b = *(Process *const *)b_pointer;
    const size_t figure = GPOINTER_TO_SIZE(offset);
    const int order = compare_measures(bytes_of(a, figure), bytes_of(b, figure));
    return order != 0 ? order : compare_measures(a->transfer_ns, b->transfer_ns);
}

static ByteSpread byte_spread_of(const GPtrArray *processes, size_t figure)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)processes, NULL, NULL);
    g_ptr_array_sort_with_data(sorted, fewer_bytes_first, GSIZE_TO_POINTER(figure));
    const Process *worst = sorted->pdata[sorted->len - 1];
    return (ByteSpread){bytes_of(sorted->pdata[0], figure),
                        bytes_of(sorted->pdata[(sorted->len - 1) / 2], figure),
                        bytes_of(worst, figure), worst};
}

static void say_matched(Page *page, const Report *report)
{
    const CollectiveTimes *matched = &report->matched;
    const Process *slowest = report->slowest;
    const Measure time_ns = measure_add(matched->wire_ns, matched->waiting_ns);
    if (time_ns == 0)
        return;
    page_say(page, 0, TONE_PLAIN, NULL,
             "%s NCCL kernels matched across ranks spent %s on the wire and %s waiting for the "
             "last rank.",
             show_count(matched->kernels).text,
             show_share(measure_ratio(matched->wire_ns, time_ns)).text,
             show_share(measure_ratio(matched->waiting_ns, time_ns)).text);
    if (slowest != NULL)
        page_say(page, 0, TONE_WARNING, NULL,
                 "The slowest is %s %" G_GINT64_FORMAT " on %s: the others waited %s for it.",
                 is_measured(slowest->rank) ? "rank" : "pid",
                 is_measured(slowest->rank) ? slowest->rank : slowest->pid, slowest->host,
                 show_ns(slowest->waited_for_ns).text);
}

static json_t *matched_json(const Report *report)
{
    const CollectiveTimes *matched = &report->matched;
    const Process *slowest = report->slowest;
    if (matched->kernels == 0)
        return json_null();
    return json_pack("{sososososo}", "kernels", json_measure(matched->kernels), "wire_ns",
                     json_measure(matched->wire_ns), "waiting_ns",
                     json_measure(matched->waiting_ns), "slowest_rank",
                     json_measure(slowest != NULL ? slowest->rank : NOT_MEASURED), "slowest_pid",
                     json_measure(slowest != NULL ? slowest->pid : NOT_MEASURED));
}

/* It says nothing where nothing moved. */
static void say_spread(Page *page, const Report *report, size_t figure, const char *where)
{
    const ByteSpread spread = byte_spread_of(report->active_processes, figure);
    const Process *worst = spread.worst;
    const bool ranked = is_measured(worst->rank);
    if (spread.most_bytes <= 0)
        return;
    if (strcmp(show_bytes(spread.least_bytes).text, show_bytes(spread.most_bytes).text) == 0) {
        page_say(page, 0, TONE_PLAIN, NULL, "Every %s moved %s%s %s.", ranked ? "rank" : "process",
                 spread.least_bytes == spread.most_bytes ? "" : "about ",
                 show_bytes(spread.most_bytes).text, where);
        return;
    }
    page_say(page, 0, TONE_PLAIN, NULL,
             "Each %s moved from %s to %s %s, with a median of %s; the most is %s %" G_GINT64_FORMAT
             " on %s.",
             ranked ? "rank" : "process", show_bytes(spread.least_bytes).text,
             show_bytes(spread.most_bytes).text, where, show_bytes(spread.median_bytes).text,
             ranked ? "rank" : "pid", ranked ? worst->rank : worst->pid, worst->host);
}

void say_process_spread(Page *page, const Report *report)
{
    say_matched(page, report);
    if (report->active_processes->len < 2)
        return;
    say_spread(page, report, AT(bus_bytes), "across the bus");
    if (is_measured(report->totals.collective.bytes))
        say_spread(page, report, AT(totals.collective.bytes), "through NCCL");
}

static void add_spread(json_t *root, const Report *report)
{
    json_object_set_new(root, "matched_collectives", matched_json(report));
    if (report->active_processes->len < 2) {
        json_object_set_new(root, "spread", json_null());
        return;
    }
    ByteSpread spread = byte_spread_of(report->active_processes, AT(bus_bytes));
    json_object_set_new(
        root, "spread",
        json_pack("{sosososososo}", "min_bus_bytes", json_measure(spread.least_bytes),
                  "median_bus_bytes", json_measure(spread.median_bytes), "max_bus_bytes",
                  json_measure(spread.worst->bus_bytes), "worst_rank",
                  json_measure(spread.worst->rank), "worst_pid", json_measure(spread.worst->pid),
                  "worst_host", json_text(spread.worst->host)));
}

static void write_processes(Page *page, const Report *report, const Table *table, bool detailed)
{
    page_table(page, table, detailed);
    if (report->estimated && table->rows->len > 0)
        page_say(page, 0, TONE_FAINT, NULL, "These times are estimates.");
}

const View process_view = {
    .name = "process",
    .key = "processes",
    .rows_offset = offsetof(Report, active_processes),
    .layout = {TABLE_COLUMNS(columns)},
    .write = write_processes,
    .add_json = add_spread,
};
