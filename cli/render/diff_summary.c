#include "render/diff_summary.h"

#include "base/units.h"
#include "findings/rule.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CLAUSES = 2,
    MOST_FINDINGS = 5,
};

/* Times vary from run to run, so a change in one counts only from this factor. */
static const double LEAST_TIME_FACTOR = 1.5;

typedef struct {
    Measure value;
    const char *noun;
    Shown (*show)(Measure);
} Total;

#define TOTALS_OF(report)                                                                          \
    {                                                                                              \
        {measure_add((report)->totals.h2d.bytes, (report)->totals.d2h.bytes), "across the bus",    \
         show_bytes},                                                                              \
            {measure_add((report)->totals.migrated_h2d_bytes,                                      \
                         (report)->totals.migrated_d2h_bytes),                                     \
             "of managed memory migrated", show_bytes},                                            \
            {(report)->totals.leaked_bytes, "never freed", show_bytes},                            \
            {measure_add((report)->totals.h2d.count, (report)->totals.d2h.count), "copies",        \
             show_count},                                                                          \
            {measure_add((report)->totals.d2d.bytes, (report)->totals.peer.bytes),                 \
             "copied between device buffers", show_bytes},                                         \
            {(report)->totals.failed_launches, "failed launches", show_count},                     \
            {(report)->totals.syncs, "waits", show_count},                                         \
            {(report)->totals.allocations, "allocations", show_count},                             \
            {(report)->timed ? (report)->verdict.transfer_ns : NOT_MEASURED, "spent on transfers", \
             show_ns},                                                                             \
            {(report)->timed ? (report)->verdict.kernel_ns : NOT_MEASURED, "in kernels", show_ns}, \
        {                                                                                          \
            (report)->totals.launches, "launches", show_count                                      \
        }                                                                                          \
    }

char *diff_headline(const Diff *diff)
{
    if (!diff->before->recorded || !diff->after->recorded)
        return g_strdup("Nothing to compare");
    const Total before[] = TOTALS_OF(diff->before), after[] = TOTALS_OF(diff->after);
    GString *text = g_string_new(NULL);
    for (size_t i = 0, clauses = 0; i < G_N_ELEMENTS(before) && clauses < MOST_CLAUSES; i++) {
        const Measure low = MIN(before[i].value, after[i].value),
                      high = MAX(before[i].value, after[i].value);
        if (!is_measured(low) || low == high ||
            (after[i].show == show_ns && (double)high < (double)low * LEAST_TIME_FACTOR))
            continue;
        g_string_append_printf(text, "%s%s %s %s", clauses++ > 0 ? ", and " : "",
                               after[i].show(high - low).text,
                               after[i].value == high        ? "more"
                               : after[i].show == show_count ? "fewer"
                                                             : "less",
                               after[i].noun);
    }
    if (text->len == 0)
        g_string_assign(text, "The totals are the same");
    return g_string_free(text, FALSE);
}

/* A line may have moved or been reworded, so a finding is known by its rule and function. */
static bool has_like(const Report *report, const Finding *wanted)
{
    for (guint i = 0; i < report->findings->len; i++) {
        const Finding *finding = report->findings->pdata[i];
        for (guint j = 0; finding->rule == wanted->rule && j < finding->parts->len; j++) {
            if (g_strcmp0(((const Finding *)finding->parts->pdata[j])->frame.function,
                          wanted->frame.function) == 0)
                return true;
        }
    }
    return false;
}

static void page_findings_only_in(Page *page, const Report *report, const Report *other, Tone tone,
                                  const char *lead)
{
    for (guint i = 0, shown = 0; i < report->findings->len && shown < MOST_FINDINGS; i++) {
        const Finding *finding = report->findings->pdata[i];
        if (finding->minor || has_like(other, finding))
            continue;
        shown++;
        page_say(page, 0, tone, lead, "%s: %s [%s]", finding->line->place, finding->message,
                 finding->rule_name);
    }
}

static void page_notes(Page *page, const Report *report, const char *lead)
{
    for (guint i = 0; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        if (!caveat->blocking && strcmp(caveat->kind, caveat_kind_name(CAVEAT_DRY_RUN)) != 0)
            page_say(page, 0, TONE_FAINT, lead, "%s: %s", caveat->kind, caveat->message);
    }
}

void page_diff_summary(Page *page, const Diff *diff)
{
    if (diff->before->recorded && diff->after->recorded) {
        page_findings_only_in(page, diff->before, diff->after, TONE_GOOD, "Gone:");
        page_findings_only_in(page, diff->after, diff->before, TONE_WARNING, "New:");
    }
    page_notes(page, diff->before, "Note on the old:");
    page_notes(page, diff->after, "Note on the new:");
}
