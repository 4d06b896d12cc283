/* What a rule is given: the evidence about each tally, gathered by site, and the means to raise a
 * finding and claim a saving. */
#ifndef AUDIT_INQUIRY_H
#define AUDIT_INQUIRY_H

#include "base/units.h"
#include "findings/findings.h"
#include "report/buffers.h"
#include "store/facts.h"

enum {
    LEAST_STEPS = 4, /* fewer are not taken for a loop */
};

typedef struct Witness Witness;

typedef struct {
    Measure count, bytes;
    Witness *other; /* NULL if there is none, or it is outside the range */
} Testimony;

typedef struct {
    Buffer *buffer;
    const BufferUse *use;
} Touch;

/* A tally, with its evidence. */
struct Witness {
    Tally *tally;
    Testimony facts[FACT_END];
    GArray *touches;  /* Touch, or NULL */
    GPtrArray *waits; /* Witness, or NULL: the waits that only complete this copy */
    bool completes_copy;
    bool exchanged;   /* a buffer goes the other way just as often, in the same loop */
    bool is_periodic; /* a download far rarer than a launch of the same loop */
    bool sent_back;   /* a download that is part of an upload's per-step-copy */

    double claimed_calls, claimed_idle; /* the shares that findings have taken so far */
    const Finding *claimant;            /* the first to take any */
};

/* The tallies of one site that a rule has picked, with their sums. */
typedef struct {
    GPtrArray *witnesses; /* Witness */
    GPtrArray *buffers;   /* Buffer, the most used first */
    const Witness *chief; /* the one with the most calls */
    Testimony facts[FACT_END];
    Measure count, bytes, processes;
} Suspect;

struct Inquiry {
    Report *report;
    Witness *witnesses;  /* by id */
    const Rule *rule;    /* the one at work */
    GPtrArray *drafts;   /* Draft */
    GHashTable *busiest; /* a Process to its Tally with the most launches */
    bool ran_out_of_memory;
    double pinned_bytes_per_ns[KIND_D2H + 1]; /* the best that this run achieved, or 0 */
};

Inquiry *inquiry_new(Report *report);
void inquiry_free(Inquiry *inquiry);

static inline Witness *inquiry_witness(const Inquiry *inquiry, const Tally *tally)
{
    return &inquiry->witnesses[tally->id - 1];
}

/* Calls `accuse` for each site of this kind at which `picks` accepts a successful tally. */
void inquiry_each_site(Inquiry *inquiry, CallKind kind, bool (*picks)(const Witness *witness),
                       void (*accuse)(Inquiry *inquiry, const Suspect *suspect));

/* Takes the array, which is not empty. */
Suspect suspect_new(GPtrArray *witnesses);
void suspect_clear(Suspect *suspect);

/* A sum over the suspect's processes as the figure for one. */
Measure suspect_each(const Suspect *suspect, Measure sum);

/* The steps of its loop, in one process. */
Measure suspect_steps(const Suspect *suspect);

/* The buffer's name, or else words such as "a tensor of 8 MiB". */
const char *suspect_subject(Report *report, const Suspect *suspect);

/* A sentence to add to evidence that rests on a sample; otherwise empty. */
const char *sampling_caution(Measure checked, Measure all);

/* A sentence to add to advice that would drop the restoring of a saved copy; otherwise empty. */
const char *restore_caution(const Suspect *suspect);

/* What a large copy from pinned memory achieves in this tally's direction. */
double inquiry_pinned_bytes_per_ns(const Inquiry *inquiry, const Tally *tally);

bool witness_is_per_step(const Witness *witness);
Measure witness_each_bytes(const Witness *witness);

/* The time that a tally's calls cost while no kernel ran: measured, estimated or NOT_MEASURED. */
Measure witness_cost_ns(const Witness *witness);

/* The share of the tally's bytes that `found` is true of, where it could be found only among
 * `checked`, a sample of `population`. */
double witness_share(const Witness *witness, Fact found, Fact checked, Fact population);

/* Whether OpenACC or OpenMP made the call; and made it for itself, to pass a kernel arguments. */
bool witness_is_offloaded(const Witness *witness);
bool witness_is_bookkeeping(const Witness *witness);

/* A text for each framework that can make a call. FRAMEWORK_NONE's stands in for any that is NULL.
 */
typedef const char *Idioms[FRAMEWORK_END];

static inline const char *in_idiom(const Idioms idioms, const Suspect *suspect)
{
    const char *text = idioms[suspect->chief->tally->through];
    return text != NULL ? text : idioms[FRAMEWORK_NONE];
}

#endif
