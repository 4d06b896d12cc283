/* Decides which entries of the list in counted.h a comparison holds, and why it leaves the rest. */
#ifndef AUDIT_NOT_HELD_H
#define AUDIT_NOT_HELD_H

#include "gate/checks.h"

/* Notes what this capture and scope cannot hold. It comes before the other functions. */
void gate_survey_capture(Gate *gate);

/* Returns the entries that a baseline could hold in this scope, but this capture cannot show. */
CountedSet unmeasured_entries(const Gate *gate);

/* Returns what is held against `old`, and notes the rest in the gate. If `old` is NULL, it returns
 * what a baseline that is written now would hold. */
Terms gate_terms(Gate *gate, const Allowances *old);

/* Turns those notes into Gate.not_held. */
void gate_list_not_held(Gate *gate);

/* Returns the command that records the program again. */
const char *record_command(const Gate *gate, bool dry);

#endif
