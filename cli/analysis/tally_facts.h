/* Counts how many of one tally's events each fact is true of, while the evidence pass runs. */
#ifndef AUDIT_TALLY_FACTS_H
#define AUDIT_TALLY_FACTS_H

#include "analysis/event.h"
#include "store/facts.h"

#include <glib.h>

typedef struct {
    int64_t tally_id;
    const TallyTimes *times;
    uint64_t latest_hash; /* This is the hash of its latest upload of known content, or 0. */
    struct {
        Measure count, bytes;
        int64_t other_tally_id; /* Only the latest is kept. */
    } counts[FACT_END];
} TallyFacts;

/* Counts one more event. `other` is the tally of the fact's second event, or NULL. */
static inline void note_fact(TallyFacts *facts, Fact fact, uint64_t bytes, const TallyFacts *other)
{
    facts->counts[fact].count++;
    facts->counts[fact].bytes =
        measure_add(facts->counts[fact].bytes, measure_from_unsigned(bytes));
    if (other != NULL)
        facts->counts[fact].other_tally_id = other->tally_id;
}

#endif
