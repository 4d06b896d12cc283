#include "gate/check_totals.h"

#include "base/quantity.h"
#include "base/sort.h"
#include "base/units.h"

enum {
    SITES_NAMED = 5
};

static Measure amount_held(const Gate *gate, const TallyUse *use, CountedId id)
{
    return g_hash_table_contains(gate->waived, use->tally->site) || !gate_takes_in(gate, use->tally)
               ? 0
               : counted_amount(id, use);
}

static Measure pool_frees(const BudgetUnit *unit)
{
    Measure frees = 0;
    for (guint i = 0; i < unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(unit->tallies, TallyUse, i);
        if (use->tally->kind == KIND_FREE && counted_of(use->tally) == COUNTED_POOL_GROWTH)
            measure_add_to(&frees, use->count);
    }
    return frees;
}

Measure unit_total(const Gate *gate, const BudgetUnit *unit, CountedId id)
{
    if (id == COUNTED_MIGRATED_BYTES)
        return measure_or_zero(unit_figure(gate->report, unit, FIGURE_MIGRATED_BYTES, NULL));
    Measure added = 0, taken = 0;
    for (guint i = 0; i < unit->tallies->len; i++) {
        const Measure amount = amount_held(gate, &g_array_index(unit->tallies, TallyUse, i), id);
        measure_add_to(amount > 0 ? &added : &taken, ABS(amount));
    }
    const Measure sum = MAX(added - taken, 0);
    /* A reset frees without a call for each block. */
    if (id == COUNTED_LEAKED_BYTES)
        return MIN(sum,
                   measure_or_zero(unit_figure(gate->report, unit, FIGURE_LEAKED_BYTES, NULL)));
    /* A test that runs alone must fill the pool itself, so only what it gives back recurs. */
    if (id == COUNTED_POOL_GROWTH && gate->budget->limits.scope.per == PER_TEST)
        return MIN(sum, pool_frees(unit));
    return sum;
}

/* A margin of a few calls in each occurrence would hide a call on every step. So it is spent on
 * leaving out that many occurrences, and the others have none. */
static bool spares_occurrences(const Gate *gate, CountedId id)
{
    return gate->budget->limits.scope.per == PER_OCCURRENCE && !(counted[id].traits & IN_BYTES);
}

typedef struct {
    const BudgetUnit *unit;
    Measure value;
} Reading;

static int larger_first(const void *a, const void *b)
{
    return compare_measures(((const Reading *)b)->value, ((const Reading *)a)->value);
}

static Reading worst_reading(const Gate *gate, const GPtrArray *units, CountedId id)
{
    g_autoptr(GArray) readings = g_array_sized_new(FALSE, FALSE, sizeof(Reading), units->len);
    for (guint i = 0; i < units->len; i++)
        g_array_append_vals(readings,
                            &(Reading){units->pdata[i], unit_total(gate, units->pdata[i], id)}, 1);
    g_array_sort(readings, larger_first);
    Measure spared = spares_occurrences(gate, id) ? counted[id].margin : 0;
    for (guint i = 0; i < readings->len; i++) {
        const Reading reading = g_array_index(readings, Reading, i);
        const RangeSpan *span = reading.unit->span;
        spared -=
            span != NULL && span->uniform ? span_kept(span, gate->budget->limits.scope.skip) : 1;
        if (spared < 0)
            return reading;
    }
    return (Reading){0};
}

static const char *launcher_name(const Gate *gate, const Site *site)
{
    const char *name = g_hash_table_lookup(gate->launcher_names, site);
    if (name == NULL) {
        const char *text =
            key_function_text(gate->report, site_key_new(gate->report, site, gate->paths));
        name = report_own(gate->report, g_utf8_make_valid(text, -1), g_free);
        g_hash_table_insert(gate->launcher_names, (void *)site, (void *)name);
    }
    return name;
}

static void list_launchers(const Gate *gate, const BudgetUnit *unit, GArray *launchers)
{
    for (guint i = 0; i < unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(unit->tallies, TallyUse, i);
        const Measure launches = amount_held(gate, use, COUNTED_LAUNCHES);
        if (launches > 0)
            g_array_append_vals(launchers,
                                &(Launcher){launcher_name(gate, use->tally->site), launches}, 1);
    }
    launchers_sort(launchers);
}

/* A test may free blocks that earlier tests left in the pool. Alone, it must allocate them too. */
static void allow_growth_when_alone(const Gate *gate, const GPtrArray *units, Allowance *growth)
{
    for (guint i = 0; gate->budget->limits.scope.per == PER_TEST && i < units->len; i++) {
        const Measure frees = pool_frees(units->pdata[i]);
        growth->most = MAX(growth->most, frees);
    }
}

void observe_totals(Gate *gate, const GPtrArray *units, Allowances *now)
{
    for (CountedId id = 0; id < COUNTED_END; id++) {
        if (!counted_has_total(id) || !gate_holds(gate, id))
            continue;
        const Reading worst = worst_reading(gate, units, id);
        now->totals[id] = (Allowance){worst.value, worst.value};
        if (id == COUNTED_POOL_GROWTH && gate->baseline == NULL)
            allow_growth_when_alone(gate, units, &now->totals[id]);
        if (id == COUNTED_LAUNCHES && worst.unit != NULL)
            list_launchers(gate, worst.unit, now->launchers);
    }
}

/* One total, held to its baseline's. */
typedef struct {
    Gate *gate;
    const Allowances *old, *now;
    CountedId id;
} Comparison;

static Measure launches_of(const Allowances *side, const char *function)
{
    const Launcher *launcher = launcher_find(side->launchers, side->launchers->len, function);
    return launcher != NULL ? launcher->launches : 0;
}

static Measure function_growth(const Comparison *comparison, const Site *site)
{
    if (comparison->id != COUNTED_LAUNCHES)
        return 0;
    const char *function = launcher_name(comparison->gate, site);
    return launches_of(comparison->now, function) - launches_of(comparison->old, function);
}

static int likelier_first(const void *first, const void *second, void *data)
{
    const Comparison *comparison = data;
    const SiteUse *a = *(SiteUse *const *)first, *b = *(SiteUse *const *)second;
    int order = compare_measures(function_growth(comparison, b->site),
                                 function_growth(comparison, a->site));
    if (order == 0)
        order = counted[comparison->id].traits & IN_BYTES ? compare_measures(b->bytes, a->bytes)
                                                          : compare_measures(b->count, a->count);
    return order != 0 ? order : compare_measures(a->site->rank, b->site->rank);
}

static bool is_to_blame(const Comparison *comparison, const TallyUse *use)
{
    const CountedId id = comparison->id;
    if (id == COUNTED_MIGRATED_BYTES)
        return use->tally->kind == KIND_ALLOC && use->tally->memory == MEMORY_MANAGED;
    const bool adds = amount_held(comparison->gate, use, id) > 0;
    if (counted[id].holding == HOLD_AS_SHARE)
        return !adds && amount_held(comparison->gate, use, COUNTED_LAUNCHES) > 0;
    return adds && function_growth(comparison, use->tally->site) >= (id == COUNTED_LAUNCHES);
}

static void show_lines(Comparison *comparison, Check *check, const BudgetUnit *unit)
{
    Report *report = comparison->gate->report;
    g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL);
    check->uses = report_array(report);
    check->unit = unit;
    for (guint i = 0; i < unit->tallies->len; i++) {
        const TallyUse *use = &g_array_index(unit->tallies, TallyUse, i);
        if (!is_to_blame(comparison, use))
            continue;
        SiteUse *sum = g_hash_table_lookup(by_site, use->tally->site);
        if (sum == NULL) {
            sum = REPORT_NEW(report, SiteUse);
            sum->site = use->tally->site;
            g_hash_table_insert(by_site, use->tally->site, sum);
            g_ptr_array_add(check->uses, sum);
        }
        measure_add_to(&sum->count, use->count);
        measure_add_to(&sum->bytes, use->bytes);
    }
    g_ptr_array_sort_with_data(check->uses, likelier_first, comparison);
    g_ptr_array_set_size(check->uses, (gint)MIN(check->uses->len, SITES_NAMED));
    if (check->uses->len > 0) {
        check->site = ((const SiteUse *)check->uses->pdata[0])->site;
        gate_set_place(comparison->gate, check, &check->site->frame);
    }
}

static const char *advice_for(const Comparison *comparison, const Check *check)
{
    const CountedId id = comparison->id;
    const Gate *gate = comparison->gate;
    if (id == COUNTED_MIGRATED_BYTES || id == COUNTED_LEAKED_BYTES)
        return "`audit report --by buffer` shows the buffers.";
    if (counted[id].holding == HOLD_AS_SHARE)
        return NULL;
    if (!(counted[id].traits & IN_BYTES) &&
        is_a_few_more_turns(comparison->old->totals[id].most, check->value))
        return gate_widening_advice(gate);
    if (id != COUNTED_LAUNCHES || check->site == NULL)
        return NULL;
    const char *function = launcher_name(gate, check->site);
    return report_text(gate->report, "The largest rise is in %s, from %s to %s.", function,
                       show_count(launches_of(comparison->old, function)).text,
                       show_count(launches_of(comparison->now, function)).text);
}

static Measure margin_of(const Gate *gate, CountedId id, Measure allowance)
{
    return measure_add(quantity_scale(allowance, counted[id].margin_percent, 100),
                       spares_occurrences(gate, id) ? 0 : counted[id].margin);
}

static Status status_of_share(const Comparison *comparison)
{
    const Allowance *old = comparison->old->totals, *now = comparison->now->totals;
    const CountedId id = comparison->id;
    const Measure launches = old[COUNTED_LAUNCHES].most;
    const Measure others_allowed =
        measure_add(gate_tolerate(comparison->gate, MAX(launches - old[id].least, 0)),
                    margin_of(comparison->gate, COUNTED_LAUNCHES, launches));
    const bool moved =
        now[id].most < old[id].least && now[COUNTED_LAUNCHES].most - now[id].most > others_allowed;
    return moved ? STATUS_FAIL : STATUS_PASS;
}

static Check *add_total(Comparison *comparison)
{
    Gate *gate = comparison->gate;
    const CountedId id = comparison->id;
    const Counted *entry = &counted[id];
    const Allowance old = comparison->old->totals[id];
    const Measure value = comparison->now->totals[id].most;
    const Measure limit = measure_add(gate_tolerate(gate, old.most), margin_of(gate, id, old.most));
    const bool is_share = entry->holding == HOLD_AS_SHARE;
    const bool may_be_hidden =
        (id == COUNTED_LEAKED_BYTES && gate->terms.hides_workspaces) ||
        ((entry->traits & LOWER_WHEN_DRY) && comparison->now->dry && !comparison->old->dry);
    const Status status = is_share        ? status_of_share(comparison)
                          : value > limit ? STATUS_FAIL
                          : !may_be_hidden && value < old.least - margin_of(gate, id, old.least)
                              ? STATUS_SHRUNK
                              : STATUS_PASS;
    Shown (*show)(Measure) = entry->traits & IN_BYTES ? show_bytes : show_count;
    g_autofree char *scope = scope_describe(&gate->observed.scope);
    const char *message =
        report_text(gate->report, "%s%s: %s; the baseline has %s", entry->description, scope,
                    show(value).text, show(is_share ? old.least : old.most).text);
    if (status == STATUS_FAIL && is_share)
        message = report_text(gate->report, "%s, and the other launches grew", message);
    else if (status == STATUS_FAIL && limit > old.most)
        message = report_text(gate->report, "%s, and allows %s", message, show(limit).text);
    Check *check = gate_add(gate, "total", status, entry->name, message);
    check->value = value;
    check->limit = is_share ? NOT_MEASURED : limit;
    *(entry->traits & IN_BYTES ? &check->bytes : &check->count) = value;
    *(entry->traits & IN_BYTES ? &check->baseline_bytes : &check->baseline_count) = old.most;
    return check;
}

void gate_compare_totals(Gate *gate, const GPtrArray *units, const Allowances *old,
                         const Allowances *now, CountedSet entries)
{
    for (CountedId id = 0; id < COUNTED_END; id++) {
        if (!counted_has_total(id) || !counted_in(entries, id) ||
            (old->totals[id].most == 0 && now->totals[id].most == 0))
            continue;
        Comparison comparison = {gate, old, now, id};
        Check *check = add_total(&comparison);
        if (check->status != STATUS_FAIL)
            continue;
        const BudgetUnit *worst = worst_reading(gate, units, id).unit;
        if (worst != NULL)
            show_lines(&comparison, check, worst);
        check->advice = advice_for(&comparison, check);
    }
}
