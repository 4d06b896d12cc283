/* Merges two sets of allowances into one that both runs pass. */
#ifndef AUDIT_WIDEN_H
#define AUDIT_WIDEN_H

#include "gate/baseline.h"

/* Whether the two hold the same figures, counted in the same way. Only such can be merged. */
bool allowances_are_alike(const Allowances *a, const Allowances *b);

/* `into` then borrows from `other`, which must outlive it. */
void allowances_widen(Allowances *into, const Allowances *other);

/* Turns what a dry run with saved results saw into allowances for a GPU. What only a GPU shows is
 * taken from `old`, or else marked as not measured. `old` may be NULL. With `hides_workspaces`, the
 * run used libraries, whose workspaces a dry run sizes at 0 bytes, and the keys of `old` that
 * `may_be_hidden` are kept. */
void allowances_complete_for_gpu(Allowances *now, const Allowances *old, bool hides_workspaces);

#endif
