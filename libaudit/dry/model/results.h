/* Notices when a program may be steered by what the skipped kernels would have computed.
 *
 * Any launch may have written any allocation that was live. Bytes are known again once the program
 * has overwritten them. Each allocation keeps one known range, so doubt errs towards a caveat. */
#ifndef AUDIT_DRY_RESULTS_H
#define AUDIT_DRY_RESULTS_H

#include "memory.h"

void results_note_launch(uint32_t stack);
void results_note_write(Allocation *allocation, const char *start, size_t bytes, bool is_known);
bool results_are_known(Allocation *allocation, const char *start, size_t bytes);

/* The host has read bytes that are not known, or has waited for the device. At the loop cap these
 * end the process. */
void results_note_read(uint32_t stack, uint64_t bytes);
void results_note_wait(uint32_t stack);

#endif
