/* Decides which lines of two builds of a program are the same. The gate, the diff and the check of
 * a dry run's path all ask here.
 *
 * A line that is still there keeps its partner whatever its figures, so one line's growth is never
 * paid for by another's fall. A line that was renamed, rewritten or moved finds its partner only if
 * the figures show that it does the same work. Line numbers play no part. */
#ifndef AUDIT_PAIRING_H
#define AUDIT_PAIRING_H

#include "lines/code_line.h"
#include "record.h"

enum {
    KEY_COUNT,
    KEY_BYTES,
    KEY_FIGURES = 12 /* Those after the first two only break ties, and must add up. */
};

typedef struct LineKey LineKey;

/* The calls of one kind that one line makes, when it is reached through some callers. */
struct LineKey {
    CallKind kind;
    const CodeLine *lines; /* The line that calls CUDA, and then its callers outwards. */
    guint depth;           /* This is at least 1. */
    Measure figures[KEY_FIGURES];
    /* Where the first lines have been paired already, both sides have the same pointer here. */
    const void *site;
    /* The other side may have these calls and not show them, so figures alone do not move them. */
    bool may_be_hidden;

    /* lines_pair sets the rest. */
    LineKey *partner;
    /* Several keys were split or merged with the same sum, and `partner` is one of the others. */
    bool is_regrouped;
    bool has_left_site; /* The keys that it was regrouped with are not all of one site. */
};

/* Both arrays hold LineKeys, in the order of the code or of the run, which tells apart lines that
 * read alike. Without `may_move`, a line stays in its function. The time is linear in the keys. */
void lines_pair(const GPtrArray *before, const GPtrArray *after, bool may_move);

#endif
