/* Turns CUPTI's activity records, which say what the device did and when, into ours. */
#ifndef AUDIT_CUPTI_ACTIVITY_H
#define AUDIT_CUPTI_ACTIVITY_H

#include "library.h"

CUptiResult activity_register(void);
CUptiResult activity_switch(bool on);

/* Hands over finished records; when `final`, unfinished ones too, without their times. */
void activity_flush(bool final);

/* Says whether a call was inside the window, and so whether its activity is to be kept. */
void activity_set_wanted(uint32_t correlation, bool wanted);

#endif
