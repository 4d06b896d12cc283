/* Merges two sets of allowances into one that both runs pass. */
#ifndef AUDIT_WIDEN_H
#define AUDIT_WIDEN_H

#include "gate/baseline.h"

/* Whether the two hold the same figures, counted in the same way. Only such can be merged. */
bool allowances_are_alike(const Allowances *a, const Allowances *b);

/* `into` then borrows from `other`, which must outlive it. */
void allowances_widen(Allowances *into, const Allowances *other);

#endif
