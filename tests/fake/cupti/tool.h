/* The inside of the fake CUPTI. */
#ifndef AUDIT_FAKE_TOOL_H
#define AUDIT_FAKE_TOOL_H

#include "fake.h"

#pragma GCC visibility push(hidden)

void deliver_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void store_activity(const void *record, size_t size);

/* Records that have not been flushed are lost, and every kind is off. */
void forget_activity(void);
void note_event(const char *name);

/* True if the range profiler took this kernel, which then gives no activity record. */
bool profiler_takes_kernel(const CUpti_ActivityKernel9 *kernel);

#pragma GCC visibility pop

#endif
