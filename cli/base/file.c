#include "base/file.h"

#include "base/units.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum {
    SHORTEST_MARKER = 7 /* Git's conflict-marker-size may ask for more. */
};

GString *file_read(const char *path, size_t max_bytes, GError **error)
{
    FILE *file = fopen(path, "rbe");
    int cause = file == NULL ? errno : 0;
    g_autoptr(GString) bytes = g_string_new(NULL);
    if (file != NULL) {
        char block[1 << 14];
        while (bytes->len <= max_bytes && !feof(file) && !ferror(file))
            g_string_append_len(bytes, block, (gssize)fread(block, 1, sizeof block, file));
        cause = ferror(file) ? errno : 0;
        fclose(file);
    }
    if (cause != 0)
        fail(error, "cannot read %s: %s; check the path", path, g_strerror(cause));
    else if (bytes->len > max_bytes)
        fail(error, "cannot read %s: it is over the limit of %s; check that it is the right file",
             path, show_bytes((Measure)max_bytes).text);
    else
        return g_steal_pointer(&bytes);
    return NULL;
}

static bool starts_with(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

bool file_is_conflict_marker(const char *line, char mark)
{
    const size_t length = strspn(line, (const char[]){mark, '\0'});
    return length >= SHORTEST_MARKER && strchr(" \r\n", line[length]) != NULL;
}

size_t file_conflict_line(const char *text)
{
    size_t line = 1;
    for (const char *at = text; at != NULL; line++) {
        if (file_is_conflict_marker(at, '<'))
            return line;
        if ((at = strchr(at, '\n')) != NULL)
            at++;
    }
    return 0;
}

char *file_decode(const char *path, const char *bytes, size_t length, GError **error)
{
    g_autofree char *converted = NULL;
    if (starts_with(bytes, length, "\xff\xfe") || starts_with(bytes, length, "\xfe\xff")) {
        size_t converted_length = 0;
        converted =
            g_convert(bytes, (gssize)length, "UTF-8", "UTF-16", NULL, &converted_length, NULL);
        bytes = converted != NULL ? converted : bytes;
        length = converted != NULL ? converted_length : length;
    }
    if (starts_with(bytes, length, "\xef\xbb\xbf")) {
        bytes += 3;
        length -= 3;
    }
    if (starts_with(bytes, length, "version https://git-lfs")) {
        fail(error,
             "cannot read %s: it is only a Git LFS pointer; fetch the file with `git lfs pull`",
             path);
        return NULL;
    }
    const char *end = NULL;
    if (length == 0 || g_utf8_validate_len(bytes, length, &end))
        return g_strndup(length > 0 ? bytes : "", length);
    size_t line = 1;
    for (const char *at = bytes; at < end; at++)
        line += *at == '\n';
    fail(error,
         "%s:%zu: this is not UTF-8 text; check that it is the right file, and save it as "
         "UTF-8",
         path, line);
    return NULL;
}
