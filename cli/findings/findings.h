/* What a run wastes: the findings in Report.findings, and the table of rules that make them. */
#ifndef AUDIT_FINDINGS_H
#define AUDIT_FINDINGS_H

#include "report/model.h"

typedef struct RuleContext RuleContext; /* findings/context.h */
typedef struct Finding Finding;

typedef struct {
    const char *name;        /* "per-step-copy" */
    const char *summary;     /* what it fires on: one line, with no full stop */
    const char *explanation; /* plain paragraphs, separated by blank lines */
    bool needs_device;       /* it cannot fire in a dry run */
    void (*find)(RuleContext *context);
} Rule;

/* Ends with NULL. Where two findings would save the same time, the earlier rule's gets it. */
extern const Rule *const rules[];

const Rule *rule_named(const char *name); /* NULL if there is none */

struct Finding {
    const Rule *rule;
    const char *rule_name;
    Frame frame;       /* the line to change */
    GPtrArray *frames; /* Frame: that line, then the others that take part */
    GPtrArray *sites;  /* Site: those whose calls it is about; may be empty */
    const char *message, *evidence, *advice;
    const char *buffer; /* its name, or NULL */
    Measure count, bytes;
    Measure processes; /* in how many it was found */

    /* For one process: the mean, where there are several. No time is in two findings' saving_ns;
     * saving_alone_ns is what this fix would save if it were the only one made. */
    Measure saving_ns, saving_alone_ns;
    bool saving_is_upper_bound;
    const char *saving_basis; /* "measured", "estimated", or NULL with no saving */
    const char *saving_text;  /* "saves about 2.3 s"; NULL with no saving */

    const Finding *covered_by; /* a finding whose fix removes nearly all of this one, or NULL */
    bool minor;                /* too small to matter, or covered: folded away for people */
};

/* Fills Report.findings, with the most important first and the minor ones last. */
void findings_build(Report *report);

#endif
