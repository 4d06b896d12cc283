/* The baseline file: a ceiling for each site. docs/gate.md describes the format. */
#ifndef AUDIT_BASELINE_H
#define AUDIT_BASELINE_H

#include "compare/match.h"
#include "gate/budget.h"

#include <stdio.h>

#define BASELINE_VERSION 1
#define BASELINE_MAX_BYTES (8U << 20)

typedef struct {
    bool dry;
    Scope scope;
    GPtrArray *keys;     /* SiteKey, in the order of keys_sort */
    GStringChunk *texts; /* holds the keys' texts if the baseline was parsed */
} Baseline;

/* Copies, waits and allocations have ceilings; launches, memsets and frees do not. */
bool baseline_has_ceiling(CallKind kind);

/* Parses bytes in memory. `path` only names the file in errors. */
Baseline *baseline_parse(const char *path, const char *bytes, size_t length, GError **error);
Baseline *baseline_read(const char *path, GError **error);
void baseline_free(Baseline *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baseline, baseline_free)

/* Whether --update may overwrite a file that does not parse: it must be empty, or start as a
 * baseline does. */
bool baseline_may_replace(const char *path);

void baseline_write(FILE *out, const Baseline *baseline);

#endif
