/* The ways in which a site is reached, and their pairing between two builds. One caller's growth
 * must not be paid for by another's fall, and a caller that was only renamed, moved or wrapped is
 * no growth. */
#ifndef AUDIT_CALLERS_H
#define AUDIT_CALLERS_H

#include "compare/match.h"

enum {
    MOST_CALLER_LINES = 8
};

typedef struct {
    /* Each reads "function: source", from the site's caller outwards. A site that nothing calls has
     * none. */
    const char *lines[MOST_CALLER_LINES];
    const Frame *frames[MOST_CALLER_LINES]; /* A baseline has none. */
    guint line_count;
    CallAmounts amounts;
    const Tally *tally; /* This is one of those behind it, or NULL in a baseline. */

    /* callers_match sets the rest. */
    bool is_paired;
    bool has_moved; /* It reached another site in the older side. */
    /* It had this much in the older side, and nothing if it is not paired. */
    CallAmounts allowance;
} CallerKey;

/* Returns the tally's key, with no figures. The report owns its texts. */
CallerKey caller_key_of(Report *owner, const Tally *tally);

/* Returns its functions without blanks, the first `sources` of them with their source text. The
 * caller frees it. */
char *caller_key_text(const CallerKey *key, guint sources);

/* Sorts by their lines, since threads may reach a site in any order. */
void callers_sort(GPtrArray *callers);

/* Pairs the callers of two lists of SiteKey that keys_match has paired. With `across_sites`, a
 * caller may have moved to another site of its kind. */
void callers_match(const GPtrArray *before, const GPtrArray *after, bool across_sites);

#endif
