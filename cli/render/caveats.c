/* The caveats in words. */
#include "base/units.h"
#include "render/formats.h"

enum {
    MOST_CAVEATS_SHOWN = 12
};

/* Caveats of the kind `left_out` are skipped. Pass CAVEAT_END to skip none. */
static void say_caveats(Page *page, const Report *report, bool blocking, CaveatKind left_out)
{
    Measure count = 0;
    for (guint i = 0; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        bool is_left_out = left_out != CAVEAT_END && caveat_kind_named(caveat->kind) == left_out;
        if (caveat->blocking != blocking || is_left_out || ++count > MOST_CAVEATS_SHOWN)
            continue;
        g_autofree char *lead =
            g_strdup_printf(blocking ? "NOT TRUSTED, %s:" : "%s:", caveat->kind);
        g_autofree char *others =
            caveat->count > 1
                ? g_strdup_printf(" (and %s more like it)", show_count(caveat->count - 1).text)
                : g_strdup("");
        page_say(page, 0, blocking ? TONE_BAD : TONE_WARNING, lead, "%s%s", caveat->message,
                 others);
        if (caveat->frame != NULL)
            page_code(page, 4, caveat->frame->place, caveat->frame->source);
    }
    if (count > MOST_CAVEATS_SHOWN)
        page_say(page, 0, TONE_FAINT, NULL, "and %s more caveats; --format json lists all",
                 show_count(count - MOST_CAVEATS_SHOWN).text);
}

void page_blocking_caveats(Page *page, const Report *report)
{
    say_caveats(page, report, true, CAVEAT_END);
}

void page_own_blocking_caveats(Page *page, const Report *report)
{
    say_caveats(page, report, true,
                is_measured(report->summary.rank) ? CAVEAT_MISSING_RANK : CAVEAT_END);
}

void page_notes(Page *page, const Report *report)
{
    say_caveats(page, report, false, CAVEAT_END);
    if (report->recorded) {
        page_say(page, 0, TONE_FAINT, NULL,
                 "In no total: kernels' direct use of pinned memory, kernel arguments, module "
                 "loads and GPUDirect.");
    }
}
