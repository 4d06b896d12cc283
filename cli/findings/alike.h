/* Joins the findings that differ only in their lines, so that each paragraph is read once. */
#ifndef AUDIT_FINDINGS_ALIKE_H
#define AUDIT_FINDINGS_ALIKE_H

#include "findings/draft.h"

/* The drafts must be settled. Each that is left lists its originals in `parts`. */
void drafts_join_alike(RuleContext *context);

#endif
