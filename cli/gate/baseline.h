/* The baseline file: an allowance for each site. docs/gate.md describes the format. */
#ifndef AUDIT_BASELINE_H
#define AUDIT_BASELINE_H

#include "compare/callers.h"
#include "gate/budget.h"

#include <stdio.h>

#define BASELINE_VERSION_KEY "audit_baseline"
#define BASELINE_VERSION 2
#define BASELINE_MAX_BYTES (64U << 20)

typedef struct {
    const char *name;
    GPtrArray *keys; /* SiteKey, in the order of keys_sort */
} BaselineTest;

typedef struct {
    Measure version;
    bool dry;
    Scope scope;
    GPtrArray *keys;     /* SiteKey, in the order of keys_sort. With PER_TEST there are none. */
    GPtrArray *tests;    /* BaselineTest, with PER_TEST */
    GStringChunk *texts; /* holds the keys' texts if the baseline was parsed */
} Baseline;

/* Copies, waits and allocations have allowances. Launches, memsets and frees are listed only for
 * their failures and their streams. */
bool baseline_has_allowance(CallKind kind);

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
