/* Holds each test that ran to the limits, and to its own part of the baseline. Calls that
 * no test covers are held too, under the name of their file. */
#ifndef AUDIT_CHECK_TESTS_H
#define AUDIT_CHECK_TESTS_H

#include "gate/checks.h"

/* Fails if the capture has no tests. */
bool gate_check_tests(Gate *gate, GError **error);

#endif
