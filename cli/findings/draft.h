/* A finding while its rule writes it, and how the claims of all the findings are settled. */
#ifndef AUDIT_DRAFT_H
#define AUDIT_DRAFT_H

#include "base/units.h"
#include "findings/group.h"

typedef enum {
    URGENCY_FAULT, /* the program may be wrong, not only slow */
    URGENCY_GROWING,
    URGENCY_WASTE,
} Urgency;

typedef struct {
    Finding finding;
    Urgency urgency;
    GArray *claims;
    Measure extra_ns;         /* saved outside any tally, in all processes; or NOT_MEASURED */
    Measure most_ns;          /* that it could save in all processes; or NOT_MEASURED */
    Measure loop_ns;          /* how long its loop ran on a device, or 0 */
    const GPtrArray *callers; /* Frame, or NULL: those that matter, of a line with several */
    bool frees_the_host;      /* the host's work after its waits goes too */
    bool needs_times;         /* a dry run's estimates say nothing about its saving */
    const char *yields_to;    /* a later rule whose findings claim first, or NULL */
    bool crosses_again;       /* what it claims is the same data crossing again and again */
} Draft;

/* A finding of the rule at work, on the suspect's line. The rule then sets its three texts. */
Draft *draft_new(RuleContext *context, const CallGroup *group);

/* One about waits: it has its evidence, and claims them all as an upper bound. */
Draft *draft_new_for_waits(RuleContext *context, const CallGroup *group);

/* One with no calls of its own. */
Draft *draft_new_at(RuleContext *context, const Frame *frame);

/* Names another line that takes part. `witness` may be NULL. */
void draft_add_line(Draft *draft, const Calls *calls);

/* The fix removes this share of a tally's calls, and of the waits that complete them. Shares of one
 * tally are taken to be the same calls, so that no time is counted twice. A saving that is an upper
 * bound also takes what idle time after those calls could be regained. */
void draft_claim(Draft *draft, Calls *calls, double share);
void draft_claim_all(Draft *draft, const CallGroup *group, double share);

typedef enum {
    CLAIM_CALLS,   /* The fix removes the calls, and another claim may be on the same ones. */
    CLAIM_PART,    /* The fix removes calls that no other claim is on. */
    CLAIM_SPEEDUP, /* The fix shortens whichever calls the earlier claims have left. */
} ClaimKind;

/* Claims a share of one tally alone, without its waits. */
void draft_claim_as(Draft *draft, Calls *calls, double share, ClaimKind kind);

/* Works out every draft's saving, in the order of the rules. Returns the bytes that need not cross
 * the bus again. */
double drafts_settle(RuleContext *context);

#endif
