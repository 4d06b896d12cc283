/* What a diff amounts to: its headline, the findings that came and went, and its caveats. */
#ifndef AUDIT_DIFF_SUMMARY_H
#define AUDIT_DIFF_SUMMARY_H

#include "compare/diff.h"
#include "render/page.h"

/* Names the largest changes, with no full stop. The caller frees it. */
char *diff_headline(const Diff *diff);

void page_diff_summary(Page *page, const Diff *diff);

#endif
