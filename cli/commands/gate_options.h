/* The options of `audit gate` that make up its budget. */
#ifndef AUDIT_GATE_OPTIONS_H
#define AUDIT_GATE_OPTIONS_H

#include "gate/budget.h"

extern const GOptionEntry budget_options[];

/* Lays the options over what the settings file said. */
bool budget_apply_options(Budget *budget, GError **error);

/* Appends the options that --update needs to see the same sites. `words` must free its elements. */
void budget_append_options(const Budget *budget, GPtrArray *words);

#endif
