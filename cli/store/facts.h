/* A fact is a statement that is true or false of one event. The analysis counts, for each tally,
 * the events and bytes that each fact is true of, and stores the counts in the `evidence` table.
 * Rules read those counts and never the events. Launches and failed calls have no facts.
 *
 * Take this loop, run with --content all:
 *
 *     for (int i = 0; i < 100; i++) {
 *         cudaMemcpy(d_table, table, bytes, cudaMemcpyHostToDevice);      // never changes
 *         advance<<<blocks, threads>>>(d_field, d_table);
 *         if (i % 10 == 9)
 *             cudaMemcpy(saved, d_field, bytes, cudaMemcpyDeviceToHost);  // a checkpoint
 *     }
 *
 *                 event  round  step  hashed  revisit  compared  repeat
 *     upload        100    100    99     100       99        99      99
 *     download       10     10     0
 *
 * A launch comes between any two uploads, so each begins a round. It is exactly one run of
 * `advance`, so each round but the first is also a step. Each upload but the first goes where the
 * last one went, with the same hash, and the repeated-upload rule fires on those 99 repeats. The
 * download sees `advance` run ten times between its rounds, so it has no steps, and the
 * per-step-copy rule leaves it alone. */
#ifndef AUDIT_FACTS_H
#define AUDIT_FACTS_H

enum {
    SCALAR_BYTES = 256,         /* A copy of at most this size is a few values, not a buffer. */
    TINY_COPY_BYTES = 16 << 10, /* Up to this size, a copy's fixed cost outweighs its bytes. */
};

/* Each row is X(constant, stored name). Some facts involve a second event, called "the other",
 * whose tally is stored with the count. */
#define FACTS(X)                                                                                  \
    /* This is true of every event, so it gives the whole that the others are parts of. */        \
    X(FACT_EVENT, "event")                                                                        \
    /* The call is its tally's first since a launch. Ten copies in a row are one round. */        \
    X(FACT_ROUND, "round")                                                                        \
    /* The call begins a round that is one step of a loop after its tally's last round. */        \
    X(FACT_STEP, "step")                                                                          \
    /* The call is such a step, and the program's own ranges mark it as one. */                   \
    X(FACT_MARKED_STEP, "marked-step")                                                            \
    /* The copy moves more than TINY_COPY_BYTES. */                                               \
    X(FACT_LARGE, "large")                                                                        \
    /* The upload's content was hashed. By default only a sample of uploads is. */                \
    X(FACT_HASHED, "hashed")                                                                      \
    /* The upload was hashed, but may hold results that a dry run made up. */                     \
    X(FACT_UNKNOWN, "unknown")                                                                    \
    /* The upload is unknown because the host may have computed it from the other, a download. */ \
    X(FACT_DERIVED, "derived")                                                                    \
    /* The upload was hashed, and holds one value from end to end. */                             \
    X(FACT_CONSTANT, "constant")                                                                  \
    /* The upload is constant, and its value is 0. */                                             \
    X(FACT_ZERO, "zero")                                                                          \
    /* The upload goes to exactly the device range that the other, an earlier upload, wrote. */   \
    X(FACT_REVISIT, "revisit")                                                                    \
    /* The upload is a revisit, and the contents of both uploads are known. */                    \
    X(FACT_COMPARED, "compared")                                                                  \
    /* The upload was compared with the other, and holds the same content. */                     \
    X(FACT_REPEAT, "repeat")                                                                      \
    /* The upload repeats the other, and no kernel was launched between the two. */               \
    X(FACT_REPEAT_UNREAD, "repeat-unread")                                                        \
    /* The upload differs from the last content that was hashed in its device range. */           \
    X(FACT_CHANGED, "changed")                                                                    \
    /* The upload differs from the last known content that its own tally uploaded. */             \
    X(FACT_VARIED, "varied")                                                                      \
    /* The upload comes from a host address whose content was hashed before. */                   \
    X(FACT_SOURCE_COMPARED, "source-compared")                                                    \
    /* The upload comes from such an address, and the content there has not changed. */           \
    X(FACT_SOURCE_SAME, "source-same")                                                            \
    /* The wait is for one stream, while the latest launch went to another. */                    \
    X(FACT_LEAVES_WORK, "leaves-work")                                                            \
    /* The upload sends up the host memory, or the content, that the other downloaded. */         \
    X(FACT_RESENT, "resent")                                                                      \
    /* The upload is resent, and both it and its download were hashed. */                         \
    X(FACT_RESENT_COMPARED, "resent-compared")                                                    \
    /* The upload holds exactly what the other downloaded, so the data made a round trip. */      \
    X(FACT_RETURN, "return")                                                                      \
    /* The upload is a return, but the device's original may have changed meanwhile. */           \
    X(FACT_RESTORES, "restores")                                                                  \
    /* The upload is a return, to another device range than the one it came from. */              \
    X(FACT_MOVES, "moves")                                                                        \
    /* The other overwrote or freed the upload before anything could read it. */                  \
    X(FACT_UNUSED, "unused")                                                                      \
    /* The wait follows the other, an asynchronous copy, with no launch between. */               \
    X(FACT_AWAITS_COPY, "awaits-copy")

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
