/* Checks the limits on totals. */
#ifndef AUDIT_CHECK_LIMITS_H
#define AUDIT_CHECK_LIMITS_H

#include "gate/checks.h"

void gate_check_limits(Gate *gate, const Limits *limits, const Range *range);

#endif
