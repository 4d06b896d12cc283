/* Marks for the code that runs on every call. A framework's own work empties the processor's caches
 * between calls, so that code costs by the lines and pages that it covers. */
#ifndef AUDIT_PATHS_H
#define AUDIT_PATHS_H

/* These functions lie side by side, each with all that it calls inlined, */
#define HOT_PATH __attribute__((hot, flatten))

/* except for these. The branches that lead to them are moved out of the way too. */
#define SELDOM __attribute__((cold, noinline))

#endif
