#include "gate/check_sites.h"

#include "base/quantity.h"
#include "base/units.h"
#include "gate/observed.h"

#include <string.h>

enum {
    MOST_GONE_SITES_SEARCHED = 256
};

/* One list of keys, held to its baseline's. */
typedef struct {
    Gate *gate;
    const GPtrArray *before, *after;
    GPtrArray *gone;         /* SiteKey */
    GHashTable *known_lines; /* These are all the baseline's callers' lines. */
} Comparison;

static bool exceeds(const Gate *gate, Measure value, Measure allowance)
{
    return is_measured(value) && value > allowance &&
           value - allowance > quantity_scale(allowance, gate->budget->tolerance_ppm, 1000000);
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
    if (key->failed > 0 && check->baseline_count > 0)
        was = report_text(report, "%s that succeeded", was);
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
static bool took_over_neighbour(const GPtrArray *gone, const SiteKey *key)
{
    const SiteKey *old = key->partner;
    for (guint i = 0; i < MIN(gone->len, MOST_GONE_SITES_SEARCHED); i++) {
        const SiteKey *other = gone->pdata[i];
        if (other->kind == key->kind && g_strcmp0(other->function, old->function) == 0 &&
            key->count == measure_add(old->count, other->count) &&
            key->bytes == measure_add(old->bytes, other->bytes))
            return true;
    }
    return false;
}

static const char *advice_for(const Comparison *comparison, guint index, Status status)
{
    Gate *gate = comparison->gate;
    const SiteKey *key = comparison->after->pdata[index], *old = key->partner;
    const SiteKey *look_alike = old == NULL ? look_alike_of(comparison->after, index) : NULL;
    if (look_alike != NULL)
        return report_text(gate->report, "%s looks the same, and may be the new one.",
                           look_alike->site->frame.place);
    if (status == STATUS_FAIL && old != NULL && took_over_neighbour(comparison->gone, key))
        return "It grew by just what a neighbour had, so the optimiser may have merged the two "
               "calls. GCC keeps them apart with -fno-crossjumping -fno-tree-tail-merge.";
    if (status != STATUS_PASS && old != NULL && old->source != NULL && key->source != NULL &&
        strcmp(old->source, key->source) != 0)
        return report_text(gate->report, "In the baseline it reads: %s", old->source);
    if (status == STATUS_FAIL && key->site->callers->len > 1 && gate_is_format_1(gate))
        return "This baseline is of format 1. Once --update has written it again, each caller has "
               "an allowance.";
    return NULL;
}

static bool is_over(const Gate *gate, Measure count, Measure bytes, Measure old_count,
                    Measure old_bytes)
{
    return exceeds(gate, count, old_count) || exceeds(gate, bytes, old_bytes);
}

static bool caller_grew(const Gate *gate, const CallerKey *caller)
{
    const CallerKey *old = caller->partner;
    return old == NULL || is_over(gate, caller->count, caller->bytes, old->count, old->bytes);
}

/* Callers that were split or merged grew by exactly what those that are gone had. */
static bool callers_were_regrouped(const SiteKey *key)
{
    Measure count = 0, bytes = 0;
    for (guint i = 0; i < key->callers->len; i++) {
        const CallerKey *caller = key->callers->pdata[i], *old = caller->partner;
        measure_add_to(&count, MAX(caller->count - (old != NULL ? old->count : 0), 0));
        measure_add_to(&bytes, MAX(measure_or_zero(caller->bytes) -
                                       (old != NULL ? measure_or_zero(old->bytes) : 0),
                                   0));
    }
    for (guint i = 0; key->partner != NULL && i < key->partner->callers->len; i++) {
        const CallerKey *old = key->partner->callers->pdata[i];
        if (old->partner != NULL)
            continue;
        if (old->count > count || measure_or_zero(old->bytes) > bytes)
            return false;
        count -= old->count;
        bytes -= measure_or_zero(old->bytes);
    }
    return count == 0 && bytes == 0;
}

/* Returns the innermost line that the baseline never saw, and failing that the one that asked. */
static const Frame *line_at_fault(const Comparison *comparison, const SiteKey *key,
                                  const CallerKey *caller)
{
    for (guint i = 0; caller->partner == NULL && i < caller->line_count; i++) {
        if (!g_hash_table_contains(comparison->known_lines, caller->lines[i]))
            return caller->frames[i];
    }
    if (key->callers->len < 2 || caller->line_count == 0)
        return &key->site->frame;
    return caller->tally->asker != NULL ? caller->tally->asker : caller->frames[0];
}

static void check_caller(const Comparison *comparison, const SiteKey *key, const CallerKey *caller)
{
    Gate *gate = comparison->gate;
    const CallerKey *old = caller->partner;
    const Frame *line = line_at_fault(comparison, key, caller);
    Check *check = add_site(gate, STATUS_FAIL, NULL, key);
    check->caller = caller;
    check->count = caller->count;
    check->bytes = caller->bytes;
    check->baseline_count = old != NULL ? old->count : NOT_MEASURED;
    check->baseline_bytes = old != NULL ? old->bytes : NOT_MEASURED;
    gate_set_place(gate, check, line);
    const char *name = line->function != NULL ? line->function : line->place;
    describe(gate, check, key,
             line == &key->site->frame
                 ? "grew"
                 : report_text(gate->report,
                               old != NULL ? "grew for its caller %s" : "has a new caller, %s",
                               name));
}

/* Returns whether it added a check for any caller. */
static bool check_callers(const Comparison *comparison, const SiteKey *key)
{
    bool any = false;
    for (guint i = 0; i < key->callers->len; i++) {
        if (caller_grew(comparison->gate, key->callers->pdata[i])) {
            check_caller(comparison, key, key->callers->pdata[i]);
            any = true;
        }
    }
    return any;
}

/* Returns what has gone wrong that a site's count and bytes do not show, or NULL. */
static const char *other_fault(Gate *gate, const SiteKey *key, const SiteKey *old)
{
    Report *report = gate->report;
    bool fails_more = gate_is_format_1(gate)
                          ? old != NULL && key->failed > 0 && key->count < old->count
                          : exceeds(gate, key->failed, old != NULL ? old->failed : 0);
    if (fails_more)
        return report_text(report, "has %s failed call%s, which `audit report` explains",
                           show_count(key->failed).text, plural(key->failed));
    if (old == NULL || gate_is_format_1(gate))
        return NULL;
    if (key->rows > key->count && exceeds(gate, key->rows, MAX(old->rows, old->count)) &&
        key->count <= old->count)
        return report_text(report, "is cut into more rows, %s in place of %s",
                           show_count(key->rows).text, show_count(MAX(old->rows, old->count)).text);
    bool knows_streams =
        ((const Tally *)key->site->tallies->pdata[0])->stream_kind != STREAM_KIND_UNKNOWN;
    if (knows_streams && key->on_streams < old->on_streams &&
        key->count - key->on_streams > old->count - old->on_streams)
        return "has moved onto the default stream, where other streams wait for it";
    return NULL;
}

static bool has_only_renamed_callers(const Gate *gate, const SiteKey *key)
{
    bool renamed = !gate_is_format_1(gate);
    for (guint i = 0; i < key->callers->len; i++)
        renamed &= !caller_grew(gate, key->callers->pdata[i]);
    return renamed;
}

static void check_site(const Comparison *comparison, guint index)
{
    Gate *gate = comparison->gate;
    const SiteKey *key = comparison->after->pdata[index], *old = key->partner;
    const char *change = other_fault(gate, key, old);
    Status status = STATUS_FAIL;
    if (change == NULL && (!baseline_has_allowance(key->kind) || (key->count == 0 && old == NULL)))
        return;
    bool over = old == NULL || is_over(gate, key->count, key->bytes, old->count, old->bytes);
    bool has_callers = change == NULL && !gate_is_format_1(gate) && key->file != NULL &&
                       (old == NULL || old->file != NULL);
    bool took_over = false; /* A new site that others' callers moved to is a new wrapper. */
    for (guint i = 0; i < key->callers->len; i++)
        took_over |= ((const CallerKey *)key->callers->pdata[i])->partner != NULL;
    bool is_plain_growth = old != NULL && key->callers->len == 1 && took_over;
    if (has_callers && (old != NULL || took_over) && !is_plain_growth &&
        !callers_were_regrouped(key) && check_callers(comparison, key))
        return;
    if (change == NULL && over && has_only_renamed_callers(gate, key)) {
        status = STATUS_PASS;
        change = "has only moved";
    } else if (change == NULL && over) {
        change = old == NULL ? "is new" : "grew";
    } else if (change == NULL) {
        bool larger = key->count > old->count || key->bytes > old->bytes;
        bool shrunk = !larger && (key->count < old->count || key->bytes < old->bytes);
        status = shrunk ? STATUS_SHRUNK : STATUS_PASS;
        change = shrunk ? "shrank" : larger ? "grew within the tolerance" : "is unchanged";
    }
    Check *check = add_site(gate, status, old, key);
    describe(gate, check, key, change);
    check->advice = advice_for(comparison, index, status);
    if (key->callers->len == 1 && key->site->callers->len > 1 && key->file != NULL)
        check->caller = key->callers->pdata[0];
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

static const char *cause_of_lost_lines(const Report *report)
{
    for (guint i = 0; i < report->caveats->len; i++) {
        const Caveat *caveat = report->caveats->pdata[i];
        CaveatKind kind = caveat_kind_named(caveat->kind);
        if (kind == CAVEAT_BINARY_CHANGED || kind == CAVEAT_NO_DEBUG_INFO)
            return caveat->message;
    }
    return NULL;
}

/* Sites without lines may be split or merged in any way, so a failure of theirs shows nothing. A
 * build that simply has no -g may still pass on its figures. */
static void excuse_lost_lines(const Comparison *comparison, guint first_check)
{
    Gate *gate = comparison->gate;
    const char *cause = cause_of_lost_lines(gate->report);
    bool had_lines = false, lost_lines = false;
    bool always = gate->report->lost_lines && !gate_is_format_1(gate);
    g_autoptr(GHashTable) bare_modules = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < comparison->before->len; i++) {
        const SiteKey *old = comparison->before->pdata[i];
        had_lines |= old->file != NULL && (old->partner == NULL || old->partner->file == NULL);
        if (old->module != NULL)
            g_hash_table_add(bare_modules, (void *)old->module);
    }
    for (guint i = gate->checks->len; cause != NULL && had_lines && i-- > first_check;) {
        const Check *check = gate->checks->pdata[i];
        const Frame *frame = check->site != NULL ? &check->site->frame : NULL;
        if ((check->status != STATUS_FAIL && !always) || frame == NULL || frame->file != NULL ||
            frame->module == NULL)
            continue;
        g_autofree char *module = g_path_get_basename(frame->module);
        if (!g_hash_table_contains(bare_modules, module)) {
            g_ptr_array_remove_index_fast(gate->checks, i);
            lost_lines = true;
        }
    }
    if (lost_lines)
        gate_add(gate, "caveat", STATUS_UNTRUSTED, "lost-lines",
                 report_text(gate->report,
                             "the baseline has lines that this capture lacks, so their sites "
                             "cannot be paired: %s",
                             cause));
}

static bool has_moved(const SiteKey *old)
{
    bool moved = old->callers->len > 0;
    for (guint i = 0; i < old->callers->len; i++)
        moved &= ((const CallerKey *)old->callers->pdata[i])->partner != NULL;
    return moved;
}

void gate_compare_sites(Gate *gate, GPtrArray *before, GPtrArray *after)
{
    keys_match(before, after, false);
    if (!gate_is_format_1(gate))
        callers_match(before, after);
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    g_autoptr(GHashTable) known_lines = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < before->len; i++) {
        SiteKey *old = before->pdata[i];
        if (old->partner == NULL && baseline_has_allowance(old->kind) && old->count > 0 &&
            !has_moved(old))
            g_ptr_array_add(gone, old);
        for (guint j = 0; j < old->callers->len; j++) {
            const CallerKey *caller = old->callers->pdata[j];
            for (guint line = 0; line < caller->line_count; line++)
                g_hash_table_add(known_lines, (void *)caller->lines[line]);
        }
    }
    const Comparison comparison = {gate, before, after, gone, known_lines};
    guint first_check = gate->checks->len;
    for (guint i = 0; i < after->len; i++) {
        if (!g_hash_table_contains(gate->waived, ((const SiteKey *)after->pdata[i])->site))
            check_site(&comparison, i);
    }
    excuse_lost_lines(&comparison, first_check);
    for (guint i = 0; i < gone->len; i++)
        describe(gate, add_site(gate, STATUS_SHRUNK, gone->pdata[i], NULL), gone->pdata[i],
                 "is gone");
}

GPtrArray *gate_keys_to_keep(Gate *gate, const GPtrArray *observed)
{
    GPtrArray *kept = report_array(gate->report);
    for (guint i = 0; i < observed->len; i++) {
        SiteKey *key = observed->pdata[i];
        if (baseline_has_allowance(key->kind) || key->failed > 0 || key->on_streams > 0)
            g_ptr_array_add(kept, key);
    }
    return kept;
}

void gate_sort_by_growth(Gate *gate)
{
    g_ptr_array_sort(gate->checks, compare_growth);
}

void gate_check_sites(Gate *gate, const Range *range)
{
    Report *report = gate->report;
    const Scope *scope = &gate->budget->limits.scope;
    if (gate->budget->baseline == NULL)
        return;
    GPtrArray *observed = observe_sites(gate, units_build(report, range, scope->skip, scope->per));
    gate->observed.keys = gate_keys_to_keep(gate, observed);
    if (gate->baseline == NULL || !gate->saw_work)
        return;
    guint first_check = gate->checks->len;
    gate_compare_sites(gate, gate->baseline->keys, observed);
    const GPtrArray *processes = NULL;
    for (guint i = first_check; i < gate->checks->len && report->active_processes->len > 1; i++) {
        Check *check = gate->checks->pdata[i];
        if (check->status != STATUS_FAIL)
            continue;
        if (processes == NULL)
            processes = units_build(report, range, scope->skip, PER_PROCESS);
        check->spread = spread_of_site(gate, processes, check);
    }
    gate_sort_by_growth(gate);
}
