#include "compare/callers.h"

#include "attribution/site.h"

#include <inttypes.h>
#include <string.h>

CallerKey caller_key_of(Report *owner, const Tally *tally)
{
    CallerKey key = {.tally = tally};
    guint depth = tally->depth;
    for (const Frame *frame; key.line_count < MOST_CALLER_LINES &&
                             (frame = stack_next_caller(tally->stack, &depth)) != NULL;) {
        /* Without a line, the optimiser decides which frames there are. */
        bool is_telling = frame->file != NULL;
        for (guint i = 0; i < key.line_count; i++)
            is_telling &= !frame_equal(key.frames[i], frame);
        if (!is_telling)
            continue;
        g_autofree char *function = function_without_ordinals(frame->function);
        g_autofree char *line =
            g_strconcat(function != NULL ? function : "", ": ", frame->source, NULL);
        g_autofree char *valid = g_utf8_make_valid(line, -1);
        key.frames[key.line_count] = frame;
        key.lines[key.line_count++] = report_text(owner, "%s", valid);
    }
    return key;
}

char *caller_key_text(const CallerKey *key, bool with_source)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < key->line_count; i++) {
        const char *end = with_source ? NULL : strstr(key->lines[i], ": ");
        for (const char *at = key->lines[i]; *at != '\0' && at != end; at++) {
            if (!g_ascii_isspace(*at))
                g_string_append_c(text, *at);
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

/* Each round pairs the callers that agree in these respects. */
typedef struct {
    bool site, source, functions, figures;
} Round;

/* `paired` is the newer side's key for the site, which both sides know. */
static char *identity_of(const Round *round, const SiteKey *site, const SiteKey *paired,
                         const CallerKey *caller)
{
    g_autofree char *text =
        round->functions ? caller_key_text(caller, round->source) : g_strdup("");
    return g_strdup_printf(
        "%d %p %" PRId64 " %" PRId64 " %s", site->kind, round->site ? (const void *)paired : NULL,
        round->figures ? caller->count : 0, round->figures ? caller->bytes : 0, text);
}

static GHashTable *unpaired_by_identity(const Round *round, const GPtrArray *before)
{
    GHashTable *unpaired =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    for (guint i = 0; i < before->len; i++) {
        const SiteKey *site = before->pdata[i];
        for (guint j = 0; j < site->callers->len; j++) {
            CallerKey *caller = site->callers->pdata[j];
            if (caller->partner != NULL || (round->site && site->partner == NULL))
                continue;
            g_autofree char *identity = identity_of(round, site, site->partner, caller);
            if (!g_hash_table_contains(unpaired, identity))
                g_hash_table_insert(unpaired, g_strdup(identity), g_queue_new());
            g_queue_push_tail(g_hash_table_lookup(unpaired, identity), caller);
        }
    }
    return unpaired;
}

static void pair_round(const Round *round, const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(GHashTable) unpaired = unpaired_by_identity(round, before);
    for (guint i = 0; i < after->len && g_hash_table_size(unpaired) > 0; i++) {
        const SiteKey *site = after->pdata[i];
        for (guint j = 0; j < site->callers->len; j++) {
            CallerKey *caller = site->callers->pdata[j];
            g_autofree char *identity =
                caller->partner == NULL ? identity_of(round, site, site, caller) : NULL;
            GQueue *candidates = identity != NULL ? g_hash_table_lookup(unpaired, identity) : NULL;
            if (candidates != NULL && (caller->partner = g_queue_pop_head(candidates)) != NULL)
                caller->partner->partner = caller;
        }
    }
}

void callers_match(const GPtrArray *before, const GPtrArray *after)
{
    static const Round rounds[] = {
        {.site = true, .functions = true, .source = true, .figures = true},
        {.site = true, .figures = true, .functions = true},
        {.site = true, .functions = true, .source = true},
        {.site = true, .figures = true},
        {.figures = true},
        {.site = true, .functions = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++)
        pair_round(&rounds[i], before, after);
}
