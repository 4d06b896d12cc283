/* Measures what our callbacks cost the program, by timing a few of them. */
#ifndef AUDIT_CUPTI_OWN_COST_H
#define AUDIT_CUPTI_OWN_COST_H

#include <stdint.h>

/* Returns the time if this callback is to be timed, and otherwise 0. */
uint64_t own_cost_begin(void);
void own_cost_end(uint64_t start_ns);

#endif
