/* Turns CUPTI's activity records, which say what the device did and when, into ours. */
#ifndef AUDIT_CUPTI_ACTIVITY_H
#define AUDIT_CUPTI_ACTIVITY_H

#include "library.h"

CUptiResult activity_register(void);
CUptiResult activity_switch(bool on);

/* Hands over finished records; when `final`, unfinished ones too, without their times. */
void activity_flush(bool final);

#endif
