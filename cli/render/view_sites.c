#include "base/units.h"
#include "render/views.h"

enum {
    MOST_CALLERS_NOTED = 3,
    MOST_FRAMES_NOTED = 4
};

#define AT(member) offsetof(Site, member)

static const Column columns[] = {
    {NULL, "SITE", CELL_TEXT, AT(frame.place), 0},
    {NULL, "WHAT", CELL_TEXT, AT(kind_label), 0},
    {"kind", NULL, CELL_TEXT, AT(kind_name), 0},
    {"file", NULL, CELL_TEXT, AT(frame.file), 0},
    {"line", NULL, CELL_INT, AT(frame.line), 0},
    {"count", "COUNT", CELL_COUNT, AT(count), 0},
    {"failed", "FAILED", CELL_COUNT, AT(failed), 1},
    {"each_bytes", "EACH", CELL_BYTES, AT(each_bytes), 3},
    {"bytes", "TOTAL", CELL_BYTES, AT(bytes), 0},
    {"time_ns", "TIME", CELL_NS, AT(time_ns), 2},
    {"estimated_ns", "EST. TIME", CELL_NS, AT(estimated_ns), 2},
    {NULL, "LOST", CELL_NS, AT(lost_ns), 6},
    {"gb_per_s", "GB/s", CELL_REAL, AT(gb_per_s), 5},
    {"memory", "MEMORY", CELL_TEXT, AT(memory), 4},
    {"function", "FUNCTION", CELL_TEXT, AT(frame.function), 7},
    {"source", NULL, CELL_TEXT, AT(frame.source), 0},
    {"api", NULL, CELL_TEXT, AT(api), 0},
    {"min_bytes", NULL, CELL_BYTES, AT(min_bytes), 0},
    {"max_bytes", NULL, CELL_BYTES, AT(max_bytes), 0},
    {"host_ns", NULL, CELL_NS, AT(host_ns), 0},
    {"exposed_ns", NULL, CELL_NS, AT(exposed_ns), 0},
    {"idle_after_ns", NULL, CELL_NS, AT(idle_after_ns), 0},
    {"module", NULL, CELL_TEXT, AT(frame.module), 0},
    {"offset", NULL, CELL_INT, AT(frame.offset), 0},
};

static void add_callers(json_t *object, const void *row)
{
    const Site *site = row;
    json_t *callers = json_array();
    for (guint i = 0; i < site->callers->len; i++) {
        const Caller *caller = site->callers->pdata[i];
        json_t *frames = frames_json(caller->frames);
        json_array_append_new(
            callers,
            json_pack("{sosososo}", "count", json_measure(caller->count), "bytes",
                      json_measure(is_measured(site->bytes) ? caller->bytes : NOT_MEASURED),
                      "share", json_figure(caller->share), "frames", frames));
    }
    json_object_set_new(object, "callers", callers);
}

static char *describe_caller(const Caller *caller)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s from", show_share(caller->share).text);
    for (guint depth = 0; depth < MIN(caller->frames->len, MOST_FRAMES_NOTED); depth++) {
        const Frame *frame = caller->frames->pdata[depth];
        g_string_append_printf(text, "%s %s", depth > 0 ? " ←" : "", frame->place);
        if (frame->file != NULL && frame->function != NULL)
            g_string_append_printf(text, " %s", frame->function);
    }
    if (caller->frames->len > MOST_FRAMES_NOTED)
        g_string_append(text, " ← …");
    return g_string_free(text, FALSE);
}

static char **notes(const void *row)
{
    const Site *site = row;
    GPtrArray *lines = g_ptr_array_new();
    if (site->frame.source != NULL)
        g_ptr_array_add(lines, g_strdup(site->frame.source));
    for (guint i = 0; i < MIN(site->callers->len, MOST_CALLERS_NOTED); i++)
        g_ptr_array_add(lines, describe_caller(site->callers->pdata[i]));
    if (site->callers->len > MOST_CALLERS_NOTED)
        g_ptr_array_add(
            lines, g_strdup_printf("and from %u more", site->callers->len - MOST_CALLERS_NOTED));
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}

static void write_sites(Page *page, const Report *report, const Table *table, bool detailed)
{
    page_table(page, table, detailed);
    if (detailed && report->timed && table->rows->len > 0) {
        page_gap(page);
        page_say(
            page, 0, TONE_FAINT, NULL,
            "TIME is on the device, or in the call for sync, alloc and free. LOST is the time on "
            "that line while no kernel ran; for a sync, the idle time that it can have caused.");
    } else if (table->rows->len > 0 && !detailed) {
        page_say(page, 0, TONE_FAINT, NULL, "--by site adds each line's source and callers.");
    }
}

const View site_view = {
    .name = "site",
    .key = "sites",
    .rows_offset = offsetof(Report, sites),
    .layout = {TABLE_COLUMNS(columns), .add_details = add_callers, .notes = notes},
    .write = write_sites,
    .in_overview = true,
};
