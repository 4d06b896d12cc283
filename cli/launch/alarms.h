/* Hears from the processes that can make nothing in the spool, such as one that has changed user.
 */
#ifndef AUDIT_ALARMS_H
#define AUDIT_ALARMS_H

#include "store/store.h"

typedef struct Alarms Alarms;

Alarms *alarms_new(void);
void alarms_free(Alarms *alarms);

/* Returns the value for ENV_ALARM, or NULL if there is no way to listen. */
const char *alarms_setting(const Alarms *alarms);

/* Enters each such process in the spool, as one whose recording has stopped, so that a later import
 * knows of it too. Failing that, stores a caveat. */
void alarms_collect(Alarms *alarms, const char *spool, Store *store);

#endif
