/* Holds a run, or one test, to its part of the baseline: its sites, and then its totals. */
#ifndef AUDIT_CHECK_BASELINE_H
#define AUDIT_CHECK_BASELINE_H

#include "gate/checks.h"

/* Returns allowances of nothing, as this capture would write them. The report owns them. */
Allowances *gate_no_allowances(const Gate *gate);

/* Returns what these BudgetUnits did, as far as it can be held to `old`. If that is NULL, it
 * returns what --update would write. */
Allowances *gate_observe(Gate *gate, const GPtrArray *units, const Allowances *old);

/* The totals in `excused` pass whatever they are. */
void gate_compare(Gate *gate, const GPtrArray *units, const Allowances *old, const Allowances *now,
                  CountedSet excused);

/* Gives `now` what it must keep of the allowances that it replaces: all of them with --widen, and
 * in a dry run those that only a GPU shows. */
bool gate_renew(const Gate *gate, Allowances *now, const Allowances *old, GError **error);

/* Does all of these for a baseline that is not per test. */
bool gate_check_baseline(Gate *gate, const Range *range, GError **error);

#endif
