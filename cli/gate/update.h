/* Keeps --update from losing anything: what it replaces, and what it writes. */
#ifndef AUDIT_UPDATE_H
#define AUDIT_UPDATE_H

#include "gate/baseline.h"

/* For a file that does not parse. Sets `baseline` to both sides of a merge conflict together, or to
 * NULL where there is nothing to keep. Fails if the file is no baseline, or if replacing it would
 * lose tests or, with `keeps_all`, anything. */
bool baseline_salvage(const char *path, bool keeps_all, Baseline **baseline, GError **error);

/* Returns the text of the file, or fails if the gate could not read that. The caller frees it. */
char *baseline_text(const char *path, const Baseline *baseline, GError **error);

#endif
