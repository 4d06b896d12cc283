/* Turns CUPTI's activity records, which say what the device did and when, into ours. */
#ifndef AUDIT_CUPTI_ACTIVITY_H
#define AUDIT_CUPTI_ACTIVITY_H

#include "library.h"

CUptiResult activity_register(void);
CUptiResult activity_switch(bool on);

/* Hands over finished records; when `final`, unfinished ones too, without their times. */
void activity_flush(bool final);

typedef enum {
    ANNOUNCED_UNWANTED = 1, /* Its records are dropped, as for a call outside the window. */
    ANNOUNCED_WORK,
    ANNOUNCED_GRAPH,
    ANNOUNCEMENT_KINDS
} Announcement;

/* Says what the call with this id is, before it can have any records. */
void activity_announce(uint32_t correlation, Announcement announcement);

#endif
