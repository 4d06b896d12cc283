/* The evidence pass's parts: each notes facts about the events of a tally, for the rules. */
#ifndef AUDIT_EVIDENCE_H
#define AUDIT_EVIDENCE_H

#include "analysis/event.h"
#include "store/facts.h"

#include <glib.h>

typedef struct {
    int64_t tally_id;
    uint64_t latest_hash; /* of its uploads whose content is known, or 0 */
    struct {
        Measure count, bytes;
        int64_t other_tally_id; /* the latest */
    } counts[FACT_END];
} TallyFacts;

static inline void note_fact(TallyFacts *facts, Fact fact, uint64_t bytes, const TallyFacts *other)
{
    facts->counts[fact].count++;
    facts->counts[fact].bytes =
        measure_add(facts->counts[fact].bytes, measure_from_unsigned(bytes));
    if (other != NULL)
        facts->counts[fact].other_tally_id = other->tally_id;
}

/* Which calls come once on every step of a loop. */
typedef struct Loops Loops;
Loops *loops_new(void);
void loops_range(Loops *loops, const RangeRecord *range, const char *name);
void loops_launch(Loops *loops, const Event *launch);
void loops_call(Loops *loops, const Event *event, TallyFacts *facts);
void loops_free(Loops *loops);

/* What becomes of the data that is copied. */
typedef struct Contents Contents;
Contents *contents_new(void);
void contents_launch(Contents *contents, const Event *launch);
void contents_call(Contents *contents, const Event *event, TallyFacts *facts);
void contents_arrive(Contents *contents, const ContentRecord *record);
void contents_free(Contents *contents);

#endif
