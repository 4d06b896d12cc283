/* What the analysis notes about events for the rules, as the `evidence` table names it. */
#ifndef AUDIT_FACTS_H
#define AUDIT_FACTS_H

enum {
    SCALAR_BYTES = 256,         /* a copy of at most this is a few values, not a buffer */
    TINY_COPY_BYTES = 16 << 10, /* below this, a copy's fixed cost outweighs its bytes */
};

/* X(constant, name). Where a fact involves a second event, its tally is "the other". */
#define FACTS(X)                                                                                   \
    X(FACT_EVENT, "event")                     /* true of every one */                             \
    X(FACT_ROUND, "round")                     /* the first since a launch */                      \
    X(FACT_STEP, "step")                       /* a round one step of a loop after the last */     \
    X(FACT_MARKED_STEP, "marked-step")         /* a step by the program's own ranges */            \
    X(FACT_LARGE, "large")                     /* a copy of more than TINY_COPY_BYTES */           \
    X(FACT_HASHED, "hashed")                   /* an upload whose content was checked */           \
    X(FACT_UNKNOWN, "unknown")                 /* hashed, but in a dry run made up */              \
    X(FACT_DERIVED, "derived")                 /* unknown, as it may be computed from the other */ \
    X(FACT_CONSTANT, "constant")               /* hashed, and one repeated value */                \
    X(FACT_ZERO, "zero")                       /* and that value is 0 */                           \
    X(FACT_REVISIT, "revisit")                 /* an upload to the same range as the other */      \
    X(FACT_COMPARED, "compared")               /* a revisit with both contents known */            \
    X(FACT_REPEAT, "repeat")                   /* and the same */                                  \
    X(FACT_REPEAT_UNREAD, "repeat-unread")     /* with no kernel in between */                     \
    X(FACT_CHANGED, "changed")                 /* unlike the last content checked in its range */  \
    X(FACT_VARIED, "varied")                   /* unlike the last content checked in its tally */  \
    X(FACT_SOURCE_COMPARED, "source-compared") /* from host memory that was checked before */      \
    X(FACT_SOURCE_SAME, "source-same")         /* and has not changed */                           \
    X(FACT_LEAVES_WORK, "leaves-work") /* a wait for a stream other than the latest launch's */    \
    X(FACT_RESENT, "resent")           /* an upload of the memory that the other downloaded */     \
    X(FACT_RESENT_COMPARED, "resent-compared") /* with both hashed */                              \
    X(FACT_RETURN, "return")                   /* and the same */                                  \
    X(FACT_RESTORES, "restores")       /* a return whose original may have changed meanwhile */    \
    X(FACT_MOVES, "moves")             /* a return to another range than it came from */           \
    X(FACT_UNUSED, "unused")           /* an upload that the other overwrote or freed, unread */   \
    X(FACT_AWAITS_COPY, "awaits-copy") /* a wait straight after the other, an asynchronous copy */

#define FACT_CONSTANT_OF(constant, name) constant,
typedef enum {
    FACTS(FACT_CONSTANT_OF) FACT_END
} Fact;
#undef FACT_CONSTANT_OF

static inline const char *fact_name(Fact fact)
{
#define FACT_NAME_OF(constant, name) name,
    static const char *const names[] = {FACTS(FACT_NAME_OF)};
#undef FACT_NAME_OF
    return names[fact];
}

#endif
