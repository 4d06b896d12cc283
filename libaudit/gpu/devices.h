/* Describes each device in the spool when it is first used. */
#ifndef AUDIT_GPU_DEVICES_H
#define AUDIT_GPU_DEVICES_H

#include <stdint.h>

enum {
    MAX_DEVICES = 256
};

void devices_describe(uint32_t ordinal);
unsigned devices_used(void);

#endif
