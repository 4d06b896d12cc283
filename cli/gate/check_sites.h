/* Checks each site against the baseline. */
#ifndef AUDIT_CHECK_SITES_H
#define AUDIT_CHECK_SITES_H

#include "gate/checks.h"

/* Both lists hold SiteKeys. */
void gate_compare_sites(Gate *gate, GPtrArray *before, GPtrArray *after);

/* Says of each site that failed, from this check on, how it varies between processes. */
void gate_show_spreads(Gate *gate, const Range *range, guint first_check);

void gate_sort_by_growth(Gate *gate);

#endif
