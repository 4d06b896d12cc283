/* The names of the variables on a line of source. Two lines that share most of them are probably
 * one call before and after an edit. */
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

/* Returns the share of the two lines' names that both have, from 0 to 1. */
double line_names_shared(const LineNames *a, const LineNames *b);

#endif
