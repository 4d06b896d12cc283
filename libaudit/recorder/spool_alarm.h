/* Tells `audit run` what cannot go through the spool. Neither function waits, and both do nothing
 * if no one listens. */
#ifndef AUDIT_SPOOL_ALARM_H
#define AUDIT_SPOOL_ALARM_H

#include "record.h"

/* Says that this process cannot write to the spool at all. */
void spool_alarm_raise(const SpoolProcess *description, int cause);

/* Hands over a module's open file. The caller still closes it. */
void spool_alarm_hand_over(int descriptor);

#endif
