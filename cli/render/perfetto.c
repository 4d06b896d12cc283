#include "render/perfetto.h"

#include "base/json_io.h"
#include "render/stacks.h"
#include "render/table.h"
#include "report/roofline/ceilings.h"
#include "report/timeline/events.h"

#include <inttypes.h>

enum {
    MOST_LAYERS = 64
};

/* A trace has only processes and threads. Both are numbered afresh, because ids from different
 * hosts collide, and each stream of a device is a thread. */
typedef struct {
    const void *owner; /* a Process, or for a stream its Device */
    Measure number;    /* of the thread or stream */
    guint layer;       /* 0, or more for work that overlaps other work in its stream */
    guint pid, tid;
    Measure free_from_ns;
} Row;

/* What all the events of a tally share, as JSON. */
typedef struct {
    char *call_name, *work_name, *estimate_name, *arguments;
} TallyTexts;

typedef struct {
    FILE *out;
    Clock clock;
    GHashTable *pids;  /* Process to its number */
    GHashTable *rows;  /* Row */
    TallyTexts *texts; /* by tally id; filled on first use */
    uint64_t links;
    const char *separator;
} Trace;

static guint row_hash(const void *key)
{
    const Row *row = key;
    return g_direct_hash(row->owner) ^ g_int64_hash(&row->number) ^ (row->layer << 16);
}

static gboolean row_equal(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    return a->owner == b->owner && a->number == b->number && a->layer == b->layer;
}

/* Takes the reference. The caller frees the result. */
static char *encode(json_t *value)
{
    char *text = json_encode(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_EMBED);
    json_decref(value);
    return text;
}

static void open_event(Trace *trace, char phase, const Row *row, const char *encoded_name)
{
    fprintf(trace->out, "%s{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":%s", trace->separator,
            phase, row->pid, row->tid, encoded_name);
    trace->separator = ",\n";
}

static void write_time(Trace *trace, const char *key, Measure ns)
{
    fprintf(trace->out, ",\"%s\":%" PRId64 ".%03" PRId64, key, ns / 1000, ns % 1000);
}

static void write_title(Trace *trace, const Row *row, const char *of, const char *title)
{
    char *encoded = encode(json_text(title));
    open_event(trace, 'M', row, of);
    fprintf(trace->out, ",\"args\":{\"name\":%s}}", encoded);
    g_free(encoded);
}

static guint pid_of(Trace *trace, const Process *process)
{
    guint pid = GPOINTER_TO_UINT(g_hash_table_lookup(trace->pids, process));
    if (pid == 0) {
        pid = g_hash_table_size(trace->pids) + 1;
        g_hash_table_insert(trace->pids, (Process *)process, GUINT_TO_POINTER(pid));
        g_autofree char *which = process_title(trace->clock.report, process);
        g_autofree char *title = g_strdup_printf("%s (%s)", process->command, which);
        write_title(trace, &(Row){.pid = pid, .tid = pid}, "\"process_name\"", title);
    }
    return pid;
}

/* Returns the row of a thread, or of a stream if `device` is given. */
static Row *row_of(Trace *trace, const Process *process, const Device *device, Measure number,
                   guint layer)
{
    Row key = {.owner = device != NULL ? (const void *)device : process,
               .number = measure_or_zero(number),
               .layer = layer};
    Row *row = g_hash_table_lookup(trace->rows, &key);
    if (row != NULL)
        return row;
    key.pid = pid_of(trace, process);
    key.tid = trace->clock.report->processes->len + g_hash_table_size(trace->rows) + 1;
    row = g_memdup2(&key, sizeof key);
    g_hash_table_add(trace->rows, row);
    g_autofree char *title =
        device == NULL
            ? g_strdup_printf("thread %" PRId64, key.number)
            : g_strdup_printf("GPU %" PRId64 " stream %" PRId64 "%s (%s)", device->ordinal,
                              key.number, layer > 0 ? ", overlapping" : "", device_model(device));
    write_title(trace, row, "\"thread_name\"", title);
    return row;
}

static const TallyTexts *texts_of(Trace *trace, const Tally *tally)
{
    TallyTexts *texts = &trace->texts[tally->id - 1];
    if (texts->arguments != NULL)
        return texts;
    json_t *arguments = json_pack("{ss* ss* ss* ss*}", "site", tally->frame->place, "function",
                                  tally->frame->function, "memory", memory_kind_name(tally->memory),
                                  "error", tally->error);
    json_object_set_new(arguments, "kind", json_text(call_kind_name(tally->kind)));
    g_autofree char *title = tally_title(tally);
    const Shape *shape = tally->shape;
    if (shape != NULL) {
        json_object_set_new(arguments, "kernel", json_text(title));
        json_object_set_new(arguments, "grid",
                            json_sprintf("%" PRId64 ",%" PRId64 ",%" PRId64, shape->grid[0],
                                         shape->grid[1], shape->grid[2]));
        json_object_set_new(arguments, "block",
                            json_sprintf("%" PRId64 ",%" PRId64 ",%" PRId64, shape->block[0],
                                         shape->block[1], shape->block[2]));
    }
    texts->call_name = encode(json_text(tally->api != NULL ? tally->api : title));
    const char *work = shape != NULL ? title : call_kind_label(tally->kind);
    g_autofree char *estimate = g_strconcat(work, " (estimated)", NULL);
    texts->work_name = encode(json_text(work));
    texts->estimate_name = encode(json_text(estimate));
    texts->arguments = encode(arguments);
    return texts;
}

static void write_slice(Trace *trace, const Row *row, const char *encoded_name, Measure start_ns,
                        Measure length_ns)
{
    open_event(trace, 'X', row, encoded_name);
    write_time(trace, "ts", start_ns);
    write_time(trace, "dur", measure_or_zero(length_ns));
}

static void close_slice(Trace *trace, const StoredEvent *event, const char *category,
                        const char *flow)
{
    if (flow != NULL)
        fprintf(trace->out, ",\"bind_id\":\"0x%" PRIx64 "\",\"%s\":true", trace->links, flow);
    fprintf(trace->out, ",\"cat\":\"%s\",\"args\":{%s", category,
            texts_of(trace, event->tally)->arguments);
    if (event->bytes > 0)
        fprintf(trace->out, ",\"bytes\":%" PRId64, event->bytes);
    fputs("}}", trace->out);
}

/* Slices of one row must nest or be apart, or Perfetto drops them. But the branches of a graph,
 * and the copies of a batch, can overlap in one stream. */
static const Row *free_row(Trace *trace, const StoredEvent *event)
{
    const Device *device = event->tally->device;
    Row *row = row_of(trace, device->process, device, event->stream, 0);
    while (row->free_from_ns > event->device_start_ns && row->layer + 1 < MOST_LAYERS)
        row = row_of(trace, device->process, device, event->stream, row->layer + 1);
    row->free_from_ns = MAX(row->free_from_ns, event->device_start_ns + event->device_ns);
    return row;
}

/* A range from nvtxRangeStart need not nest, so it gets a track of its own. */
static void write_started_range(Trace *trace, const Row *row, const char *encoded_name,
                                Measure start_ns, Measure length_ns)
{
    trace->links++;
    for (int end = 0; end <= 1; end++) {
        open_event(trace, end ? 'e' : 'b', row, encoded_name);
        write_time(trace, "ts", end ? start_ns + length_ns : start_ns);
        fprintf(trace->out, ",\"cat\":\"nvtx\",\"id\":\"0x%" PRIx64 "\"}", trace->links);
    }
}

static void write_event(Trace *trace, const StoredEvent *event)
{
    const Tally *tally = event->tally;
    const Process *process = tally->device->process;
    const TallyTexts *texts = texts_of(trace, tally);
    bool called = event->thread > 0, ran = is_measured(event->device_ns);
    trace->links++;
    if (called || !ran) {
        write_slice(trace, row_of(trace, process, NULL, event->thread, 0), texts->call_name,
                    event->start_ns, event->host_ns);
        close_slice(trace, event, "call", ran ? "flow_out" : NULL);
    }
    if (ran) {
        write_slice(trace, free_row(trace, event),
                    event->is_estimated ? texts->estimate_name : texts->work_name,
                    event->device_start_ns, event->device_ns);
        close_slice(trace, event, event->is_estimated ? "estimated" : "device",
                    called ? "flow_in" : NULL);
    }
}

static void write_ranges(Trace *trace)
{
    const Report *report = trace->clock.report;
    g_autoptr(Cursor) range = cursor_open(report->capture, "range_events");
    while (!ferror(trace->out) && cursor_next(range)) {
        const Process *process = report_row(report->processes, cursor_int(range, "process_id"));
        const Row *row = row_of(trace, process, NULL, cursor_int(range, "thread"), 0);
        Measure start_ns = clock_moment_ns(&trace->clock, process, cursor_int(range, "start_ns"));
        Measure length_ns = measure_or_zero(stored_length_ns(cursor_int(range, "length_ns")));
        char *name = encode(json_text(cursor_text(range, "name")));
        if (cursor_int(range, "pushed") != 0) {
            write_slice(trace, row, name, start_ns, length_ns);
            fputs(",\"cat\":\"nvtx\"}", trace->out);
        } else {
            write_started_range(trace, row, name, start_ns, length_ns);
        }
        g_free(name);
    }
}

bool perfetto_write(FILE *out, const Report *report, GError **error)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rows = g_hash_table_new_full(row_hash, row_equal, g_free, NULL);
    g_autofree TallyTexts *texts = g_new0(TallyTexts, report->tallies->len);
    Trace trace = {out, clock_of(report), pids, rows, texts, 0, ""};

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", out);
    write_ranges(&trace);
    g_autoptr(Cursor) events = cursor_open(report->capture, "events");
    StoredEvent event;
    while (!ferror(out) && stored_event_next(&trace.clock, events, &event))
        write_event(&trace, &event);
    fputs("\n]}\n", out);

    for (guint i = 0; i < report->tallies->len; i++) {
        g_free(texts[i].call_name);
        g_free(texts[i].work_name);
        g_free(texts[i].estimate_name);
        g_free(texts[i].arguments);
    }
    return capture_check(report->capture, error);
}
