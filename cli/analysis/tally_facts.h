/* The evidence pass's parts: each notes facts about the events of a tally, for the rules. */
#ifndef AUDIT_TALLY_FACTS_H
#define AUDIT_TALLY_FACTS_H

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

#endif
