/* Decides which launches to replay for hardware counters, and keeps other threads off the device
 * meanwhile: replay restores device memory, and swallows any other kernel's activity record. */
#ifndef AUDIT_CUPTI_COUNTERS_H
#define AUDIT_CUPTI_COUNTERS_H

#include "library.h"
#include "record.h"

/* Set by counters_configure, before any call is followed. */
extern bool counters_are_on;

void counters_configure(void);

/* These bracket every intercepted call that may touch the device. */
void counters_begin_call(void);
void counters_end_call(void);

/* Returns true if the launch is to be replayed, and so will have no activity record. Only then must
 * counters_after_launch follow. */
bool counters_before_launch(CUcontext context, uint32_t device, const LaunchShape *shape,
                            const char *kernel);
void counters_after_launch(bool launched);

#endif
