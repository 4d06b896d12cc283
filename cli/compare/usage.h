/* What each site used in each of the things that a ceiling covers. The report owns the results. */
#ifndef AUDIT_USAGE_H
#define AUDIT_USAGE_H

#include "report/ranges.h"

/* What a ceiling covers: the sum over everything, or each process or occurrence by itself. */
typedef enum {
    PER_RUN,
    PER_PROCESS,
    PER_OCCURRENCE,
    PER_END
} Per;

typedef struct {
    const Site *site;
    Measure count, bytes; /* of the calls that succeeded */
} SiteUse;

/* A run, a process, or the worst of a span of occurrences. */
typedef struct {
    const Process *process; /* NULL for a run */
    const RangeSpan *span;  /* NULL unless the scope is per occurrence */
    GHashTable *uses;       /* Site -> SiteUse */
} BudgetUnit;

/* An array of BudgetUnit; per process they are in the order of the active processes. `range` is the
 * scope's, or NULL. */
GPtrArray *units_build(Report *report, const Range *range, Measure skip, Per per);

Measure site_use_figure(const SiteUse *use, FigureId figure);

/* Leaves out the sites in the set `waived`. */
Measure unit_figure(const Report *report, const BudgetUnit *unit, FigureId figure,
                    GHashTable *waived);

/* How a figure varies between processes. */
typedef struct {
    Measure processes, least, median, most;
    const Process *worst;
    const char *worst_label;
    bool is_bytes;
} Spread;

/* `values` has one for each Process. NULL unless several were measured. */
Spread *spread_of(Report *report, const GPtrArray *processes, const Measure *values, bool is_bytes);

/* "rank 3 on node2", or "process 4711 on node2". */
const char *process_label(Report *report, const Process *process);

#endif
