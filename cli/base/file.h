/* Reads a small file that a person may have edited. */
#ifndef AUDIT_FILE_H
#define AUDIT_FILE_H

#include "base/error.h"

#include <stdint.h>
#include <sys/stat.h>

/* The whole file. Fails, having read little more than that, if it is over `max_bytes`. */
GString *file_read(const char *path, size_t max_bytes, GError **error);

/* The bytes as UTF-8, with no byte order mark and no NUL. UTF-16 with a mark is converted. `path`
 * is for the error. The caller frees the text. */
char *file_decode(const char *path, const char *bytes, size_t length, GError **error);

static inline int64_t file_modified_ns(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000U +
                     (uint64_t)status->st_mtim.tv_nsec);
}

/* Says whether the line starts with one of a merge conflict's markers, made of this character. */
bool file_is_conflict_marker(const char *line, char mark);

/* Returns the line at which a merge conflict starts, or 0 if there is none. */
size_t file_conflict_line(const char *text);

#endif
