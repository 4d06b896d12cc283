/* Notices when a program may be steered by what the skipped kernels would have computed. */
#ifndef AUDIT_DRY_RESULTS_H
#define AUDIT_DRY_RESULTS_H

#include "memory.h"

/* Something ran that may have written any device memory. */
void results_note_launch(uint32_t stack);

/* The program's own launch of a kernel or a whole graph has run. */
void results_after_launch(const CallRecord *call);

/* Gives the caveats that only the end of the process can decide. */
void results_finish(void);

/* The host has read bytes that are not known, or has waited for the device. At the loop cap these
 * end the process. */
void results_note_read(uint32_t stack, uint64_t bytes);
void results_note_wait(uint32_t stack);

#endif
