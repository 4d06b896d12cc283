/* Marks for the code that runs on every call. A framework's own work empties the processor's caches
 * between calls, so that code costs by the lines and pages that it covers. */
#ifndef AUDIT_PATHS_H
#define AUDIT_PATHS_H

/* These functions lie side by side, each with all that it calls inlined, */
#define HOT_PATH __attribute__((hot, flatten))

/* except for these. The branches that lead to them are moved out of the way too. */
#define SELDOM __attribute__((cold, noinline))

/* Structures that every call reads lie side by side too. The linker gathers smaller variables. */
#define HOT_DATA __attribute__((section(".data.hot")))

/* A jump that the processor has forgotten costs as much as dozens of instructions. These keep the
 * usual way through a call straight. */
#define RARELY(condition) __builtin_expect((condition), 0)
#define USUALLY(condition) __builtin_expect((condition), 1)

#endif
