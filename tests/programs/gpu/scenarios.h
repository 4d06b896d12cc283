/* Runs the scenario that a test program's argument names. A comment that begins with @ marks a line
 * that tests/support/scenarios.py knows. */
#ifndef AUDIT_TEST_SCENARIOS_H
#define AUDIT_TEST_SCENARIOS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Every CUDA library's code for success is 0. */
#define EXPECT(status, call) expect_status((int)(call), (int)(status), #call)
#define CHECK(call) EXPECT(0, call)

static inline void expect_status(int got, int wanted, const char *call)
{
    if (got != wanted) {
        (void)fprintf(stderr, "%s gave %d, not %d\n", call, got, wanted);
        exit(1);
    }
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

#define SCENARIO(name) \
    {                  \
#name, name    \
    }
#define RUN_SCENARIO(table, argc, argv) \
    run_scenario(table, sizeof(table) / sizeof *(table), (argc) == 2 ? (argv)[1] : "")

static inline int run_scenario(const Scenario *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(table[i].name, name) == 0) {
            table[i].run();
            return 0;
        }
    }
    (void)fprintf(stderr, "there is no scenario \"%s\"\n", name);
    return 2;
}

#endif
