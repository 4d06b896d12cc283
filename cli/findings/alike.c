#include "findings/alike.h"

static int largest_first(const void *left, const void *right)
{
    const Draft *a = *(Draft *const *)left, *b = *(Draft *const *)right;
    if (a->rough_ns != b->rough_ns)
        return a->rough_ns < b->rough_ns ? 1 : -1;
    return (a->finding.bytes < b->finding.bytes) - (a->finding.bytes > b->finding.bytes);
}

static GPtrArray *copy_of(Report *report, GPtrArray *items)
{
    GPtrArray *copy = report_array(report);
    g_ptr_array_extend(copy, items, NULL, NULL);
    return copy;
}

static void add_part(Draft *whole, const Draft *draft)
{
    Finding *sum = &whole->finding;
    const Finding *part = &draft->finding;
    g_ptr_array_add(sum->parts, (void *)part);
    for (guint i = 0; i < part->frames->len && sum->frames->len < MOST_JOINED_LINES; i++) {
        if (!finding_has_frame(sum, part->frames->pdata[i]))
            g_ptr_array_add(sum->frames, part->frames->pdata[i]);
    }
    g_ptr_array_extend(sum->sites, part->sites, NULL, NULL);
    sum->count = measure_add(sum->count, part->count);
    sum->bytes = measure_add(sum->bytes, part->bytes);
    draft_absorb(whole, draft);
    measure_add_to(&whole->rough_ns, draft->rough_ns);
}

/* The joined draft takes over the edits of its first part. */
static Draft *begin_whole(Report *report, const Draft *first)
{
    Draft *whole = report_own(report, g_memdup2(first, sizeof *first), g_free);
    whole->finding.frames = copy_of(report, first->finding.frames);
    whole->finding.sites = copy_of(report, first->finding.sites);
    whole->finding.parts = report_array(report);
    g_ptr_array_add(whole->finding.parts, (void *)&first->finding);
    return whole;
}

static void gather_askers(Report *report, Finding *whole)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(frame_hash, frame_equal);
    whole->askers = report_array(report);
    for (guint i = 0; i < whole->parts->len; i++) {
        const GPtrArray *askers = ((const Finding *)whole->parts->pdata[i])->askers;
        for (guint j = 0; j < askers->len; j++) {
            SitePart *asker = askers->pdata[j];
            if (g_hash_table_add(seen, &asker->frame))
                g_ptr_array_add(whole->askers, asker);
        }
    }
}

static void word_whole(Report *report, Finding *whole)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(frame_hash, frame_same_line);
    for (guint i = 0; i < whole->parts->len; i++)
        g_hash_table_add(lines, &((Finding *)whole->parts->pdata[i])->frame);
    const Measure others = (Measure)g_hash_table_size(lines) - 1;
    if (others > 0)
        whole->message = report_text(report, "%s, and likewise on %s more line%s", whole->message,
                                     show_count(others).text, plural(others));
    const Measure more_calls = whole->count - ((const Finding *)whole->parts->pdata[0])->count;
    if (others == 0 && more_calls > 0)
        whole->message = report_text(report, "%s, and likewise in %s more call%s", whole->message,
                                     show_count(more_calls).text, plural(more_calls));
    if (whole->parts->len > 1)
        whole->evidence =
            report_text(report, "The largest is at %s. %s", whole->frame.place, whole->evidence);
}

/* A rule's advice is written for the code that makes the calls. */
static void advise_on_library(Report *report, Draft *draft)
{
    if (draft->tally == NULL || draft->tally->through != FRAMEWORK_UNKNOWN ||
        draft->urgency != URGENCY_WASTE || draft->finding.minor)
        return;
    draft->finding.advice =
        report_text(report,
                    "A library with no source here makes the calls, so change how this line uses "
                    "it, or its options. If it is yours, build it with -g. Inside it: %s",
                    draft->finding.advice);
}

void drafts_join_alike(RuleContext *context)
{
    Report *report = context->report;
    GPtrArray *wholes = report_array(report);
    g_autoptr(GHashTable) by_likeness =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < context->drafts->len; i++) {
        Draft *draft = context->drafts->pdata[i];
        draft->rough_ns = measure_add(edit_rough_ns(draft_priced_edit(draft)), draft->extra_ns);
        for (guint j = 0; j < draft->finding.askers->len; j++)
            draft_add_frame(draft, &((const SitePart *)draft->finding.askers->pdata[j])->frame);
    }
    g_ptr_array_sort(context->drafts, largest_first);
    for (guint i = 0; i < context->drafts->len; i++) {
        const Draft *draft = context->drafts->pdata[i];
        const Finding *it = &draft->finding;
        const Tally *tally = draft->tally;
        g_autofree char *likeness = g_strdup_printf(
            "%d %p %s %d %d %d %d %" G_GINT64_FORMAT " %s", tally != NULL ? tally->kind : 0,
            tally != NULL && framework_is_python(tally->through) && !it->rule->is_general
                ? (const void *)tally_package_line(tally)
                : NULL,
            it->rule_name, it->minor, it->covered_by != NULL, it->saving_is_upper_bound,
            draft->is_in_loop, it->processes, it->advice);
        Draft *whole = !draft->stands_alone && draft->urgency == URGENCY_WASTE
                           ? g_hash_table_lookup(by_likeness, likeness)
                           : NULL;
        if (whole != NULL) {
            add_part(whole, draft);
            continue;
        }
        g_ptr_array_add(wholes, begin_whole(report, draft));
        g_hash_table_insert(by_likeness, g_steal_pointer(&likeness),
                            wholes->pdata[wholes->len - 1]);
    }
    for (guint i = 0; i < wholes->len; i++) {
        Finding *whole = &((Draft *)wholes->pdata[i])->finding;
        gather_askers(report, whole);
        word_whole(report, whole);
        advise_on_library(report, wholes->pdata[i]);
    }
    context->drafts = wholes;
}
