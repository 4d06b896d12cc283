/* What the gate holds a run to, from audit.yml and the command line. */
#ifndef AUDIT_BUDGET_H
#define AUDIT_BUDGET_H

#include "base/figures.h"
#include "compare/usage.h"

extern const char *const per_names[]; /* ending with NULL */

/* The part of a run that a limit or a baseline covers. */
typedef struct {
    const char *range; /* NULL for the whole run */
    Measure skip;      /* how many of the range's first occurrences are left out */
    Per per;
} Scope;

typedef struct {
    Scope scope;
    Measure max[FIGURE_END]; /* NOT_MEASURED where there is no limit */
} Limits;

Limits limits_none(void);
bool limits_any(const Limits *limits);

/* Fails if the scope makes no sense, or a figure cannot be had for it. */
bool limits_check(const Limits *limits, GError **error);

bool limit_parse(FigureId figure, const char *text, Measure *value, GError **error);

/* Each of these accepts a known name, or fails and suggests the nearest one. */
bool per_parse(const char *text, Per *per, GError **error);
bool rule_name_check(const char *name, GError **error);
bool caveat_name_check(const char *name, GError **error);
bool site_kind_check(const char *name, GError **error);

/* An exception to the budget. One that names a `rule` or a `caveat` lifts only that; any other
 * takes its sites out of the limits, the baseline and the rules. A site must match each of
 * `function`, `file`, `source` and `kind` that is not NULL. */
typedef struct {
    const char *function, *file; /* glob patterns */
    const char *source;          /* a part of the line */
    const char *kind;
    const char *rule, *caveat;
    const char *reason;
    Measure line;        /* in the settings file */
    const char *project; /* the folder that `file` is matched inside, or NULL */
} Waiver;

bool waiver_covers_frame(const Waiver *waiver, const Frame *frame);
bool waiver_covers_site(const Waiver *waiver, const Site *site);

typedef struct {
    Limits limits;
    GArray *range_limits; /* Limits */
    const char *baseline;
    Measure tolerance_ppm;
    GPtrArray *fail_on; /* rules' names */
    GPtrArray *accept;  /* caveats' kinds */
    GArray *waivers;    /* Waiver */
    bool warn_only;
    bool displaced_by_range; /* whether --range replaced a budget from the settings */
} Budget;

static inline bool budget_lists(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

/* Whether there is a limit, a baseline or a rule. */
bool budget_any(const Budget *budget);

/* Returns a phrase such as " in each 'step' after the first 2", which is empty for the whole run.
 * The caller frees it. */
char *scope_describe(const Scope *scope);

/* Appends the options that choose the scope. `words` must free its elements. */
void scope_append_options(const Scope *scope, GPtrArray *words);

#endif
