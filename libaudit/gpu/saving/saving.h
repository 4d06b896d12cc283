/* Saves the small results of a run, for `audit run --save-results`. Call the rest only while
 * saving_is_on. Thread-safe. */
#ifndef AUDIT_CUPTI_SAVING_H
#define AUDIT_CUPTI_SAVING_H

#include "work.h"

extern bool saving_is_on;

void saving_configure(void);

/* These bracket each wrapped call. Between them, the next three see each thing that it did. */
void saving_begin_call(const DriverCall *call);
void saving_end_call(const DriverCall *call);

void saving_note_work(const DriverCall *call, const Description *work);
void saving_note_allocation(const DriverCall *call);
void saving_note_definition(const Description *definition);

/* A context is ending, and its memory with it. */
void saving_forget_context(uint32_t context_id);

#endif
