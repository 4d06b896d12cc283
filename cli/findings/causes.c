#include "findings/causes.h"

static bool outweighs(const Draft *later, const Draft *first)
{
    const bool is_vaguer = later->finding.rule->is_general && !first->finding.rule->is_general;
    return first->rough_ns >= 0 && !later->finding.minor &&
           later->rough_ns / (is_vaguer ? FAR_MORE * FAR_MORE : FAR_MORE) > first->rough_ns;
}

static guint root_of(guint *parents, guint draft)
{
    while (parents[draft] != draft)
        draft = parents[draft] = parents[parents[draft]];
    return draft;
}

/* Making fewer launches, or doing less on the host, is a separate fix even on the same line. */
static bool names_a_cause(const Tally *tally, const Change *change)
{
    return tally->kind != KIND_LAUNCH && change->host.share == 0;
}

/* Returns, for each draft, an earlier one with the same cause or else itself. */
static guint *link_drafts(const RuleContext *context)
{
    const GPtrArray *drafts = context->drafts;
    guint *parents = g_new(guint, drafts->len + 1);
    g_autoptr(GHashTable) first_with_collectives = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) first_with_others = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < drafts->len; i++) {
        const Draft *draft = drafts->pdata[i];
        parents[i] = i;
        if (draft->finding.minor && !draft->finding.rule->needs_cost)
            continue;
        for (EditEntry it = edit_entries(draft->most); edit_next(&it);) {
            void *line = (void *)calls_of_line(context, it.tally), *first;
            if (!names_a_cause(it.tally, it.change))
                continue;
            /* A line's collectives and its copies have separate fixes. */
            GHashTable *first_on_line =
                it.tally->kind == KIND_COLLECTIVE ? first_with_collectives : first_with_others;
            if (!g_hash_table_lookup_extended(first_on_line, line, NULL, &first))
                g_hash_table_insert(first_on_line, line, first = GUINT_TO_POINTER(i));
            const guint a = root_of(parents, GPOINTER_TO_UINT(first)), b = root_of(parents, i);
            parents[MAX(a, b)] = MIN(a, b);
        }
    }
    return parents;
}

void drafts_join_causes(RuleContext *context)
{
    const GPtrArray *drafts = context->drafts;
    g_autofree guint *parents = link_drafts(context);
    g_autofree Draft **leaders = g_new0(Draft *, drafts->len + 1);
    for (guint i = 0; i < drafts->len; i++) {
        Draft *draft = drafts->pdata[i], **leader = &leaders[root_of(parents, i)];
        draft->rough_ns = measure_add(edit_rough_ns(draft->most), draft->extra_ns);
        if (*leader == NULL || outweighs(draft, *leader))
            *leader = draft;
    }
    for (guint i = 0; i < drafts->len; i++) {
        Draft *draft = drafts->pdata[i], *leader = leaders[root_of(parents, i)];
        if (draft != leader)
            draft_cover(leader, draft);
    }
}
