#include "import/import.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "commands/command.h"
#include "commands/input.h"
#include "commands/status_lines.h"
#include "launch/disk_reserve.h"
#include "launch/rank_names.h"
#include "launch/spool_folder.h"
#include "launch/survivors.h"

#include <stdio.h>

static char *output_path;
static gboolean keep_spool;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path,
     "Write the capture here (default: " DEFAULT_CAPTURE
     "; a rank of a parallel job adds its number)",
     "FILE"},
    {"keep-spool", 0, 0, G_OPTION_ARG_NONE, &keep_spool,
     "Leave the spool in place after a good import", NULL},
    {0},
};

/* `writer` gets the name of what may still add to the spool, if anything. */
static bool import_spool(const char *spool, const Manifest *manifest, const char *path,
                         char **writer, GError **error)
{
    if (!spool_claim(spool))
        return fail(error, "cannot import %s: another audit is still using it; let that one end",
                    spool);
    /* Survivors are sought first: one that ends during the import may add records that it misses.
     */
    bool ran_here = g_strcmp0(manifest->host, g_get_host_name()) == 0;
    if (ran_here)
        *writer = survivors_describe(spool, manifest, SURVIVORS_ALL);
    g_autoptr(Store) store = store_create(path, error);
    if (store == NULL)
        return false;
    remove_if_interrupted(store_partial_path(store));
    g_autoptr(Import) import = import_new(spool, manifest, store, false, NOT_MEASURED);
    import_finish(import, progress_show);
    progress_clear();
    const GError *damage = import_damage(import);
    if (damage != NULL)
        return fail(error, "%s; nothing was imported, and the spool is as it was", damage->message);
    if (!ran_here && !is_measured(manifest->ended_ns) && import_saw_unfinished_process(import))
        *writer = g_strdup("a process on another machine");
    if (store_commit(store, error))
        return true;
    disk_explain_file_limit(error, path);
    return false;
}

static int run(char **operands, GError **error)
{
    if (g_strv_length(operands) != 1)
        return USAGE_ERROR(error,
                           "import takes one spool folder: audit import SPOOL_DIR [-o FILE]");
    g_auto(Manifest) manifest = manifest_blank();
    if (!manifest_load(&manifest, operands[0], error))
        return EXIT_USAGE;
    g_autofree char *path = output_path != NULL ? g_strdup(output_path)
                                                : rank_capture_path(DEFAULT_CAPTURE, manifest.rank);
    g_autofree char *writer = NULL;
    if (!import_spool(operands[0], &manifest, path, &writer, error))
        return EXIT_USAGE;
    spool_remove_partial(manifest.partial_path);
    if (!keep_spool && writer == NULL)
        spool_remove(operands[0]);
    say_summary(path, NULL);
    if (writer != NULL) {
        g_autofree char *shown = text_printable(operands[0]);
        fprintf(stderr,
                "audit: %s is kept, because %s may still write to it; import it again once the "
                "program has ended\n",
                shown, writer);
    }
    return 0;
}

const Command import_command = {
    .name = "import",
    .summary = "Make a capture from the spool of a run that was interrupted",
    .operands = "SPOOL_DIR",
    .description =
        "A program's records go to a folder named FILE.spool-XXXXXX, which `audit run` turns into "
        "the capture and removes. If audit itself is killed, the folder stays, and this command "
        "finishes the job and clears away what was left. While the program still runs, the folder "
        "is kept.\n\n"
        "Import where the program's binaries and sources still are: lines are looked up now.",
    .examples = (const char *const[]){"audit import audit.db.spool-Xk3p9Q",
                                      "audit import job.3.db.spool-a81Lm0 -o job.3.db", NULL},
    .options = (const GOptionEntry *const[]){options, NULL},
    .run = run,
};
