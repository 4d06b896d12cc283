/* Checks each site against the baseline. */
#ifndef AUDIT_CHECK_SITES_H
#define AUDIT_CHECK_SITES_H

#include "gate/checks.h"

void gate_check_sites(Gate *gate, const Range *range);

/* These are its parts, which a budget for each test uses too. Both lists hold SiteKeys. */
void gate_compare_sites(Gate *gate, GPtrArray *before, GPtrArray *after);
void gate_sort_by_growth(Gate *gate);

#endif
