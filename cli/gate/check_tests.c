#include "gate/check_tests.h"

#include "gate/check_limits.h"
#include "gate/check_sites.h"
#include "gate/observed.h"

#include <string.h>

/* The plugin for pytest writes the first two. */
#define FIXTURE_PREFIX "fixture::"
#define SKIPPED_PREFIX "skipped::"
#define OUTSIDE_PREFIX "outside::"

typedef struct {
    Gate *gate;
    GHashTable *old_tests; /* name -> BaselineTest */
    GHashTable *checked;   /* names */
    TallyUse *unclaimed;   /* For each tally, by id, these are the calls of no test so far. */
} Suite;

static GHashTable *tests_by_name(const Baseline *baseline)
{
    GHashTable *tests = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; baseline != NULL && i < baseline->tests->len; i++) {
        BaselineTest *test = baseline->tests->pdata[i];
        g_hash_table_insert(tests, (void *)test->name, test);
    }
    return tests;
}

/* Keeps the failures from `first` on, and stands one check in for the rest. */
static void sum_up(Gate *gate, guint first, const char *name, bool is_new)
{
    Status status = is_new ? STATUS_NEW : STATUS_PASS;
    guint kept = first;
    for (guint i = first; i < gate->checks->len; i++) {
        Check *check = gate->checks->pdata[i];
        status = check->status == STATUS_SHRUNK && !is_new ? STATUS_SHRUNK : status;
        if (check->status < STATUS_ACCEPTED)
            continue;
        check->test = name;
        check->message = report_text(gate->report, "%s: %s", name, check->message);
        gate->checks->pdata[kept++] = check;
    }
    g_ptr_array_set_size(gate->checks, (gint)kept);
    const char *state = status == STATUS_NEW      ? "is not in the baseline yet"
                        : status == STATUS_SHRUNK ? "is below its allowances"
                                                  : "is within its budget";
    if (kept == first)
        gate_add(gate, "test", status, name, report_text(gate->report, "%s %s", name, state))
            ->test = name;
}

/* `old` holds the SiteKeys that are allowed, or is NULL for a test that the baseline lacks. */
static void check_units(Suite *suite, const char *name, const GPtrArray *units, GPtrArray *old)
{
    Gate *gate = suite->gate;
    GPtrArray *observed = observe_sites(gate, units, old);
    guint first = gate->checks->len;
    if (old != NULL)
        gate_compare_sites(gate, old, observed);
    if (units->len > 0)
        gate_check_unit_limits(gate, &gate->budget->limits, units);
    if (gate->baseline != NULL || limits_any(&gate->budget->limits))
        sum_up(gate, first, name, gate->baseline != NULL && old == NULL);
    BaselineTest *test = REPORT_NEW(gate->report, BaselineTest);
    *test = (BaselineTest){name, observed};
    g_ptr_array_add(gate->observed.tests, test);
    g_hash_table_add(suite->checked, (void *)name);
}

static GPtrArray *allowances_of(const Suite *suite, const char *name)
{
    const BaselineTest *test = g_hash_table_lookup(suite->old_tests, name);
    return test != NULL ? test->keys : NULL;
}

static Measure less(Measure whole, Measure part)
{
    return is_measured(whole) ? MAX(whole - measure_or_zero(part), 0) : whole;
}

static void claim(Suite *suite, const Range *range)
{
    for (guint i = 0; i < range->spans->len; i++) {
        const RangeSpan *span = range->spans->pdata[i];
        for (guint j = 0; j < span->tallies->len; j++) {
            const RangeTally *part = span->tallies->pdata[j];
            TallyUse *left = &suite->unclaimed[part->tally->id - 1];
            left->count = less(left->count, part->count);
            left->bytes = less(left->bytes, part->bytes);
            left->strided_rows = less(left->strided_rows, part->strided_rows);
        }
    }
}

static bool has_calls(const GPtrArray *units)
{
    for (guint i = 0; i < units->len; i++) {
        if (((const BudgetUnit *)units->pdata[i])->tallies->len > 0)
            return true;
    }
    return false;
}

/* A skipped test's calls have a budget apart, so that --update keeps the test's own. */
static void check_test(Suite *suite, const char *name, GHashTable *ranges)
{
    Report *report = suite->gate->report;
    bool skipped = g_str_has_prefix(name, SKIPPED_PREFIX);
    const char *range_name = name + (skipped ? strlen(SKIPPED_PREFIX) : 0);
    const Range *range = g_hash_table_lookup(ranges, range_name);
    /* Each worker makes a shared fixture for itself, as often as the order of its tests needs. */
    Per per = g_str_has_prefix(name, FIXTURE_PREFIX) ? PER_OCCURRENCE : PER_PROCESS;
    GPtrArray *units = range != NULL ? units_build(report, range, 0, per) : report_array(report);
    if (range != NULL)
        claim(suite, range);
    if (!skipped || has_calls(units))
        check_units(suite, name, units, allowances_of(suite, name));
}

static const char *outside_name(Gate *gate, const Frame *frame)
{
    const char *file = paths_portable(gate->paths, frame->file);
    g_autofree char *module = g_path_get_basename(frame->module != NULL ? frame->module : "?");
    return report_text(gate->report, OUTSIDE_PREFIX "%s", file != NULL ? file : module);
}

/* These calls are an import's or a subprocess's. Each file has a budget of its own, so that a run
 * of fewer tests leaves the others' alone, and one that the baseline lacks is allowed nothing. */
static void check_unclaimed(Suite *suite)
{
    Gate *gate = suite->gate;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GHashTable) uses_of =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < gate->report->tallies->len; i++) {
        const TallyUse *use = &suite->unclaimed[i];
        if (use->count == 0 || use->tally->site == NULL)
            continue;
        const char *name = outside_name(gate, use->tally->frame);
        if (!g_hash_table_contains(uses_of, name)) {
            g_hash_table_insert(uses_of, (void *)name, g_array_new(FALSE, FALSE, sizeof *use));
            g_ptr_array_add(names, (void *)name);
        }
        g_array_append_vals(g_hash_table_lookup(uses_of, name), use, 1);
    }
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        GPtrArray *units = units_by_process(gate->report, g_hash_table_lookup(uses_of, name));
        GPtrArray *old = allowances_of(suite, name);
        if (old == NULL && gate->baseline != NULL)
            old = report_array(gate->report);
        check_units(suite, name, units, old);
    }
}

static TallyUse *whole_tallies(const Report *report)
{
    TallyUse *uses = g_new0(TallyUse, report->tallies->len + 1);
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        uses[i] = (TallyUse){tally, tally->count, tally->bytes, tally->strided_rows};
    }
    return uses;
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(BaselineTest *const *)a)->name, (*(BaselineTest *const *)b)->name);
}

bool gate_check_tests(Gate *gate, GError **error)
{
    Report *report = gate->report;
    g_autoptr(GHashTable) ranges = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->ranges->len; i++) {
        Range *range = report->ranges->pdata[i];
        if (range->name == NULL)
            return fail(
                error, "some ranges were not followed, so a test's calls may be missing; end every "
                       "range, and leave step numbers out of names");
        g_hash_table_insert(ranges, (void *)range->name, range);
    }
    g_autoptr(GHashTable) old_tests = tests_by_name(gate->baseline);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) checked = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree TallyUse *unclaimed = whole_tallies(report);
    Suite suite = {gate, old_tests, checked, unclaimed};
    g_autoptr(Cursor) row = cursor_open(report->capture, "tests");
    while (cursor_next(row)) {
        const char *name = cursor_text(row, "name");
        if (g_hash_table_add(listed, (void *)name))
            check_test(&suite, name, ranges);
    }
    if (g_hash_table_size(listed) == 0 && gate->saw_work)
        return fail(error,
                    "the capture has no tests; record it with `audit run --pytest pytest ...`");
    check_unclaimed(&suite);
    /* Running fewer tests must not lose the others' allowances. */
    for (guint i = 0; gate->replaced != NULL && i < gate->replaced->tests->len; i++) {
        BaselineTest *test = gate->replaced->tests->pdata[i];
        if (!g_hash_table_contains(checked, test->name))
            g_ptr_array_add(gate->observed.tests, test);
    }
    g_ptr_array_sort(gate->observed.tests, by_name);
    gate_sort_by_growth(gate);
    return true;
}
