/* The names of a parallel job's captures. The caller frees them. */
#ifndef AUDIT_RANK_NAMES_H
#define AUDIT_RANK_NAMES_H

#include "base/measure.h"

/* job.db becomes job.3.db, or stays as it is with no rank. */
char *rank_capture_path(const char *output, Measure rank);

/* job.3.db becomes job.3.node2-4711.db, a name that no other running process would choose. */
char *own_capture_path(const char *path);

/* Returns a pattern that a shell expands to every rank's capture. */
char *every_rank_pattern(const char *output);

#endif
