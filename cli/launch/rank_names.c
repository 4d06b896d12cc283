#include "launch/rank_names.h"

#include "base/text.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

/* A rank's number goes after the stem, which is the path without its extension. */
static int stem_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return (int)(dot != NULL && dot != name ? (size_t)(dot - path) : strlen(path));
}

char *rank_capture_path(const char *output, Measure rank)
{
    if (!is_measured(rank))
        return g_strdup(output);
    int stem = stem_length(output);
    return g_strdup_printf("%.*s.%" G_GINT64_FORMAT "%s", stem, output, rank, output + stem);
}

char *own_capture_path(const char *path)
{
    int stem = stem_length(path);
    return g_strdup_printf("%.*s.%s-%d%s", stem, path, g_get_host_name(), getpid(), path + stem);
}

char *every_rank_pattern(const char *output)
{
    g_autofree char *stem = g_strndup(output, (size_t)stem_length(output));
    const char *extension = output + strlen(stem);
    g_autofree char *safe_stem = g_strconcat(*stem == '-' ? "./" : "", stem, NULL);
    g_autofree char *before = text_shell_command((const char *[]){safe_stem, NULL});
    /* With no extension, a bare * would take in the earlier job's job.3.old too. */
    if (*extension == '\0')
        return g_strconcat(before, ".*[0-9]", NULL);
    g_autofree char *after = text_shell_command((const char *[]){extension, NULL});
    return g_strconcat(before, ".*", after, NULL);
}
