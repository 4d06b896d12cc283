#include "base/interrupt.h"
#include "commands/command.h"
#include "report/report.h"

static char *output_path;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write the merged capture here", "OUT"},
    {0},
};

static int run(char **operands, GError **error)
{
    if (operands[0] == NULL || output_path == NULL)
        return USAGE_ERROR(
            error, "merge takes captures and a place for the result: audit merge FILE... -o OUT");
    /* Building the report refuses captures that do not belong together. */
    g_autoptr(Report) report =
        report_build((const char *const *)operands, &(ReportOptions){0}, error);
    g_autoptr(Store) store = report != NULL ? store_create(output_path, error) : NULL;
    if (store == NULL)
        return EXIT_USAGE;
    remove_if_interrupted(store_partial_path(store));
    bool merged = capture_copy(report->capture, store, error) && store_commit(store, error);
    return merged ? 0 : EXIT_USAGE;
}

const Command merge_command = {
    .name = "merge",
    .summary = "Join several captures, such as a job's ranks, into one",
    .operands = "FILE... -o OUT",
    .description = "The result keeps every run, process and event, and gives the same report as "
                   "its parts do together. Dry captures and device captures cannot be mixed.",
    .examples = (const char *const[]){"audit merge job.*.db -o whole-job.db", NULL},
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run,
};
