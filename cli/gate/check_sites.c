#include "gate/check_sites.h"

#include "base/quantity.h"
#include "base/units.h"

#include <string.h>

/* Records each site's largest figures in any one unit, as --update would write them. */
static void observe_sites(Gate *gate, const GPtrArray *units)
{
    gate->observed = (Baseline){.dry = gate->report->simulated,
                                .scope = gate->budget->limits.scope,
                                .keys = report_array(gate->report)};
    g_autoptr(GHashTable) key_of = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < gate->report->sites->len; i++) {
        Site *site = gate->report->sites->pdata[i];
        if (!baseline_has_ceiling(site->kind) || site->count == 0)
            continue;
        SiteKey *key = site_key_new(gate->report, site, gate->paths);
        key->count = 0;
        key->bytes = NOT_MEASURED;
        g_hash_table_insert(key_of, site, key);
        g_ptr_array_add(gate->observed.keys, key);
    }
    for (guint i = 0; i < units->len; i++) {
        GHashTableIter uses;
        g_hash_table_iter_init(&uses, ((const BudgetUnit *)units->pdata[i])->uses);
        for (SiteUse *use; g_hash_table_iter_next(&uses, NULL, (void **)&use);) {
            SiteKey *key = g_hash_table_lookup(key_of, use->site);
            if (key == NULL)
                continue;
            key->count = MAX(key->count, use->count);
            if (call_kind_is_copy(key->kind))
                key->bytes = MAX(key->bytes, use->bytes);
        }
    }
    keys_sort(gate->observed.keys);
}

static bool exceeds(const Gate *gate, Measure value, Measure ceiling)
{
    return is_measured(value) && value > ceiling &&
           value - ceiling > quantity_scale(ceiling, gate->budget->tolerance_ppm, 1000000);
}

static const char *function_text(Report *report, const SiteKey *key)
{
    const char *file = key->file != NULL ? key->file : key->module;
    if (key->function != NULL && file != NULL)
        return report_text(report, "%s (%s)", key->function, file);
    return key->function != NULL ? key->function : file != NULL ? file : "an unknown place";
}

static const Frame *frame_of_key(Report *report, const SiteKey *key)
{
    Frame *frame = REPORT_NEW(report, Frame);
    *frame = (Frame){.function = key->function,
                     .module = key->module,
                     .source = key->source,
                     .line = NOT_MEASURED,
                     .offset = NOT_MEASURED};
    return frame;
}

static Check *add_site(Gate *gate, Status status, const SiteKey *before, const SiteKey *after)
{
    const SiteKey *key = after != NULL ? after : before;
    const char *name = report_text(gate->report, "%s in %s%s%s", call_kind_name(key->kind),
                                   function_text(gate->report, key), key->source ? ": " : "",
                                   key->source ? key->source : "");
    Check *check = gate_add(gate, "site", status, name, NULL);
    Measure no_bytes = call_kind_is_copy(key->kind) ? 0 : NOT_MEASURED;
    check->count = after != NULL ? after->count : 0;
    check->bytes = after != NULL ? after->bytes : no_bytes;
    if (before != NULL) {
        check->baseline_count = before->count;
        check->baseline_bytes = before->bytes;
    }
    if (after != NULL) {
        check->site = after->site;
        gate_set_place(gate, check, &after->site->frame);
    } else {
        check->frame = frame_of_key(gate->report, before);
        check->path = before->file;
    }
    check->kind = call_kind_name(key->kind);
    return check;
}

static void describe(Gate *gate, Check *check, const SiteKey *key, const char *change)
{
    Report *report = gate->report;
    const char *now = use_text(report, key->kind, check->count, check->bytes);
    const char *was = "none";
    if (is_measured(check->baseline_count))
        was = use_text(report, key->kind, check->baseline_count, check->baseline_bytes);
    /* Rounded sizes can hide a change. */
    if (check->bytes != check->baseline_bytes &&
        strcmp(show_bytes(check->bytes).text, show_bytes(check->baseline_bytes).text) == 0) {
        now = report_text(report, "%s (%s B)", now, show_count(check->bytes).text);
        was = report_text(report, "%s (%s B)", was, show_count(check->baseline_bytes).text);
    }
    g_autofree char *scope = scope_describe(&gate->observed.scope);
    const char *figures_now = check->count > 0 ? report_text(report, ": %s", now) : "";
    check->message =
        report_text(report, "%s in %s %s%s%s; the baseline has %s", call_kind_label(key->kind),
                    function_text(report, key), change, figures_now, scope, was);
}

static const Spread *spread_of_site(Gate *gate, const GPtrArray *processes, const Check *check)
{
    bool is_bytes = is_measured(check->bytes) && check->bytes > check->baseline_bytes;
    g_autofree Measure *values = g_new0(Measure, processes->len + 1);
    for (guint i = 0; i < processes->len; i++) {
        const BudgetUnit *unit = processes->pdata[i];
        const SiteUse *use = g_hash_table_lookup(unit->uses, check->site);
        if (use != NULL)
            values[i] = is_bytes ? use->bytes : use->count;
    }
    return spread_of(gate->report, gate->report->active_processes, values, is_bytes);
}

/* Returns a paired neighbour with the same text and figures, which may really be the new site. */
static const SiteKey *look_alike_of(const GPtrArray *keys, guint index)
{
    const SiteKey *key = keys->pdata[index];
    for (guint i = index > 0 ? index - 1 : 0; i <= index + 1 && i < keys->len; i++) {
        const SiteKey *other = keys->pdata[i];
        if (other->partner != NULL && keys_look_alike(key, other) && key->count == other->count &&
            key->bytes == other->bytes)
            return other;
    }
    return NULL;
}

/* Whether a site grew by exactly the figures of a site that is gone from its function. */
static bool took_over_neighbour(const GPtrArray *old_keys, const SiteKey *key)
{
    const SiteKey *old = key->partner;
    for (guint i = 0; i < old_keys->len; i++) {
        const SiteKey *other = old_keys->pdata[i];
        if (other->partner == NULL && other->kind == key->kind &&
            g_strcmp0(other->function, old->function) == 0 &&
            key->count == measure_add(old->count, other->count) &&
            key->bytes == measure_add(old->bytes, other->bytes))
            return true;
    }
    return false;
}

static const char *advice_for(Gate *gate, guint index, Status status)
{
    const SiteKey *key = gate->observed.keys->pdata[index], *old = key->partner;
    const SiteKey *look_alike = old == NULL ? look_alike_of(gate->observed.keys, index) : NULL;
    if (look_alike != NULL)
        return report_text(gate->report, "%s looks the same, and may be the new one.",
                           look_alike->site->frame.place);
    if (status == STATUS_FAIL && old != NULL && took_over_neighbour(gate->baseline->keys, key))
        return "It grew by just what a neighbour had, so the optimiser may have merged the two "
               "calls. GCC keeps them apart with -fno-crossjumping -fno-tree-tail-merge.";
    if (status != STATUS_PASS && old != NULL && old->source != NULL && key->source != NULL &&
        strcmp(old->source, key->source) != 0)
        return report_text(gate->report, "In the baseline it reads: %s", old->source);
    if (status == STATUS_FAIL && key->site->callers->len > 1)
        return "If this is a wrapper, skip it in audit.yml, and each caller gets a ceiling.";
    return NULL;
}

static Check *check_site(Gate *gate, guint index)
{
    const SiteKey *key = gate->observed.keys->pdata[index], *old = key->partner;
    Status status = STATUS_FAIL;
    const char *change = old == NULL ? "is new" : "grew";
    if (old != NULL && !exceeds(gate, key->count, old->count) &&
        !exceeds(gate, key->bytes, old->bytes)) {
        bool larger = key->count > old->count || key->bytes > old->bytes;
        bool shrunk = !larger && (key->count < old->count || key->bytes < old->bytes);
        status = shrunk ? STATUS_SHRUNK : STATUS_PASS;
        change = shrunk ? "shrank" : larger ? "grew within the tolerance" : "is unchanged";
    }
    Check *check = add_site(gate, status, old, key);
    describe(gate, check, key, change);
    check->advice = advice_for(gate, index, status);
    return check;
}

static int compare_growth(const void *a, const void *b)
{
    const Check *first = *(Check *const *)a, *second = *(Check *const *)b;
    Measure bytes[] = {measure_or_zero(first->bytes) - measure_or_zero(first->baseline_bytes),
                       measure_or_zero(second->bytes) - measure_or_zero(second->baseline_bytes)};
    Measure counts[] = {measure_or_zero(first->count) - measure_or_zero(first->baseline_count),
                        measure_or_zero(second->count) - measure_or_zero(second->baseline_count)};
    const Measure *growth = bytes[0] != bytes[1] ? bytes : counts;
    return (growth[0] < growth[1]) - (growth[0] > growth[1]);
}

void gate_check_sites(Gate *gate, const Range *range)
{
    Report *report = gate->report;
    const Scope *scope = &gate->budget->limits.scope;
    if (gate->budget->baseline == NULL)
        return;
    observe_sites(gate, units_build(report, range, scope->skip, scope->per));
    if (gate->baseline == NULL || !gate->saw_work)
        return;
    keys_match(gate->baseline->keys, gate->observed.keys, false);

    const GPtrArray *processes = NULL;
    for (guint i = 0; i < gate->observed.keys->len; i++) {
        const SiteKey *key = gate->observed.keys->pdata[i];
        if (g_hash_table_contains(gate->waived, key->site))
            continue;
        Check *check = check_site(gate, i);
        if (check->status != STATUS_FAIL || report->active_processes->len < 2)
            continue;
        if (processes == NULL)
            processes = units_build(report, range, scope->skip, PER_PROCESS);
        check->spread = spread_of_site(gate, processes, check);
    }
    for (guint i = 0; i < gate->baseline->keys->len; i++) {
        const SiteKey *old = gate->baseline->keys->pdata[i];
        if (old->partner == NULL)
            describe(gate, add_site(gate, STATUS_SHRUNK, old, NULL), old, "is gone");
    }
    g_ptr_array_sort(gate->checks, compare_growth);
}
