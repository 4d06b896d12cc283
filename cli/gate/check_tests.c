#include "gate/check_tests.h"

#include "gate/check_limits.h"
#include "gate/check_sites.h"
#include "gate/observed.h"

#include <string.h>

#define FIXTURE_PREFIX "fixture::"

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

static BaselineTest *check_test(Gate *gate, const char *name, const Range *range,
                                const BaselineTest *old)
{
    Report *report = gate->report;
    /* Each worker makes a shared fixture for itself, as often as the order of its tests needs. */
    Per per = g_str_has_prefix(name, FIXTURE_PREFIX) ? PER_OCCURRENCE : PER_PROCESS;
    GPtrArray *units = range != NULL ? units_build(report, range, 0, per) : report_array(report);
    GPtrArray *observed = observe_sites(gate, units, old != NULL ? old->keys : NULL);
    guint first = gate->checks->len;
    if (old != NULL)
        gate_compare_sites(gate, old->keys, observed);
    if (units->len > 0)
        gate_check_unit_limits(gate, &gate->budget->limits, units);
    if (gate->baseline != NULL || limits_any(&gate->budget->limits))
        sum_up(gate, first, name, gate->baseline != NULL && old == NULL);
    BaselineTest *test = REPORT_NEW(report, BaselineTest);
    *test = (BaselineTest){name, observed};
    return test;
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
    g_autoptr(GHashTable) ran = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Cursor) row = cursor_open(report->capture, "tests");
    while (cursor_next(row)) {
        const char *name = cursor_text(row, "name");
        if (g_hash_table_add(ran, (void *)name))
            g_ptr_array_add(gate->observed.tests,
                            check_test(gate, name, g_hash_table_lookup(ranges, name),
                                       g_hash_table_lookup(old_tests, name)));
    }
    /* Running fewer tests must not lose the others' allowances. */
    for (guint i = 0; gate->replaced != NULL && i < gate->replaced->tests->len; i++) {
        BaselineTest *test = gate->replaced->tests->pdata[i];
        if (!g_hash_table_contains(ran, test->name))
            g_ptr_array_add(gate->observed.tests, test);
    }
    g_ptr_array_sort(gate->observed.tests, by_name);
    gate_sort_by_growth(gate);
    return g_hash_table_size(ran) > 0 || !gate->saw_work ||
           fail(error, "the capture has no tests; record it with `audit run --pytest pytest ...`");
}
