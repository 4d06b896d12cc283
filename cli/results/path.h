/* Judges the path that a dry run took, which values that it never had may have steered. */
#ifndef AUDIT_RESULTS_PATH_H
#define AUDIT_RESULTS_PATH_H

#include "results/dependence.h"
#include "results/places.h"
#include "store/store.h"

/* Both paths hold PathSteps in the order of their first calls. */

/* Returns what depends on the values of a run with this path, for the caller to free. */
Dependence *path_dependence(const GPtrArray *path);

/* Returns what can depend on a download at these lines, or on a wait if `is_download` is false. */
Reach path_reach(Dependence *dependence, const GArray *lines, bool is_download);

/* Stores a caveat for each step whose values may steer a run that has no saved results. */
void path_doubt_unseen(const GPtrArray *live, Store *store);

/* Says whether a download of this size at these lines, or a wait if it is 0, may steer the program.
 * Only the source can rule that out, and not for a small download. */
bool path_may_be_steered_by(Dependence *dependence, const GArray *lines, Measure bytes);

typedef struct {
    char *departure;       /* This says where the run left the saved path, or is NULL. */
    const PathStep *blame; /* This is the live step to show it at, or NULL. */
    const PathStep *stray; /* This live step steers by other memory than before, or is NULL. */
    bool has_new_counts;   /* Some line runs more often or less often than it did. */
    bool did_everything;   /* It made every saved call, and no work follows in the source. */
} PathVerdict;

/* Also stores a caveat for each step whose values the run lacked. The caller frees the verdict's
 * text. */
PathVerdict path_compare(Dependence *dependence, const GPtrArray *saved, const GPtrArray *live,
                         Store *store);

#endif
