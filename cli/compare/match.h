/* Pairs the sites of two builds of a program: by kind, function and file, then by source text or
 * order. Line numbers only put one side's sites in order, and are never compared between sides. */
#ifndef AUDIT_MATCH_H
#define AUDIT_MATCH_H

#include "base/paths.h"
#include "compare/line_names.h"
#include "report/model.h"

typedef struct SiteKey SiteKey;

/* A site without what an edit elsewhere would change. Whatever is not known is NULL. */
struct SiteKey {
    CallKind kind;
    const char *file;   /* portable */
    const char *module; /* its last component; only where there is no file */
    const char *function;
    const char *source;
    Measure count, bytes;

    const Site *site; /* NULL in a baseline */

    /* Set by keys_match. */
    SiteKey *partner;
    LineNames names;
    bool function_unpaired;
};

/* Its memory is the report's, and its file is the Paths'. */
SiteKey *site_key_new(Report *owner, const Site *site, Paths *paths);

/* By file and function, and within a function in the order of the code. */
void keys_sort(GPtrArray *keys);

/* Each side is in the order of keys_sort. With `across_files`, a function that left one file is
 * paired with its namesake that appeared in another. */
void keys_match(GPtrArray *before, GPtrArray *after, bool across_files);

/* Whether nothing but their order tells two sites of one side apart. */
bool keys_look_alike(const SiteKey *a, const SiteKey *b);

#endif
