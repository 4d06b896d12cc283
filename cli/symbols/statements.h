/* Finds the statement around a line of source, by its brackets. */
#ifndef AUDIT_STATEMENTS_H
#define AUDIT_STATEMENTS_H

#include <glib.h>

/* Joins line `index` to the lines that balance its brackets, and drops their comments. It stops at
 * a brace, so that a lambda's body is no part of the call that takes it. The file's `name` tells
 * its language. `start` gets the first line's index. The caller frees the text. */
char *statement_around(const GPtrArray *lines, guint index, const char *name, guint *start);

#endif
