/* Records the migrations and faults of managed memory, or says that they cannot be measured. */
#ifndef AUDIT_CUPTI_MANAGED_H
#define AUDIT_CUPTI_MANAGED_H

#include <stdbool.h>

/* CUPTI allows this only between the driver's initialisation and its first context. */
void managed_enable(void);

/* The program has allocated managed memory. */
void managed_note_use(bool counts_only);

void managed_read(const void *activity);

#endif
