/* Says whether every rank of each job is present. */
#include "base/units.h"
#include "report/stages.h"

#include <string.h>

enum {
    MOST_RANKS_NAMED = 8
};

static const Measure CLOCK_SKEW_NS = INT64_C(10000000000);

/* `jobs` has the set of ranks that are present for each size of job. Sizes are kept apart so that
 * files left by an earlier, larger job cannot pass for part of this one. */
static void note_rank(GTree *jobs, Measure rank, Measure world_size)
{
    if (rank < 0 || rank > INT32_MAX || world_size < 0)
        return;
    void *size = GINT_TO_POINTER((int)MIN(world_size, INT32_MAX));
    if (g_tree_lookup(jobs, size) == NULL)
        g_tree_insert(jobs, size, g_hash_table_new(NULL, NULL));
    g_hash_table_add(g_tree_lookup(jobs, size), GINT_TO_POINTER((int)rank));
}

static gboolean check_job(void *size, void *present, void *report)
{
    int expected = GPOINTER_TO_INT(size);
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned named = 0;
    for (int rank = 0; rank < expected && named <= MOST_RANKS_NAMED; rank++) {
        if (g_hash_table_contains(present, GINT_TO_POINTER(rank)))
            continue;
        if (named++ < MOST_RANKS_NAMED)
            g_string_append_printf(names, "%s%d", named > 1 ? ", " : "", rank);
        else
            g_string_append(names, " and more");
    }
    if (named > 0) {
        report_add_caveat(
            report, CAVEAT_MISSING_RANK, NULL,
            report_text(report,
                        "the job had %s ranks, and nothing is here from rank%s %s; name every "
                        "rank's file, as in job.*.db, and none left by an earlier job",
                        show_count(expected).text, plural(named), names->str));
    }
    return FALSE;
}

static int smaller_first(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    return GPOINTER_TO_INT(a) - GPOINTER_TO_INT(b);
}

/* A launcher that names no job still starts its ranks together, or from one process. */
static bool may_be_one_job(const Run *a, const Run *b)
{
    if (a->job != NULL && b->job != NULL)
        return strcmp(a->job, b->job) == 0;
    bool same_host = g_strcmp0(a->host, b->host) == 0;
    if (!is_measured(a->launcher_pid) || !is_measured(b->launcher_pid) || !is_measured(a->rank) ||
        a->windowed || b->windowed || (same_host && a->launcher_pid == b->launcher_pid))
        return true;
    Measure slack_ns = same_host ? 0 : CLOCK_SKEW_NS;
    return a->started_unix_ns <=
               measure_add(b->started_unix_ns, measure_add(b->wall_ns, slack_ns)) &&
           b->started_unix_ns <= measure_add(a->started_unix_ns, measure_add(a->wall_ns, slack_ns));
}

/* Moves the runs of one job out of `rest`, and returns them as a set. */
static GHashTable *take_job(GPtrArray *rest)
{
    GHashTable *job = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_ptr_array_add(members, g_ptr_array_steal_index_fast(rest, 0));
    for (guint i = 0; i < members->len; i++) {
        g_hash_table_add(job, members->pdata[i]);
        for (guint j = rest->len; j-- > 0;) {
            if (may_be_one_job(members->pdata[i], rest->pdata[j]))
                g_ptr_array_add(members, g_ptr_array_steal_index_fast(rest, j));
        }
    }
    return job;
}

static void check_ranks_of(Report *report, GHashTable *runs)
{
    g_autoptr(GTree) jobs =
        g_tree_new_full(smaller_first, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    /* Where the launcher gives no size, several files at least show the highest rank. */
    Measure highest_rank = NOT_MEASURED;
    for (guint i = 0; report->runs->len > 1 && i < report->runs->len; i++) {
        const Run *run = report->runs->pdata[i];
        if (!is_measured(run->world_size) && g_hash_table_contains(runs, run))
            highest_rank = MAX(highest_rank, run->rank);
    }
    for (guint i = 0; i < report->runs->len; i++) {
        const Run *run = report->runs->pdata[i];
        if (g_hash_table_contains(runs, run))
            note_rank(jobs, run->rank,
                      is_measured(run->world_size) ? run->world_size : highest_rank);
    }
    for (guint i = 0; i < report->processes->len; i++) {
        const Process *process = report->processes->pdata[i];
        if (g_hash_table_contains(runs, process->run))
            note_rank(jobs, process->rank, process->world_size);
    }
    g_tree_foreach(jobs, check_job, report);
}

void ranks_check(Report *report)
{
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    g_ptr_array_extend(rest, report->runs, NULL, NULL);
    while (rest->len > 0) {
        g_autoptr(GHashTable) runs = take_job(rest);
        check_ranks_of(report, runs);
    }
}
