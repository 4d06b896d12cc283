/* Checks the rules that the budget names. */
#ifndef AUDIT_CHECK_RULES_H
#define AUDIT_CHECK_RULES_H

#include "gate/checks.h"

bool gate_check_rules(Gate *gate, GError **error);

#endif
