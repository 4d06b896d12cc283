#include "commands/output.h"

#include "base/interrupt.h"
#include "store/format.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct Output {
    FILE *stream;
    char *path;
    char *partial_path; /* NULL where the stream is the destination itself */
};

static bool reader_has_left(FILE *stream)
{
    struct pollfd descriptor = {.fd = fileno(stream)};
    return poll(&descriptor, 1, 0) == 1 && (descriptor.revents & (POLLERR | POLLHUP));
}

/* A reader that has seen enough, such as `head`, is not a failure. */
static bool flush(FILE *stream, const char *name, GError **error)
{
    int cause = fflush(stream) != 0 ? errno : 0;
    if (!ferror(stream) || reader_has_left(stream))
        return true;
    return fail(error, "cannot write %s: %s", name,
                cause != 0 ? g_strerror(cause) : "part of it was refused; is the disk full?");
}

bool output_flush_standard(GError **error)
{
    return flush(stdout, "standard output", error);
}

static bool is_standard_output(const struct stat *file)
{
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

/* `earlier` is the file that this one will replace, if there is one. */
static FILE *open_partial(Output *output, const struct stat *earlier)
{
    if (earlier != NULL && access(output->path, W_OK) != 0)
        return NULL;
    g_autofree char *partial_path = g_strconcat(output->path, ".partial-XXXXXX", NULL);
    int file = g_mkstemp_full(partial_path, O_WRONLY | O_CLOEXEC, 0666);
    if (file < 0)
        return NULL;
    remove_if_interrupted(partial_path);
    output->partial_path = g_steal_pointer(&partial_path);
    if (earlier != NULL)
        fchmod(file, earlier->st_mode & 0777);
    return fdopen(file, "w");
}

Output *output_open(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    struct stat earlier;
    bool exists = path != NULL && stat(path, &earlier) == 0;
    if (path == NULL || strcmp(path, "-") == 0) {
        output->stream = stdout;
        return g_steal_pointer(&output);
    }
    if (*path == '\0') {
        fail(error, "the output's name is empty; give a file, or - for standard output");
        return NULL;
    }
    if (exists && S_ISREG(earlier.st_mode) && format_is_capture(path)) {
        fail(error, "will not replace %s: it is a capture; choose another name", path);
        return NULL;
    }
    /* A link stays a link, and the file behind it is replaced. */
    char resolved[PATH_MAX];
    output->path = g_strdup(exists && realpath(path, resolved) != NULL ? resolved : path);
    if (exists && is_standard_output(&earlier))
        output->stream = stdout;
    else if (exists && !S_ISREG(earlier.st_mode))
        output->stream = fopen(path, "we");
    else
        output->stream = open_partial(output, exists ? &earlier : NULL);
    if (output->stream == NULL) {
        fail(error, "cannot write %s: %s; choose another place", path, g_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&output);
}

FILE *output_stream(Output *output)
{
    return output->stream;
}

bool output_commit(Output *output, GError **error)
{
    if (output->stream == stdout)
        return output_flush_standard(error);
    if (!flush(output->stream, output->path, error))
        return false;
    if (output->partial_path == NULL)
        return true;
    if (fclose(g_steal_pointer(&output->stream)) != 0 ||
        rename(output->partial_path, output->path) != 0)
        return fail(error, "cannot write %s: %s", output->path, g_strerror(errno));
    g_clear_pointer(&output->partial_path, g_free);
    return true;
}

void output_free(Output *output)
{
    if (output->stream != NULL && output->stream != stdout)
        fclose(output->stream);
    if (output->partial_path != NULL)
        unlink(output->partial_path);
    g_free(output->partial_path);
    g_free(output->path);
    g_free(output);
}
