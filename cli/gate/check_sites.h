/* Checks each site against the baseline. */
#ifndef AUDIT_CHECK_SITES_H
#define AUDIT_CHECK_SITES_H

#include "gate/checks.h"

void gate_check_sites(Gate *gate, const Range *range);

#endif
