/* What the stand-in for NVML asks of the dry run. Asking starts no recording, since programs use
 * NVML so that they can still fork. */
#ifndef AUDIT_DRY_DEVICE_FACTS_H
#define AUDIT_DRY_DEVICE_FACTS_H

#include <stdint.h>

#define DRIVER_VERSION 13020 /* A driver must be at least as new as the program's runtime. */

typedef struct {
    const char *name;
    unsigned count;
    int major, minor;
    unsigned clock_mhz, memory_clock_mhz;
    uint64_t memory_bytes, free_bytes;
} DeviceFacts;

__attribute__((visibility("default"))) DeviceFacts audit_dry_device_facts(unsigned device);

#endif
