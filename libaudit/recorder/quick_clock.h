/* The spool's clock, for the path of every call. Reading the system's makes the processor finish
 * all that is under way, so between readings this counts cycles, where their rate proves steady. */
#ifndef AUDIT_QUICK_CLOCK_H
#define AUDIT_QUICK_CLOCK_H

#include <stdint.h>

uint64_t quick_clock_ns(void);

#endif
