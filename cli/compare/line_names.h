/* What a line of source works on: its names, without those that any CUDA call might have. They tell
 * an edited copy from a different one. */
#ifndef AUDIT_LINE_NAMES_H
#define AUDIT_LINE_NAMES_H

#include <glib.h>

enum {
    MAX_LINE_NAMES = 12
};

typedef struct {
    guint count;
    guint hashes[MAX_LINE_NAMES];
} LineNames;

/* `source` may be NULL. */
LineNames line_names_of(const char *source);

/* From 0 to 1: the share of the two lines' names that both have. */
double line_names_shared(const LineNames *a, const LineNames *b);

#endif
