/* Notes the facts `round`, `step` and `marked-step`. A call is on every step if, since it was last
 * made, the launches on both sides of it have each been made once. So a step may hold any number of
 * kernels, and inner loops too; but a checkpoint, which sees the step's own launch come round
 * several times, is told apart. A program can also mark its steps with a range. */
#ifndef AUDIT_LOOPS_H
#define AUDIT_LOOPS_H

#include "analysis/tally_facts.h"

typedef struct Loops Loops;
Loops *loops_new(void);
void loops_range(Loops *loops, const RangeRecord *range, const char *name);
void loops_launch(Loops *loops, const Event *launch);
void loops_call(Loops *loops, const Event *event, TallyFacts *facts);
void loops_free(Loops *loops);

#endif
