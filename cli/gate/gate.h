/* Judges a report against its budget, and gives the verdict of all the checks. */
#ifndef AUDIT_GATE_H
#define AUDIT_GATE_H

#include "gate/checks.h"

/* Fails if the budget names a range that the report lacks, or a rule that it cannot answer. */
bool gate_judge(Gate *gate, GError **error);

#endif
