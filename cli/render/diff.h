/* The formats of `audit diff`, and the tables that they share. */
#ifndef AUDIT_RENDER_DIFF_H
#define AUDIT_RENDER_DIFF_H

#include "compare/diff.h"
#include "render/page.h"

/* Each describes rows of Change. */
extern const TableLayout total_change_layout, site_change_layout, kernel_change_layout;

/* `top` is as in RenderOptions. */
typedef bool DiffWriter(FILE *out, const Diff *diff, Measure top, GError **error);
DiffWriter diff_write_text, diff_write_json, diff_write_csv, diff_write_markdown, diff_write_html;

json_t *diff_json(const Diff *diff, size_t top);

/* One sentence on the change in verdict. The caller frees it. */
char *diff_verdict_text(const Diff *diff);

#endif
