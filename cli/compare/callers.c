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

char *caller_key_text(const CallerKey *key, guint sources)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < key->line_count; i++) {
        const char *end = i < sources ? NULL : strstr(key->lines[i], ": ");
        for (const char *at = key->lines[i]; *at != '\0' && at != end; at++) {
            if (!g_ascii_isspace(*at))
                g_string_append_c(text, *at);
        }
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

static int by_lines(const void *left, const void *right)
{
    const CallerKey *a = *(CallerKey *const *)left, *b = *(CallerKey *const *)right;
    int order = 0;
    for (guint i = 0; order == 0 && i < MOST_CALLER_LINES; i++)
        order = g_strcmp0(a->lines[i], b->lines[i]);
    return order;
}

void callers_sort(GPtrArray *callers)
{
    g_ptr_array_sort(callers, by_lines);
}

/* Where two callers must be, to be paired. */
typedef enum {
    SAME_LINES,
    SAME_NEAREST_LINE, /* They have the same functions too. */
    SAME_FUNCTIONS,
    SAME_SITE,
    SAME_KIND
} Place;

typedef enum {
    ANY_AMOUNTS,
    SAME_AMOUNTS,
    SAME_SIZE,
    SAME_SUM /* All that are left in one place were split or merged, and are paired together. */
} Agreement;

typedef struct {
    Place place;
    Agreement agreement;
    /* This leaves out a caller whose functions still have an unpaired caller in the older side. It
     * is likelier to be that one, edited, than another that had the same figures. */
    bool only_new_functions;
} Round;

/* The unpaired callers of each side that a round cannot tell apart. */
typedef struct {
    GQueue before, after; /* CallerKey */
} Group;

static void group_free(void *pointer)
{
    Group *group = pointer;
    g_queue_clear(&group->before);
    g_queue_clear(&group->after);
    g_free(group);
}

/* `site` is the newer side's key, if the site is in both. */
static char *identity_of(const Round *round, const SiteKey *site, const CallerKey *caller)
{
    static const guint sources[] = {
        [SAME_LINES] = MOST_CALLER_LINES, [SAME_NEAREST_LINE] = 1, [SAME_FUNCTIONS] = 0};
    g_autofree char *text =
        round->place < SAME_SITE ? caller_key_text(caller, sources[round->place]) : g_strdup("");
    CallAmounts held = {0};
    if (round->agreement == SAME_AMOUNTS)
        held = caller->amounts;
    else if (round->agreement == SAME_SIZE)
        held = (CallAmounts){.count = caller->amounts.count, .bytes = caller->amounts.bytes};
    return g_strdup_printf(
        "%d %p %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %s",
        site->kind, round->place != SAME_KIND ? (const void *)site : NULL, held.count, held.bytes,
        held.failed, held.rows, held.on_streams, held.pageable, text);
}

/* Returns a table from identities to Groups, which have only their older side so far. */
static GHashTable *group_older(const Round *round, const GPtrArray *before)
{
    GHashTable *groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free);
    for (guint i = 0; i < before->len; i++) {
        const SiteKey *site = before->pdata[i];
        for (guint j = 0; j < site->callers->len; j++) {
            CallerKey *caller = site->callers->pdata[j];
            if (caller->is_paired || (round->place != SAME_KIND && site->partner == NULL))
                continue;
            g_autofree char *identity =
                identity_of(round, site->partner != NULL ? site->partner : site, caller);
            Group *group = g_hash_table_lookup(groups, identity);
            if (group == NULL) {
                group = g_new0(Group, 1);
                g_hash_table_insert(groups, g_steal_pointer(&identity), group);
            }
            g_queue_push_tail(&group->before, caller);
        }
    }
    return groups;
}

static Group *group_of(GHashTable *groups, const Round *round, const SiteKey *site,
                       const CallerKey *caller)
{
    g_autofree char *identity = identity_of(round, site, caller);
    return g_hash_table_lookup(groups, identity);
}

static void add_newer(GHashTable *groups, const Round *round, const GPtrArray *before,
                      const GPtrArray *after)
{
    static const Round by_functions = {.place = SAME_FUNCTIONS};
    g_autoptr(GHashTable) namesakes =
        round->only_new_functions ? group_older(&by_functions, before) : NULL;
    for (guint i = 0; i < after->len; i++) {
        const SiteKey *site = after->pdata[i];
        for (guint j = 0; j < site->callers->len; j++) {
            CallerKey *caller = site->callers->pdata[j];
            Group *group = caller->is_paired ? NULL : group_of(groups, round, site, caller);
            if (group != NULL &&
                (namesakes == NULL || group_of(namesakes, &by_functions, site, caller) == NULL))
                g_queue_push_tail(&group->after, caller);
        }
    }
}

static void pair_in_turn(const Round *round, const Group *group)
{
    for (const GList *older = group->before.head, *newer = group->after.head;
         older != NULL && newer != NULL; older = older->next, newer = newer->next) {
        CallerKey *old = older->data, *caller = newer->data;
        old->is_paired = caller->is_paired = true;
        caller->has_moved = round->place == SAME_KIND;
        caller->allowance = old->amounts;
    }
}

static CallAmounts sum_of(const GQueue *callers)
{
    CallAmounts sum = {0};
    for (const GList *link = callers->head; link != NULL; link = link->next)
        call_amounts_add(&sum, &((const CallerKey *)link->data)->amounts);
    return sum;
}

static void pair_with_own_amounts(const GQueue *callers)
{
    for (const GList *link = callers->head; link != NULL; link = link->next) {
        CallerKey *caller = link->data;
        caller->is_paired = true;
        caller->allowance = caller->amounts;
    }
}

static void pair_together(const Group *group)
{
    CallAmounts before = sum_of(&group->before), after = sum_of(&group->after);
    if (!call_amounts_equal(&before, &after))
        return;
    pair_with_own_amounts(&group->before);
    pair_with_own_amounts(&group->after);
}

static void pair_round(const Round *round, const GPtrArray *before, const GPtrArray *after)
{
    g_autoptr(GHashTable) groups = group_older(round, before);
    if (g_hash_table_size(groups) == 0)
        return;
    add_newer(groups, round, before, after);
    GHashTableIter each;
    g_hash_table_iter_init(&each, groups);
    for (Group *group; g_hash_table_iter_next(&each, NULL, (void **)&group);) {
        if (round->agreement == SAME_SUM)
            pair_together(group);
        else
            pair_in_turn(round, group);
    }
}

static void unpair(const GPtrArray *keys)
{
    for (guint i = 0; i < keys->len; i++) {
        const GPtrArray *callers = ((const SiteKey *)keys->pdata[i])->callers;
        for (guint j = 0; j < callers->len; j++)
            ((CallerKey *)callers->pdata[j])->is_paired = false;
    }
}

/* Text is trusted before figures, so a caller that is still there keeps its own allowance and
 * cannot take over another's. */
void callers_match(const GPtrArray *before, const GPtrArray *after, bool across_sites)
{
    static const Round rounds[] = {
        {.place = SAME_LINES},
        {.place = SAME_NEAREST_LINE, .agreement = SAME_SIZE},
        {.place = SAME_NEAREST_LINE, .agreement = SAME_SUM},
        {.place = SAME_NEAREST_LINE},
        {.place = SAME_FUNCTIONS, .agreement = SAME_SIZE},
        {.place = SAME_FUNCTIONS, .agreement = SAME_SUM},
        {.place = SAME_SITE, .agreement = SAME_SIZE, .only_new_functions = true},
        {.place = SAME_FUNCTIONS},
        {.place = SAME_SITE, .agreement = SAME_SIZE},
        {.place = SAME_KIND, .agreement = SAME_SIZE},
        {.place = SAME_SITE, .agreement = SAME_SUM},
    };
    unpair(before);
    unpair(after);
    for (size_t i = 0; i < G_N_ELEMENTS(rounds); i++) {
        if (rounds[i].place == SAME_KIND && !across_sites)
            continue;
        /* Callers of one size may differ in rows or streams, so the exact pairs are made first. */
        Round exact = rounds[i];
        exact.agreement = SAME_AMOUNTS;
        if (rounds[i].agreement == SAME_SIZE)
            pair_round(&exact, before, after);
        pair_round(&rounds[i], before, after);
    }
}
