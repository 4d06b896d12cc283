/* Reads from source text what a run cannot show: whether a line is in a loop that could have gone
 * on, whether any work follows it, and whether a statement that never ran is still there.
 *
 * It follows braces, indentation and `end do`, and knows no more of C, Python and Fortran. */
#ifndef AUDIT_RESULTS_SOURCE_FLOW_H
#define AUDIT_RESULTS_SOURCE_FLOW_H

#include "base/frame.h"

#include <stdint.h>

typedef struct SourceFlow SourceFlow;

/* Each file is read once, when it is first asked about. */
SourceFlow *source_flow_new(void);
void source_flow_free(SourceFlow *flow);

typedef enum {
    FLOW_NO,
    FLOW_UNKNOWN, /* There is no source. */
    FLOW_YES
} FlowAnswer;

/* A loop is open if anything but a counter can end it. */
FlowAnswer source_flow_in_open_loop(SourceFlow *flow, const Frame *frame);

/* Says whether the rest of the line's function may call anything but to print, test and free. */
FlowAnswer source_flow_has_work_after(SourceFlow *flow, const Frame *frame);

/* A statement's hash, and how many of the file's statements have it. Both are 0 with no source. */
typedef struct {
    uint32_t hash, copies;
} StatementMark;

StatementMark source_flow_mark(SourceFlow *flow, const Frame *frame);

/* Says whether the file that `frame` is in still has every copy of the statement. */
FlowAnswer source_flow_still_has(SourceFlow *flow, const Frame *frame, StatementMark mark);

#endif
