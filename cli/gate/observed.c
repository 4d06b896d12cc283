#include "gate/observed.h"

typedef struct {
    Gate *gate;
    GPtrArray *keys;
    GHashTable *by_site;  /* SiteKey */
    GHashTable *by_text;  /* CallerKey */
    GHashTable *by_tally; /* CallerKey */
} Observer;

typedef struct {
    Measure count, bytes, failed, rows, on_streams;
} Sum;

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
        key->count = 0;
        key->bytes = no_bytes(key->kind);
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
    g_autofree char *text = caller_key_text(&made, true);
    g_autofree char *identity = g_strdup_printf("%p %s", (void *)key, text);
    if ((caller = g_hash_table_lookup(observer->by_text, identity)) == NULL) {
        made.bytes = no_bytes(key->kind);
        caller = report_own(report, g_memdup2(&made, sizeof made), g_free);
        g_hash_table_insert(observer->by_text, g_steal_pointer(&identity), caller);
        g_ptr_array_add(key->callers, caller);
    }
    g_hash_table_insert(observer->by_tally, (void *)tally, caller);
    return caller;
}

static void add_use(GHashTable *sums, void *owner, const TallyUse *use)
{
    if (!g_hash_table_contains(sums, owner))
        g_hash_table_insert(sums, owner, g_new0(Sum, 1));
    Sum *sum = g_hash_table_lookup(sums, owner);
    if (use->tally->error != NULL) {
        measure_add_to(&sum->failed, use->count);
        return;
    }
    measure_add_to(&sum->count, use->count);
    measure_add_to(&sum->bytes, use->bytes);
    measure_add_to(&sum->rows, use->strided_rows);
    measure_add_to(&sum->on_streams, use->tally->stream_kind > STREAM_KIND_LEGACY ? use->count : 0);
}

static void observe_unit(Observer *observer, const BudgetUnit *unit)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) callers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(unit->tallies, TallyUse, i);
        if (!is_held(observer->gate, use->tally))
            continue;
        SiteKey *key = key_of(observer, use->tally->site);
        add_use(sites, key, use);
        if (use->tally->error == NULL && baseline_has_allowance(key->kind))
            add_use(callers, caller_of(observer, key, use->tally), use);
    }
    GHashTableIter each;
    Sum *sum;
    g_hash_table_iter_init(&each, sites);
    for (SiteKey *key; g_hash_table_iter_next(&each, (void **)&key, (void **)&sum);) {
        key->count = MAX(key->count, sum->count);
        key->bytes = is_measured(key->bytes) ? MAX(key->bytes, sum->bytes) : key->bytes;
        key->failed = MAX(key->failed, sum->failed);
        key->rows = MAX(key->rows, sum->rows);
        key->on_streams = MAX(key->on_streams, sum->on_streams);
    }
    g_hash_table_iter_init(&each, callers);
    for (CallerKey *caller; g_hash_table_iter_next(&each, (void **)&caller, (void **)&sum);) {
        caller->count = MAX(caller->count, sum->count);
        caller->bytes = is_measured(caller->bytes) ? MAX(caller->bytes, sum->bytes) : caller->bytes;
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

GPtrArray *observe_sites(Gate *gate, const GPtrArray *units)
{
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL),
                          by_tally = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Observer observer = {gate, report_array(gate->report), by_site, by_text, by_tally};
    for (guint i = 0; i < units->len; i++)
        observe_unit(&observer, units->pdata[i]);
    for (guint i = 0; i < observer.keys->len; i++)
        g_ptr_array_sort(((SiteKey *)observer.keys->pdata[i])->callers, by_lines);
    keys_sort(observer.keys);
    return observer.keys;
}
