/* Checks the limits on totals. */
#ifndef AUDIT_CHECK_LIMITS_H
#define AUDIT_CHECK_LIMITS_H

#include "gate/checks.h"

void gate_check_limits(Gate *gate, const Limits *limits, const Range *range);

/* Holds each of these BudgetUnits to the limits. */
void gate_check_unit_limits(Gate *gate, const Limits *limits, const GPtrArray *units);

#endif
