#include "gate/observed.h"

typedef struct {
    Gate *gate;
    GPtrArray *keys;
    GHashTable *by_site;  /* SiteKey */
    GHashTable *by_text;  /* CallerKey */
    GHashTable *by_tally; /* CallerKey */
    bool is_listed[KIND_END];
} Observer;

/* Where a pool grows, what an autotuner tries and what a library keeps for itself all depend on
 * what ran before, and not on the line that happened to be running. */
static bool is_held(const Gate *gate, const Tally *tally)
{
    if (gate_is_format_1(gate))
        return baseline_has_allowance(tally->kind);
    return !tally->grows_pool && !tally->is_tuning && !tally->is_librarys_own;
}

static Measure no_bytes(CallKind kind)
{
    return call_kind_is_copy(kind) ? 0 : NOT_MEASURED;
}

static SiteKey *key_of(Observer *observer, Site *site)
{
    SiteKey *key = g_hash_table_lookup(observer->by_site, site);
    if (key == NULL) {
        key = site_key_new(observer->gate->report, site, observer->gate->paths);
        key->amounts = (CallAmounts){.bytes = no_bytes(key->kind)};
        key->callers = report_array(observer->gate->report);
        g_hash_table_insert(observer->by_site, site, key);
        g_ptr_array_add(observer->keys, key);
    }
    return key;
}

static CallerKey *caller_of(Observer *observer, SiteKey *key, const Tally *tally)
{
    Report *report = observer->gate->report;
    CallerKey *caller = g_hash_table_lookup(observer->by_tally, tally);
    if (caller != NULL)
        return caller;
    CallerKey made = caller_key_of(report, tally);
    g_autofree char *text = caller_key_text(&made, MOST_CALLER_LINES);
    g_autofree char *identity = g_strdup_printf("%p %s", (void *)key, text);
    if ((caller = g_hash_table_lookup(observer->by_text, identity)) == NULL) {
        made.amounts.bytes = no_bytes(key->kind);
        caller = report_own(report, g_memdup2(&made, sizeof made), g_free);
        g_hash_table_insert(observer->by_text, g_steal_pointer(&identity), caller);
        g_ptr_array_add(key->callers, caller);
    }
    /* Only a call that succeeded shows its stream and its callers. */
    if (tally->error == NULL && caller->tally->error != NULL)
        caller->tally = tally;
    g_hash_table_insert(observer->by_tally, (void *)tally, caller);
    return caller;
}

static CallAmounts amounts_of(const TallyUse *use)
{
    if (use->tally->error != NULL)
        return (CallAmounts){.failed = use->count};
    return (CallAmounts){.count = use->count,
                         .bytes = use->bytes,
                         .rows = use->strided_rows,
                         .on_streams =
                             use->tally->stream_kind > STREAM_KIND_LEGACY ? use->count : 0};
}

/* `sums` maps each key's CallAmounts to its sum in one unit. */
static void add_use(GHashTable *sums, CallAmounts *most, const TallyUse *use)
{
    if (!g_hash_table_contains(sums, most))
        g_hash_table_insert(sums, most, g_new0(CallAmounts, 1));
    CallAmounts amounts = amounts_of(use);
    call_amounts_add(g_hash_table_lookup(sums, most), &amounts);
}

static void observe_unit(Observer *observer, const BudgetUnit *unit)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(unit->tallies, TallyUse, i);
        if (!is_held(observer->gate, use->tally) || !observer->is_listed[use->tally->kind])
            continue;
        SiteKey *key = key_of(observer, use->tally->site);
        add_use(sums, &key->amounts, use);
        add_use(sums, &caller_of(observer, key, use->tally)->amounts, use);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, sums);
    for (CallAmounts *most, *sum; g_hash_table_iter_next(&each, (void **)&most, (void **)&sum);) {
        most->count = MAX(most->count, sum->count);
        most->bytes = is_measured(most->bytes) ? MAX(most->bytes, sum->bytes) : most->bytes;
        most->failed = MAX(most->failed, sum->failed);
        most->rows = MAX(most->rows, sum->rows);
        most->on_streams = MAX(most->on_streams, sum->on_streams);
    }
}

/* A kind with no allowance matters only once a call of it fails or uses a stream. Then all its
 * sites are listed, or one that was left out could be taken for another that has moved. */
static void choose_kinds(Observer *observer, const GPtrArray *units, const GPtrArray *before)
{
    for (CallKind kind = 0; kind < KIND_END; kind++)
        observer->is_listed[kind] = baseline_has_allowance(kind);
    for (guint i = 0; before != NULL && i < before->len; i++)
        observer->is_listed[((const SiteKey *)before->pdata[i])->kind] = true;
    for (guint i = 0; i < units->len; i++) {
        const GArray *uses = ((const BudgetUnit *)units->pdata[i])->tallies;
        for (guint j = 0; j < uses->len; j++) {
            const TallyUse *use = &g_array_index(uses, TallyUse, j);
            CallAmounts amounts = amounts_of(use);
            if (is_held(observer->gate, use->tally) &&
                (amounts.failed > 0 || amounts.on_streams > 0))
                observer->is_listed[use->tally->kind] = true;
        }
    }
}

/* Threads may reach a site in any order, and the file must not depend on that. */
static int by_lines(const void *left, const void *right)
{
    const CallerKey *a = *(CallerKey *const *)left, *b = *(CallerKey *const *)right;
    int order = 0;
    for (guint i = 0; order == 0 && i < MOST_CALLER_LINES; i++)
        order = g_strcmp0(a->lines[i], b->lines[i]);
    return order;
}

GPtrArray *observe_sites(Gate *gate, const GPtrArray *units, const GPtrArray *before)
{
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL),
                          by_tally = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Observer observer = {gate, report_array(gate->report), by_site, by_text, by_tally, {false}};
    choose_kinds(&observer, units, before);
    for (guint i = 0; i < units->len; i++)
        observe_unit(&observer, units->pdata[i]);
    for (guint i = 0; i < observer.keys->len; i++)
        g_ptr_array_sort(((SiteKey *)observer.keys->pdata[i])->callers, by_lines);
    keys_sort(observer.keys);
    return observer.keys;
}
