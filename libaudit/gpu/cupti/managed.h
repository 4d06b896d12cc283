/* Records the migrations and faults of managed memory, or says that they cannot be measured. */
#ifndef AUDIT_CUPTI_MANAGED_H
#define AUDIT_CUPTI_MANAGED_H

#include <stdbool.h>

/* CUPTI allows this only between the driver's initialisation and its first context. */
void managed_enable(void);

/* Stops measuring, for good. CUPTI takes 2 s over that, so it is done on a thread of its own, and
 * CUPTI is best left alone meanwhile. Finalizing would take as long unless measuring is off. */
void managed_begin_stop(void);
bool managed_is_stopping(void);
bool managed_is_off(void);

/* The program has allocated managed memory. */
void managed_note_use(void);

/* Says whether it has, or whether any has migrated. */
bool managed_is_used(void);

/* From now on the host touches managed memory for audit's own ends, so migrations mean nothing. */
void managed_disown_migrations(void);

void managed_read(const void *activity);

#endif
