/* Pairs the sites of two builds of a program: by kind, function and file, then by source text or
 * order. Line numbers only put one side's sites in order, and are never compared between sides. */
#ifndef AUDIT_MATCH_H
#define AUDIT_MATCH_H

#include "base/paths.h"
#include "compare/amounts.h"
#include "compare/line_names.h"
#include "report/model.h"

typedef struct SiteKey SiteKey;

/* A site without what an edit elsewhere would change. Whatever is not known is NULL. */
struct SiteKey {
    CallKind kind;
    const char *file;   /* portable */
    const char *module; /* the binary's base name, set only if there is no file */
    const char *function;
    const char *source;
    CallAmounts amounts;
    Measure count_span, bytes_span; /* Merged runs were up to this far below `amounts`. */
    GPtrArray *callers;             /* CallerKey */

    const Site *site; /* NULL in a baseline */

    /* keys_match sets the rest. */
    SiteKey *partner; /* the same site on the other side, or NULL */
    LineNames names;
    bool function_unpaired;
};

static inline Measure site_key_least_count(const SiteKey *key)
{
    return key->amounts.count - key->count_span;
}

static inline Measure site_key_least_bytes(const SiteKey *key)
{
    return measure_or_zero(key->amounts.bytes) - key->bytes_span;
}

/* The report owns the key, and `paths` owns the key's `file`. */
SiteKey *site_key_new(Report *owner, const Site *site, Paths *paths);

/* Returns the name without the numbers that a compiler gives to lambdas and outlined regions, since
 * adding one renames those after it. The caller frees it. */
char *function_without_ordinals(const char *function);

/* Sorts by file and function, and within a function in the order of the code. */
void keys_sort(GPtrArray *keys);

/* Sets each key's partner. Both sides must be in the order of keys_sort. With `across_files`, a
 * function that left one file is paired with one of the same name that appeared in another. */
void keys_match(GPtrArray *before, GPtrArray *after, bool across_files);

/* Whether nothing but their order tells two sites of one side apart. */
bool keys_look_alike(const SiteKey *a, const SiteKey *b);

#endif
