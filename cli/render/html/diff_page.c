#include "render/html/html.h"

#include "base/text.h"
#include "base/units.h"
#include "render/diff.h"
#include "render/diff_summary.h"
#include "render/formats.h"
#include "render/gate.h"

static void write_side(Html *html, const char *side, const Report *report, const Spread *spread)
{
    g_autofree char *command =
        text_shell_command((const char *const *)report->summary.command->pdata);
    g_autofree char *details = report_run_details(report);
    HTML_ADD(html, "<article><h3>@: @</h3><code>@</code><p class=\"faint\">@</p>\n", side,
             verdict_headline(report), command, details);
    html_split(html, report);
    if (spread != NULL) {
        g_autofree char *text = spread_text(spread);
        page_say(&html->page, 0, TONE_FAINT, NULL, "Bytes across the bus. %s", text);
    }
    HTML_MARKUP(html, "</article>\n");
}

/* A cell such as "2 → 2,000" sorts by its change. */
static const Measure *size_of_change(const Column *column, const void *row)
{
    const Change *change = row;
    if (column->offset == offsetof(Change, count_shown))
        return &change->count.change;
    if (column->offset == offsetof(Change, bytes_shown))
        return &change->bytes.change;
    return column->offset == offsetof(Change, time_shown) ? &change->time_ns.change : NULL;
}

static void write_changes(Html *html, const char *id, const char *heading,
                          const TableLayout *layout, const GPtrArray *changes)
{
    html_section(html, id, heading, heading);
    if (changes->len == 0)
        page_say(&html->page, 0, TONE_FAINT, NULL, "None changed.");
    page_table(&html->page, &(Table){layout, changes, 0}, true);
}

bool diff_write_html(FILE *out, const Diff *diff, Measure top, G_GNUC_UNUSED GError **error)
{
    g_auto(Html) html = html_begin(top);
    html.sort_key = size_of_change;
    g_autofree char *title = diff_headline(diff);
    g_autofree char *verdict = diff_verdict_text(diff);
    HTML_MARKUP(&html, "<header><h1>audit diff</h1></header>\n");
    html_blocking_caveats(&html, diff->before, "The old capture cannot be trusted");
    html_blocking_caveats(&html, diff->after, "The new capture cannot be trusted");
    html_section(&html, "verdict", NULL, title);
    page_say(&html.page, 0, TONE_PLAIN, NULL, "%s", verdict);
    page_diff_summary(&html.page, diff);
    HTML_MARKUP(&html, "<div class=\"sides\">");
    write_side(&html, "Old", diff->before, diff->spread_before);
    write_side(&html, "New", diff->after, diff->spread_after);
    HTML_MARKUP(&html, "</div>\n");
    if (diff->before->recorded && diff->after->recorded) {
        write_changes(&html, "sites", "Sites", &site_change_layout, diff->sites);
        write_changes(&html, "kernels", "Kernels", &kernel_change_layout, diff->kernels);
        write_changes(&html, "totals", "Totals", &total_change_layout, diff->totals);
    }
    html_write(&html, out, title);
    return true;
}
