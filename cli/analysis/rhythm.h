/* How regularly the events of one tally come, which is all that is kept to find loops by. */
#ifndef AUDIT_RHYTHM_H
#define AUDIT_RHYTHM_H

#include "analysis/pass.h"

enum {
    LEAST_ROUNDS = 4, /* Fewer are not taken for a loop. */
    /* The ends of the first rounds are kept, and then those of four rounds in each doubling. */
    EARLY_ROUNDS = 16,
    KEPT_ENDS = 40,
    /* A call that follows up to this many runs of a launch ends a step that has stages. After more
     * it is a checkpoint. */
    MOST_STAGES = 4,
};

/* A point in a device's run. */
typedef struct {
    uint64_t event;   /* This many events came before it. */
    uint64_t time_ns; /* It is 0 where nothing is timed. */
} Point;

typedef struct {
    TallyTimes *tally;
    int64_t stack_id;
    CallKind kind;
    bool is_tuning;
    Measure count, bytes;
    Measure rounds; /* A round is a launch, or a tally's calls with no launch between them. */
    Point first, last;
    Point round_ends[KEPT_ENDS];
    int kept_ends; /* This many of them are final. */

    uint64_t launches_at_round, work_at_round, spacing; /* Spacings are counted in launches. */
    uint64_t steady_work; /* This was done in spacings that are like the ones before them. */
    Measure changes;      /* This many spacings differ at all from the ones before. */

    Measure close_rounds;  /* The launches on both sides had run at most MOST_STAGES times since. */
    Measure marked_rounds; /* A range that marks steps had begun once since. */
} Rhythm;

/* Returns how many rounds have ended at this index of round_ends. */
static inline Measure rounds_at_end(int index)
{
    const int later = index + 1 - EARLY_ROUNDS;
    return later <= 0 ? index + 1 : (Measure)(4 + later % 4) * (EARLY_ROUNDS / 4) << later / 4;
}

static inline bool rhythm_mostly(const Rhythm *rhythm, Measure rounds)
{
    return rhythm->rounds >= LEAST_ROUNDS && rounds >= rhythm->rounds - 1 - rhythm->rounds / 4;
}

/* Finds a device's loops, and sets each tally's rounds, steps and loop_count. */
MainLoop rhythms_find_loops(const GPtrArray *rhythms);

#endif
