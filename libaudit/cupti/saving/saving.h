/* Saves the small results of a run, for `audit run --save-results`. Call the rest only while
 * saving_is_on. Thread-safe. */
#ifndef AUDIT_CUPTI_SAVING_H
#define AUDIT_CUPTI_SAVING_H

#include "cupti/driver_api.h"

extern bool saving_is_on;

void saving_configure(void);

/* Whether this thread is in a driver call that saving made, which is not the program's. */
bool saving_made_this_call(void);

/* These bracket each intercepted call. Between them, saving_note_record sees each thing that it
 * did, or that it made a node of. */
void saving_begin_call(const DriverCall *call, CUstream stream);
void saving_note_record(const DriverCall *call, CUstream stream);
void saving_end_call(const DriverCall *call, CUstream stream);

/* The call has defined a graph's node as `definition`. */
void saving_note_definition(const DriverCall *call, const CallRecord *definition);

/* A context is ending, and its memory with it. */
void saving_forget_context(uint32_t context_id);

#endif
