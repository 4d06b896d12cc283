/* The ways in which a call costs more than another of its kind and size. A site fails if more of
 * its calls go one of these ways, and passes if fewer do. */
#ifndef AUDIT_COSTLY_H
#define AUDIT_COSTLY_H

#include "compare/amounts.h"
#include "gate/counted.h"

typedef struct {
    const char *key; /* A baseline has the figure under this name. */
    CountedId entry;
    bool in_bytes;
    const char *phrase; /* It follows an amount of bytes, or "3 calls". */
    bool (*applies)(const Tally *tally);
    bool next_is_worse; /* A call may come down to this way from the next in the list. */
} CostlyWay;

extern const CostlyWay costly_ways[COSTLY_END];

/* Returns how much of these calls goes the way, or a worse one. */
Measure costly_or_worse(const CallAmounts *amounts, CostlyId id);

#endif
