#include "render/diff.h"
#include "base/units.h"
#include "commands/input.h"
#include "commands/options.h"
#include "commands/output.h"

#include <string.h>

#define FORMATS "text|json|csv|markdown|html"
#define SEPARATOR "vs"

static DiffWriter *const writers[] = {diff_write_text, diff_write_json, diff_write_csv,
                                      diff_write_markdown, diff_write_html};

static char *format_option, *output_option, *top_option;

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_option, "How to write it", FORMATS},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_option, "Write it to this file", "OUT"},
    {"top", 0, 0, G_OPTION_ARG_FILENAME, &top_option,
     "Show the N largest changes of each table; 0 shows all", "N"},
    {0},
};

/* Fills two lists that end with NULL. */
static bool split_sides(char **operands, GPtrArray *before, GPtrArray *after, GError **error)
{
    bool separated = g_strv_length(operands) > 2;
    GPtrArray *side = before;
    for (char **operand = operands; *operand != NULL; operand++) {
        bool is_separator = separated && side == before && strcmp(*operand, SEPARATOR) == 0;
        if (!is_separator)
            g_ptr_array_add(side, *operand);
        if (is_separator || !separated)
            side = after;
    }
    if (before->len == 0 || after->len == 0)
        return fail(error, "diff needs two captures: audit diff OLD NEW; for several on a side, "
                           "audit diff OLD... " SEPARATOR " NEW...");
    g_ptr_array_add(before, NULL);
    g_ptr_array_add(after, NULL);
    return true;
}

/* CSV has no place for a caveat. */
static void warn_of_caveats(const Report *report, const char *side)
{
    if (!report->trusted)
        fprintf(stderr, "audit: the %s capture cannot be trusted (%s); `audit report` says why\n",
                side, ((const Caveat *)report->caveats->pdata[0])->kind);
    if (report->sampled)
        fprintf(stderr, "audit: the %s capture's times are scaled up from %s of its calls\n", side,
                show_share(report->timed_share).text);
}

static int run(char **operands, GError **error)
{
    g_autoptr(GPtrArray) old_paths = g_ptr_array_new();
    g_autoptr(GPtrArray) new_paths = g_ptr_array_new();
    Measure top = NOT_MEASURED;
    int format = format_option ? parse_choice("--format", format_option, FORMATS, error) : 0;
    if (format < 0 || !parse_count("--top", top_option, &top, error) ||
        !split_sides(operands, old_paths, new_paths, error))
        return EXIT_USAGE;
    g_autoptr(Report) before = input_report((const char *const *)old_paths->pdata, error);
    g_autoptr(Report) after =
        before != NULL ? input_report((const char *const *)new_paths->pdata, error) : NULL;
    g_autoptr(Output) output = after != NULL ? output_open(output_option, error) : NULL;
    if (output == NULL)
        return EXIT_USAGE;
    if (writers[format] == diff_write_csv) {
        warn_of_caveats(before, "old");
        warn_of_caveats(after, "new");
    }
    g_autoptr(Paths) paths = input_paths();
    bool written =
        writers[format](output_stream(output), diff_build(before, after, paths), top, error) &&
        output_commit(output, error);
    return written ? 0 : EXIT_USAGE;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Show what changed between two captures",
    .operands = "OLD NEW",
    .description =
        "Lists the sites and kernels that were added, are gone, grew or shrank, largest first, and "
        "the change in verdict. Sites are paired by function, file and source text, so lines may "
        "move and the checkout may differ.\n\n"
        "For a job with a file for each rank, put the word " SEPARATOR " between the two lists. It "
        "exits 0 whatever changed; `audit gate` is the command that fails.",
    .examples = (const char *const[]){"audit diff audit.db.old audit.db",
                                      "audit diff main.db branch.db --format markdown",
                                      "audit diff old/job*.db " SEPARATOR " new/job*.db", NULL},
    .options = (const GOptionEntry *const[]){options, input_options, root_options, NULL},
    .run = run,
};
