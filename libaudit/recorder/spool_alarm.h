/* Tells `audit run` of a process that cannot write to the spool at all. */
#ifndef AUDIT_SPOOL_ALARM_H
#define AUDIT_SPOOL_ALARM_H

#include "record.h"

/* Never waits, and does nothing if no one listens. */
void spool_alarm_raise(const SpoolProcess *description, int cause);

#endif
