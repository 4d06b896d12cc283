/* Decides which launches to replay for hardware counters, and keeps other threads off the device
 * meanwhile: replay restores device memory, and swallows any other kernel's activity record. */
#ifndef AUDIT_CUPTI_COUNTERS_H
#define AUDIT_CUPTI_COUNTERS_H

#include "library.h"
#include "record.h"

/* Set by counters_configure, before any callback. */
extern bool counters_are_on;

void counters_configure(void);

/* These bracket every intercepted call that may touch the device. */
void counters_begin_call(void);
void counters_end_call(void);

void counters_before_launch(const CUpti_CallbackData *data, const LaunchShape *shape);

/* True if the launch was replayed, and so will have no activity record. */
bool counters_after_launch(bool launched);

/* Replay waits for the device, which would spoil a stream capture. */
void counters_note_stream_capture(bool begins);

#endif
