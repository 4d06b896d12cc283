/* Matches frames against the functions and folders that the user's settings skip. */
#ifndef AUDIT_SKIPS_H
#define AUDIT_SKIPS_H

#include "base/frame.h"

/* Any member may be NULL. Each list ends with NULL. */
typedef struct {
    const char *const *functions; /* These are glob patterns. */
    const char *const *folders;   /* Each is absolute, or a run of whole path components. */
    const char *project;          /* The folders above this one match no relative name. */
} Skips;

bool skips_cover(const Skips *skips, const Frame *frame);

#endif
