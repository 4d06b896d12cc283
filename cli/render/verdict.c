/* The verdict in words. */
#include "base/text.h"
#include "base/units.h"
#include "render/formats.h"

#include <string.h>

enum {
    BAR_CELLS = 20
};

static char *bar(double share)
{
    static const char *const eighths[] = {"░", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    GString *text = g_string_new(NULL);
    long filled = isfinite(share) ? lround(share * BAR_CELLS * 8) : 0;
    for (long cell = 0; cell < BAR_CELLS; cell++)
        g_string_append(text, eighths[CLAMP(filled - cell * 8, 0, 8)]);
    return g_string_free(g_string_append(text, "  "), FALSE);
}

static bool is_bound_by(const Report *report, const char *bound)
{
    return strcmp(report->verdict.bound, bound) == 0;
}

void page_verdict_headline(Page *page, const Report *report)
{
    const Verdict *verdict = &report->verdict;
    if (verdict->basis == NULL) {
        page_say(page, 0, TONE_WARNING, "NO VERDICT", "  %s",
                 report->simulated ? "a dry run cannot tell for this program"
                 : report->options.range != NULL
                     ? "time is divided for the whole run, not for a range"
                     : "no copy or kernel was timed");
        return;
    }
    Measure window_ns =
        measure_add(measure_add(verdict->kernel_ns, verdict->transfer_ns), verdict->idle_ns);
    double copies = measure_ratio(verdict->transfer_ns, window_ns);
    g_autofree char *bound = g_ascii_strup(verdict->bound, -1);
    g_autofree char *lead = g_strconcat(
        bound, "-BOUND", strcmp(verdict->basis, "estimated") == 0 ? " (estimated)" : "", NULL);
    g_autoptr(GString) shares = g_string_new(NULL);
    g_string_printf(shares, "copies %s  ", show_share(copies).text);
    gssize bar_position = (gssize)shares->len;
    g_string_append_printf(shares, "kernels %s",
                           show_share(measure_ratio(verdict->kernel_ns, window_ns)).text);
    if (is_measured(verdict->idle_ns))
        g_string_append_printf(shares, "  idle %s",
                               show_share(measure_ratio(verdict->idle_ns, window_ns)).text);
    g_autofree char *picture = bar(copies);
    if (strlen(lead) + 3 + text_width(picture) + text_width(shares->str) <= page->width)
        g_string_insert(shares, bar_position, picture);
    page_say(page, 0, is_bound_by(report, "kernel") ? TONE_GOOD : TONE_WARNING, lead, "  %s",
             shares->str);
}

char *report_traffic(const Report *report, bool brief)
{
    GString *text = g_string_new(NULL);
    const Totals *totals = &report->totals;
    Measure copies = measure_add(totals->h2d.count, totals->d2h.count);
    if (copies == 0) {
        g_string_append(text, "No copy crossed the bus.");
    } else {
        g_string_append_printf(text, "%s crossed the bus in %s cop%s",
                               show_bytes(measure_add(totals->h2d.bytes, totals->d2h.bytes)).text,
                               show_count(copies).text, copies == 1 ? "y" : "ies");
        if (!brief && report->working_bytes > 0)
            g_string_append_printf(text, ", to work on %s", show_bytes(report->working_bytes).text);
        g_string_append_c(text, '.');
    }
    Measure migrated = measure_add(totals->migrated_h2d_bytes, totals->migrated_d2h_bytes);
    if (migrated > 0)
        g_string_append_printf(text, " Managed memory migrated another %s.",
                               show_bytes(migrated).text);
    return g_string_free(text, FALSE);
}

static const char *advice(const Report *report)
{
    const Verdict *verdict = &report->verdict;
    const Totals *totals = &report->totals;
    if (is_bound_by(report, "transfer") && measure_add(totals->h2d.count, totals->d2h.count) == 0)
        return "The time goes on copies within or between devices: make fewer, or swap pointers "
               "in their place.";
    if (is_bound_by(report, "transfer") && verdict->avoidable)
        return "The same data crosses again and again: keep it on the device.";
    if (is_bound_by(report, "transfer"))
        return "No needless repeat was found, so there is too little work for each byte: do "
               "more on the device, or stay on the CPU.";
    if (is_bound_by(report, "host") && verdict->on_device_ns > verdict->idle_ns / 2)
        return "Most of the time outside kernels went on memsets and copies within the device.";
    return is_bound_by(report, "host") ? "The GPU mostly waits for the host to give it work."
                                       : NULL;
}

void page_verdict_sentences(Page *page, const Report *report)
{
    const Verdict *verdict = &report->verdict;
    g_autofree char *traffic = report_traffic(report, false);
    g_autoptr(GString) text = g_string_new(traffic);
    if (isfinite(verdict->free_kernels_speedup) && isfinite(verdict->free_transfers_speedup)) {
        g_string_append_printf(text,
                               " Free kernels would make this run %sx faster; free copies, %sx.",
                               show_real(verdict->free_kernels_speedup).text,
                               show_real(verdict->free_transfers_speedup).text);
    }
    if (report->estimated && is_measured(verdict->break_even_launch_ns)) {
        g_string_append_printf(text, " Kernels would have to average %s to match the copies.",
                               show_ns(verdict->break_even_launch_ns).text);
    }
    page_say(page, 0, TONE_PLAIN, NULL, "%s", text->str);
    if (advice(report) != NULL)
        page_say(page, 0, TONE_PLAIN, NULL, "%s", advice(report));
    if (verdict->assumption != NULL)
        page_say(page, 0, TONE_FAINT, NULL, "The estimate assumes that %s.", verdict->assumption);
}

void page_verdict(Page *page, const Report *report)
{
    page_verdict_headline(page, report);
    page_verdict_sentences(page, report);
    say_process_spread(page, report);
}
