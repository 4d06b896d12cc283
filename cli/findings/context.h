/* What a rule is given: the evidence about each tally, gathered by site, and the means to raise a
 * finding and claim a saving. */
#ifndef AUDIT_FINDINGS_CONTEXT_H
#define AUDIT_FINDINGS_CONTEXT_H

#include "base/units.h"
#include "findings/findings.h"
#include "report/buffers.h"
#include "store/facts.h"

enum {
    LEAST_STEPS = 4, /* fewer are not taken for a loop */
};

typedef struct Calls Calls;

typedef struct {
    Measure count, bytes;
    Calls *other; /* NULL if there is none, or it is outside the range */
} FactCount;

typedef struct {
    Buffer *buffer;
    const BufferUse *use;
} UsedBuffer;

/* A tally, with its evidence. */
struct Calls {
    Tally *tally;
    FactCount facts[FACT_END];
    GArray *used_buffers; /* UsedBuffer, or NULL */
    GPtrArray *waits;     /* Calls, or NULL: the waits that only complete this copy */
    bool completes_copy;
    bool exchanged;     /* a buffer goes the other way just as often, in the same loop */
    bool is_checkpoint; /* a download far rarer than a launch of the same loop */
    bool sent_back;     /* a download that is part of an upload's per-step-copy */

    double claimed_calls, claimed_idle; /* the shares that findings have taken so far */
    const Finding *claimant;            /* the first to take any */
};

/* The tallies of one site that a rule has picked, with their sums. */
typedef struct {
    GPtrArray *members;       /* Calls */
    GPtrArray *buffers;       /* Buffer, the most used first */
    const Calls *most_called; /* the one with the most calls */
    FactCount facts[FACT_END];
    Measure count, bytes, processes;
} CallGroup;

struct RuleContext {
    Report *report;
    Calls *all_calls;          /* by id */
    const Rule *rule;          /* the one at work */
    GPtrArray *drafts;         /* Draft */
    GHashTable *main_launches; /* a Process to its Tally with the most launches */
    bool ran_out_of_memory;
    double pinned_bytes_per_ns[KIND_D2H + 1]; /* the best that this run achieved, or 0 */
};

RuleContext *rule_context_new(Report *report);
void rule_context_free(RuleContext *context);

static inline Calls *calls_of(const RuleContext *context, const Tally *tally)
{
    return &context->all_calls[tally->id - 1];
}

/* Calls `accuse` for each site of this kind at which `picks` accepts a successful tally. */
void for_each_site(RuleContext *context, CallKind kind, bool (*matches)(const Calls *calls),
                   void (*raise_finding)(RuleContext *context, const CallGroup *group));

/* Takes the array, which is not empty. */
CallGroup group_new(GPtrArray *members);
void group_clear(CallGroup *group);

/* A sum over the suspect's processes as the figure for one. */
Measure group_per_process(const CallGroup *group, Measure sum);

/* The steps of its loop, in one process. */
Measure group_steps(const CallGroup *group);

/* The buffer's name, or else words such as "a tensor of 8 MiB". */
const char *group_data_name(Report *report, const CallGroup *group);

/* A sentence to add to evidence that rests on a sample; otherwise empty. */
const char *sampling_caution(Measure checked, Measure all);

/* A sentence to add to advice that would drop the restoring of a saved copy; otherwise empty. */
const char *restore_caution(const CallGroup *group);

/* What a large copy from pinned memory achieves in this tally's direction. */
double pinned_rate_for(const RuleContext *context, const Tally *tally);

bool calls_are_per_step(const Calls *calls);
Measure calls_each_bytes(const Calls *calls);

/* The time that a tally's calls cost while no kernel ran: measured, estimated or NOT_MEASURED. */
Measure calls_cost_ns(const Calls *calls);

/* The share of the tally's bytes that `found` is true of, where it could be found only among
 * `checked`, a sample of `population`. */
double calls_share(const Calls *calls, Fact found, Fact checked, Fact population);

/* Whether OpenACC or OpenMP made the call; and made it for itself, to pass a kernel arguments. */
bool calls_are_offloaded(const Calls *calls);
bool calls_are_bookkeeping(const Calls *calls);

/* A text for each framework that can make a call. FRAMEWORK_NONE's stands in for any that is NULL.
 */
typedef const char *FrameworkTexts[FRAMEWORK_END];

static inline const char *text_for(const FrameworkTexts texts, const CallGroup *group)
{
    const char *text = texts[group->most_called->tally->through];
    return text != NULL ? text : texts[FRAMEWORK_NONE];
}

#endif
