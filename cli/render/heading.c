/* The line that says which run a report is about. */
#include "base/text.h"
#include "base/units.h"
#include "render/formats.h"

#include <string.h>

#define GAP "    "

GPtrArray *distinct_devices(const Report *report)
{
    GPtrArray *devices = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->devices->len; i++) {
        Device *device = report->devices->pdata[i];
        const char *identity = device->uuid != NULL ? device->uuid : device->name;
        if (identity != NULL && device->process->active && g_hash_table_add(seen, (void *)identity))
            g_ptr_array_add(devices, device);
    }
    return devices;
}

static void add_detail(GString *details, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_detail(GString *details, const char *format, ...)
{
    if (details->len > 0)
        g_string_append(details, GAP);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(details, format, arguments);
    va_end(arguments);
}

static void add_devices(GString *details, const Report *report)
{
    g_autoptr(GPtrArray) devices = distinct_devices(report);
    const char *name = devices->len > 0 ? ((const Device *)devices->pdata[0])->name : NULL;
    for (guint i = 1; i < devices->len; i++) {
        if (g_strcmp0(name, ((const Device *)devices->pdata[i])->name) != 0)
            name = "GPUs";
    }
    g_autofree char *count =
        devices->len > 1 ? g_strdup_printf("%u × ", devices->len) : g_strdup("");
    if (name != NULL)
        add_detail(details, "%s%s%s", report->simulated ? "DRY RUN as " : "", count, name);
    else if (report->simulated)
        add_detail(details, "DRY RUN");
}

char *report_run_details(const Report *report)
{
    const Run *run = &report->summary;
    GString *details = g_string_new(NULL);
    add_devices(details, report);
    if (report->active_processes->len > 1)
        add_detail(details, "%s processes", show_count(report->active_processes->len).text);
    if (!report->simulated && is_measured(run->wall_ns))
        add_detail(details, "%s%s", show_ns(run->wall_ns).text, run->windowed ? " window" : "");
    else if (run->windowed)
        add_detail(details, "a window only");
    if (is_measured(run->exit_signal))
        add_detail(details, "signal %s", show_count(run->exit_signal).text);
    else if (is_measured(run->exit_status))
        add_detail(details, "exit %s", show_count(run->exit_status).text);
    if (report->options.range != NULL)
        add_detail(details, "range %s only", report->options.range);
    return g_string_free(details, FALSE);
}

/* If it is too wide, the program's folder goes first, since the arguments say more. */
static char *fitted_command(const Run *run, size_t width)
{
    const char *const *words = (const char *const *)run->command->pdata;
    g_autofree char *command = text_shell_command(words);
    g_autofree char *whole = text_printable(command);
    const char *slash = words[0] != NULL ? strrchr(words[0], '/') : NULL;
    if (text_width(whole) <= width || slash == NULL || slash - words[0] <= 2)
        return text_shorten(whole, width);
    g_autofree char *program = text_shell_command((const char *[]){slash + 1, NULL});
    g_autofree char *arguments = text_shell_command(words + 1);
    g_autofree char *brief = g_strchomp(g_strdup_printf("…/%s %s", program, arguments));
    g_autofree char *printable = text_printable(brief);
    return text_shorten(printable, width);
}

void page_heading(Page *page, const Report *report)
{
    size_t width = page_line_width(page);
    g_autofree char *command = fitted_command(&report->summary, width);
    g_autofree char *raw_details = report_run_details(report);
    g_autofree char *details = text_printable(raw_details);
    if (text_width(command) + strlen(GAP) + text_width(details) <= width) {
        /* A space already follows the lead. */
        page_say(page, 0, TONE_STRONG, command, "%s%s", *details != '\0' ? &GAP[1] : "", details);
        return;
    }
    page_say(page, 0, TONE_STRONG, NULL, "%s", command);
    page_say(page, 0, TONE_PLAIN, NULL, "%s", details);
}
