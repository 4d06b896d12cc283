/* Finds the processes of a run that are still alive on this machine. */
#ifndef AUDIT_SURVIVORS_H
#define AUDIT_SURVIVORS_H

#include "launch/manifest.h"

typedef enum {
    SURVIVORS_ALL,
    SURVIVORS_UNRECORDED /* those that have not started CUDA, but could */
} SurvivorKind;

/* "process 4711 (sccache) and 2 more", or NULL if there are none. Gives them a moment to end, as a
 * helper does when its parent has. The caller frees it. */
char *survivors_describe(const char *spool, const Manifest *manifest, SurvivorKind kind);

#endif
