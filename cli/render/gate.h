/* The formats of `audit gate`. */
#ifndef AUDIT_RENDER_GATE_H
#define AUDIT_RENDER_GATE_H

#include "gate/gate.h"
#include "render/page.h"

typedef void GateWriter(FILE *out, const Gate *gate);
GateWriter gate_write_text, gate_write_markdown, gate_write_json, gate_write_github,
    gate_write_junit;

/* "PASS", "FAIL", "WARNING" or "UNTRUSTED". */
const char *gate_outcome(const Gate *gate);

/* The text that follows the outcome on the first line. The caller frees it. */
char *gate_summary(const Gate *gate);

/* All that is said of a check, as plain lines, with the command that accepts it. The caller frees
 * it. */
char *check_text(const Gate *gate, const Check *check);

/* "not held" or "not measured". */
static inline const char *not_held_label(const NotHeld *group)
{
    return group->is_unmeasured ? "not measured" : "not held";
}

/* The text that follows that label: the entries and the reason. The caller frees it.
 */
char *not_held_text(const NotHeld *group, bool with_command);

/* Whether the check makes the gate fail. */
static inline bool check_is_fatal(const Gate *gate, const Check *check)
{
    return check->status == STATUS_UNTRUSTED ||
           (check->status == STATUS_FAIL && !gate->budget->warn_only);
}

/* `audit diff` uses these too. The caller frees the text. */
char *spread_text(const Spread *spread);
json_t *spread_json(const Spread *spread);

#endif
