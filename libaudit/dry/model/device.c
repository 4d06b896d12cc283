#include "device.h"

#include "callbacks.h"
#include "memory.h"
#include "recorder/content.h"

#include <stdio.h>
#include <strings.h>

/* In order, the limits are on the stack, the printf buffer, the heap, the depth of waits, pending
 * launches, the L2 fetch size and the persisting L2 cache. */
static const size_t default_limits[LIMIT_COUNT] = {1024, 8650752, 8 << 20, 2, 2048, 64, 0};

DeviceSettings device_settings[MAX_DEVICES];

Status device_get_bus_id(char *text, int size, int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (!text || size <= 0)
        return STATUS_INVALID_VALUE;
    snprintf(text, (size_t)size, "0000:%02X:00.0", (unsigned)device + 1);
    return STATUS_OK;
}

Status device_find_by_bus_id(int *device, const char *text)
{
    for (int each = 0; text && each < device_count(); each++) {
        char own[32];
        device_get_bus_id(own, sizeof own, each);
        if (strcasecmp(text, own) == 0)
            return GIVE(device, each);
    }
    return text ? STATUS_INVALID_DEVICE : STATUS_INVALID_VALUE;
}

Status device_set_limit(const Call *call, unsigned limit, size_t value)
{
    if (limit >= LIMIT_COUNT)
        return STATUS_UNSUPPORTED_LIMIT;
    device_settings[call->device].limits[limit] = value;
    return STATUS_OK;
}

Status device_get_limit(const Call *call, size_t *value, unsigned limit)
{
    if (limit >= LIMIT_COUNT)
        return STATUS_UNSUPPORTED_LIMIT;
    size_t chosen = device_settings[call->device].limits[limit];
    return GIVE(value, chosen ? chosen : default_limits[limit]);
}

Status device_can_access_peer(int *can_access, int device, int peer)
{
    if (!device_exists(device) || !device_exists(peer))
        return STATUS_INVALID_DEVICE;
    return GIVE(can_access, device != peer);
}

static Status set_peer_access(const Call *call, int peer, bool enabled, Status if_unchanged)
{
    if (!device_exists(peer) || peer == call->device)
        return STATUS_INVALID_DEVICE;
    uint64_t bit = UINT64_C(1) << peer;
    if (((device_settings[call->device].peers & bit) != 0) == enabled)
        return if_unchanged;
    device_settings[call->device].peers ^= bit;
    return STATUS_OK;
}

Status device_enable_peer(const Call *call, int peer, unsigned flags)
{
    return flags ? STATUS_INVALID_VALUE
                 : set_peer_access(call, peer, true, STATUS_PEER_ALREADY_ENABLED);
}

Status device_disable_peer(const Call *call, int peer)
{
    return set_peer_access(call, peer, false, STATUS_PEER_NOT_ENABLED);
}

Status device_reset(Call *call)
{
    callbacks_wait(callbacks_last());
    content_forget();
    memory_reset_device(call->device);
    device_settings[call->device] = (DeviceSettings){0};
    call->record.kind = KIND_RESET;
    call->record.device = (uint32_t)call->device;
    call_write(call, &call->record);
    return STATUS_OK;
}
