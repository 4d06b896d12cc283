/* The caveats in words. */
#include "base/units.h"
#include "render/formats.h"

enum {
    MOST_CAVEATS_SHOWN = 12,
    MOST_PLACES_SHOWN = 3
};

/* The values that a dry run lacks have one cause and one remedy, however many lines read them. */
static bool is_said_once(CaveatKind kind)
{
    return kind == CAVEAT_RESULT_DEPENDENT || kind == CAVEAT_RESULTS_STALE ||
           kind == CAVEAT_MAY_HAVE_COLLAPSED;
}

static void say_other_places(Page *page, const Report *report, guint first)
{
    const Caveat *said = report->caveats->pdata[first];
    Measure places = 1;
    for (guint i = first + 1; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        if (g_str_equal(caveat->kind, said->kind) && caveat->frame != NULL &&
            ++places <= MOST_PLACES_SHOWN)
            page_code(page, 4, caveat->frame->place, caveat->frame->source);
    }
    if (places > MOST_PLACES_SHOWN)
        page_say(page, 4, TONE_FAINT, NULL, "and %s more; --format json lists all",
                 show_count(places - MOST_PLACES_SHOWN).text);
}

/* Caveats of the kind `left_out` are skipped. Pass CAVEAT_END to skip none. */
static void say_caveats(Page *page, const Report *report, bool blocking, CaveatKind left_out)
{
    Measure count = 0;
    bool was_said[CAVEAT_END + 1] = {false};
    for (guint i = 0; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        const CaveatKind kind = caveat_kind_named(caveat->kind);
        bool is_left_out = (left_out != CAVEAT_END && kind == left_out) || was_said[kind];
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
        was_said[kind] = is_said_once(kind);
        if (was_said[kind])
            say_other_places(page, report, i);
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
