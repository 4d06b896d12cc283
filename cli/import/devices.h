/* Stores a process's description of a device as a row of the capture. */
#ifndef AUDIT_DEVICES_H
#define AUDIT_DEVICES_H

#include "record.h"
#include "store/store.h"

typedef struct {
    int64_t id; /* This is 0 until the device is used. */
    DeviceRecord record;
    const char *name;
} DefinedDevice;

void store_device(Store *store, int64_t process_id, uint32_t ordinal, const DefinedDevice *device);

#endif
