/* The capture's caveats, and those that show only when its parts are put together. */
#include "attribution/site.h"
#include "base/units.h"
#include "report/stages.h"

#include <string.h>

/* A thousand ranks that each say much the same are one caveat. Those with a place stay apart,
 * because a waiver names a place. */
enum {
    MOST_OF_A_KIND = 3,
    MOST_RANKS_NAMED = 8
};

static void add(Report *report, const char *kind, bool blocking, const Frame *frame,
                const char *message)
{
    Caveat *last = NULL;
    unsigned alike = 0;
    for (guint i = 0; i < report->caveats->len; i++) {
        Caveat *caveat = report->caveats->pdata[i];
        bool same_place = frame == NULL || caveat->frame == NULL
                              ? frame == caveat->frame
                              : frame_equal(frame, caveat->frame);
        if (!same_place || caveat->blocking != blocking || strcmp(caveat->kind, kind) != 0)
            continue;
        last = caveat;
        alike = strcmp(caveat->message, message) == 0 ? MOST_OF_A_KIND : alike + 1;
        if (alike == MOST_OF_A_KIND)
            break;
    }
    if (last != NULL && alike == MOST_OF_A_KIND) {
        last->count++;
        return;
    }
    Caveat *caveat = REPORT_NEW(report, Caveat);
    *caveat = (Caveat){
        .kind = kind, .message = message, .blocking = blocking, .count = 1, .frame = frame};
    g_ptr_array_add(report->caveats, caveat);
    report->trusted &= !blocking;
}

void report_add_caveat(Report *report, CaveatKind kind, const Frame *frame, const char *message)
{
    add(report, caveat_kind_name(kind), caveat_kind_blocks(kind), frame,
        report_text(report, "%s", message));
}

static void load_stored(Report *report)
{
    g_autoptr(Cursor) row = cursor_open(report->capture, "caveats");
    while (cursor_next(row)) {
        const Stack *stack = report_row(report->stacks, cursor_int(row, "stack_id"));
        add(report, cursor_text(row, "kind"), cursor_int(row, "blocking") != 0,
            stack != NULL ? stack_site(stack, NULL) : NULL, cursor_text(row, "message"));
    }
}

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

static void check_ranks(Report *report)
{
    g_autoptr(GTree) jobs =
        g_tree_new_full(smaller_first, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    /* Where the launcher gives no size, several files at least show the highest rank. */
    Measure highest_rank = NOT_MEASURED;
    for (guint i = 0; report->runs->len > 1 && i < report->runs->len; i++) {
        const Run *run = report->runs->pdata[i];
        if (!is_measured(run->world_size))
            highest_rank = MAX(highest_rank, run->rank);
    }
    for (guint i = 0; i < report->runs->len; i++) {
        const Run *run = report->runs->pdata[i];
        note_rank(jobs, run->rank, is_measured(run->world_size) ? run->world_size : highest_rank);
    }
    for (guint i = 0; i < report->processes->len; i++) {
        const Process *process = report->processes->pdata[i];
        note_rank(jobs, process->rank, process->world_size);
    }
    g_tree_foreach(jobs, check_job, report);
}

static void check_symbols(Report *report)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unreadable = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Cursor) row = cursor_open(report->capture, "modules");
    while (cursor_next(row)) {
        if (cursor_int(row, "changed") != 0)
            g_hash_table_add(changed, (void *)cursor_text(row, "path"));
        if (cursor_text(row, "unreadable") != NULL)
            g_hash_table_insert(unreadable, (void *)cursor_text(row, "path"),
                                (void *)cursor_text(row, "unreadable"));
    }
    g_autoptr(GHashTable) mentioned = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < report->sites->len; i++) {
        const Frame *frame = &((const Site *)report->sites->pdata[i])->frame;
        if (frame->file != NULL || frame->module == NULL || !frame_is_users(frame) ||
            !g_hash_table_add(mentioned, (void *)frame->module))
            continue;
        g_autofree char *name = g_path_get_basename(frame->module);
        if (g_hash_table_contains(changed, frame->module)) {
            report_add_caveat(
                report, CAVEAT_BINARY_CHANGED, NULL,
                report_text(report,
                            "%s was rebuilt or removed before it could be read, so it gives no "
                            "names or lines; record it again",
                            name));
        } else if (g_hash_table_contains(unreadable, frame->module)) {
            report_add_caveat(report, CAVEAT_NO_DEBUG_INFO, NULL,
                              report_text(report, "%s gives no lines: %s", name,
                                          (char *)g_hash_table_lookup(unreadable, frame->module)));
        } else {
            report_add_caveat(
                report, CAVEAT_NO_DEBUG_INFO, NULL,
                report_text(report,
                            "for files and lines, build %s with -g%s; it does not slow the program",
                            name, frame->function == NULL ? " and do not strip it" : ""));
        }
    }
}

/* Debug information does not say where a call through a pointer went, so a function that was
 * reached by one and left by a jump cannot be recovered. */
static void check_lost_frames(Report *report)
{
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->site == NULL || tally->frame->owner.role != ROLE_SYSTEM ||
            tally->frame->module == NULL || tally->through != FRAMEWORK_NONE)
            continue;
        report_add_caveat(
            report, CAVEAT_UNATTRIBUTED, NULL,
            report_text(report,
                        "none of your code is on the stack of the calls at %s. If a thread's "
                        "function ends with a CUDA call, the compiler may have made that a jump: "
                        "check the call's result, or build with -fno-optimize-sibling-calls",
                        tally->frame->place));
        return;
    }
}

static int blocking_first(const void *a, const void *b)
{
    return (*(Caveat *const *)b)->blocking - (*(Caveat *const *)a)->blocking;
}

void caveats_build(Report *report)
{
    report->trusted = true;
    if (report->simulated) {
        report_add_caveat(report, CAVEAT_DRY_RUN, NULL,
                          "no kernel ran, so the program's computed results mean nothing, and any "
                          "time is an estimate");
    }
    load_stored(report);
    if (!report->recorded && report->trusted)
        report_add_caveat(report, CAVEAT_NO_CUDA, NULL,
                          "the capture holds no CUDA calls; record the program again");
    check_ranks(report);
    check_symbols(report);
    check_lost_frames(report);
    g_ptr_array_sort(report->caveats, blocking_first);
}
