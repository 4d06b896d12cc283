/* Judges the path that a dry run took, which values that it never had may have steered. */
#ifndef AUDIT_RESULTS_PATH_H
#define AUDIT_RESULTS_PATH_H

#include "results/places.h"
#include "store/store.h"

/* Both paths hold PathSteps in the order of their first calls. */

/* Stores a caveat for each step that a loop may test, in a run with no saved results. */
void path_doubt_loops(const GPtrArray *live, Store *store);

/* Says whether a download of this size at these lines, or a wait if it is 0, may steer the program.
 * Only the source can rule that out, and not for a small download. */
bool path_may_be_steered_by(SourceFlow *flow, const GArray *lines, Measure bytes);

typedef struct {
    char *departure;       /* This says where the run left the saved path, or is NULL. */
    const PathStep *blame; /* This is the live step to show it at, or NULL. */
    bool has_new_counts;   /* Some line runs more often or less often than it did. */
    bool did_everything;   /* It made every saved call, and no work follows in the source. */
} PathVerdict;

/* Also doubts the loops of the steps that are new, if `saved` is whole. The caller frees the
 * verdict's text. */
PathVerdict path_compare(SourceFlow *flow, const GPtrArray *saved, bool is_whole,
                         const GPtrArray *live, Store *store);

#endif
