#include "commands/run_results.h"

#include "launch/rank_names.h"

#include <inttypes.h>

bool run_results_prepare(RunResults *results, const RunOptions *options, const Manifest *manifest,
                         const char *spool, Environment *environment, GError **error)
{
    g_autofree char *largest = NULL;
    if (options->save_results != NULL) {
        g_autofree char *path = rank_capture_path(options->save_results, manifest->rank);
        if ((results->saver =
                 saver_new(path, spool, manifest->command, options->result_bytes, error)) == NULL)
            return false;
        largest = g_strdup_printf("%" PRId64, options->result_bytes);
    } else if (options->results != NULL) {
        g_autofree char *path = rank_capture_path(options->results, manifest->rank);
        if ((results->replay = replay_new(path, spool, error)) == NULL)
            return false;
    }
    environment_set(environment, ENV_SAVE_BYTES, largest);
    environment_set(environment, ENV_ANSWERS,
                    results->replay != NULL ? replay_setting(results->replay) : NULL);
    return true;
}

void run_results_clear(RunResults *results)
{
    saver_free(results->saver);
    replay_free(results->replay);
}

ResultListener run_results_listener(const RunResults *results)
{
    if (results->saver != NULL)
        return saver_listener(results->saver);
    return results->replay != NULL ? replay_listener(results->replay) : (ResultListener){0};
}
