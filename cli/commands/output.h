/* Where a command writes its result. A file appears only once it is whole, and never replaces a
 * capture. */
#ifndef AUDIT_OUTPUT_H
#define AUDIT_OUTPUT_H

#include "base/error.h"

#include <stdio.h>

typedef struct Output Output;

/* A `path` of NULL or "-" means standard output. */
Output *output_open(const char *path, GError **error);
FILE *output_stream(Output *output);
bool output_commit(Output *output, GError **error);
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Whether all that was printed has arrived, or its reader has left. */
bool output_flush_standard(GError **error);

#endif
