/* What a program can set on a device, and the reset that undoes it. */
#ifndef AUDIT_DRY_DEVICE_H
#define AUDIT_DRY_DEVICE_H

#include "call.h"
#include "profile.h"

#define LIMIT_COUNT 7

/* A device that has just been reset has all zeros here. */
typedef struct {
    unsigned flags;
    unsigned cache;
    uint64_t peers; /* This has a bit for each device that it may access. */
    size_t limits[LIMIT_COUNT];
} DeviceSettings;

extern DeviceSettings device_settings[MAX_DEVICES];

Status device_get_bus_id(char *text, int size, int device);
Status device_find_by_bus_id(int *device, const char *text);
Status device_can_access_peer(int *can_access, int device, int peer);

/* These act on the call's device. */
Status device_get_limit(const Call *call, size_t *value, unsigned limit);
Status device_set_limit(const Call *call, unsigned limit, size_t value);
Status device_enable_peer(const Call *call, int peer, unsigned flags);
Status device_disable_peer(const Call *call, int peer);
Status device_reset(Call *call);

#endif
