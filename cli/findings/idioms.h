/* Advice for calls whose purpose the stack shows, where a rule's general words would not fit. */
#ifndef AUDIT_FINDINGS_IDIOMS_H
#define AUDIT_FINDINGS_IDIOMS_H

#include "report/model.h"

/* Returns NULL if the rule's own advice stands. */
const char *idiom_advice(const char *rule, const Tally *tally);

#endif
