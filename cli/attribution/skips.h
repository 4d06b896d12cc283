/* Matches frames against the functions and folders that the user's settings skip. */
#ifndef AUDIT_SKIPS_H
#define AUDIT_SKIPS_H

#include "attribution/attribution.h"
#include "base/frame.h"

/* Any member may be NULL. Each list ends with NULL. */
typedef struct {
    const char *const *functions; /* These are glob patterns. */
    const char *const *folders;   /* Each is absolute, or a run of whole path components. */
    const char *project;          /* The folders above this one match no relative name. */
} Skips;

/* Says whether the frame's file, or with none its module, is in one of the folders. */
bool folders_cover(const char *const *folders, const char *project, const Frame *frame);

bool skips_cover(const Skips *skips, const Frame *frame, Edition edition);

#endif
