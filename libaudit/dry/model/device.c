/* Choosing, configuring and resetting devices. */
#include "callbacks.h"
#include "dry/runtime/stand_ins.h"
#include "memory.h"
#include "profile.h"
#include "recorder/content.h"

#include <stdio.h>
#include <strings.h>

/* By cudaLimit: stack, printf buffer, heap, sync depth, pending launches, L2 fetch, persisting L2.
 */
static const size_t default_limits[] = {1024, 8650752, 8 << 20, 2, 2048, 64, 0};

/* All zero is a device that has just been reset. */
typedef struct {
    unsigned flags;
    enum cudaFuncCache cache;
    uint64_t peers; /* a bit for each device */
    size_t limits[COUNT_OF(default_limits)];
} Settings;

static Settings settings[MAX_DEVICES];

cudaError_t dry_cudaRuntimeGetVersion(int *version)
{
    return GIVE(version, this_call.entry->major == 12 ? 12080 : 13000);
}

cudaError_t start_profiler(void)
{
    recorder_profiler_api(true);
    return cudaSuccess;
}

cudaError_t stop_profiler(void)
{
    recorder_profiler_api(false);
    return cudaSuccess;
}

cudaError_t dry_cudaGetDeviceCount(int *count)
{
    return GIVE(count, device_count());
}

cudaError_t dry_cudaGetDevice(int *device)
{
    return GIVE(device, current_device);
}

cudaError_t dry_cudaSetDevice(int device)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
}

cudaError_t dry_cudaInitDevice(int device, unsigned device_flags, unsigned flags)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (flags & cudaInitDeviceFlagsAreValid)
        settings[device].flags = device_flags;
    return cudaSuccess;
}

cudaError_t dry_cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted)
{
    return wanted ? GIVE(device, 0) : cudaErrorInvalidValue;
}

cudaError_t dry_cudaDeviceGetPCIBusId(char *text, int size, int device)
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (!text || size <= 0)
        return cudaErrorInvalidValue;
    snprintf(text, (size_t)size, "0000:%02X:00.0", (unsigned)device + 1);
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceGetByPCIBusId(int *device, const char *text)
{
    for (int each = 0; text && each < device_count(); each++) {
        char own[32];
        dry_cudaDeviceGetPCIBusId(own, sizeof own, each);
        if (strcasecmp(text, own) == 0)
            return GIVE(device, each);
    }
    return text ? cudaErrorInvalidDevice : cudaErrorInvalidValue;
}

cudaError_t dry_cudaSetDeviceFlags(unsigned flags)
{
    if (flags & ~(unsigned)cudaDeviceMask)
        return cudaErrorInvalidValue;
    settings[current_device].flags = flags;
    return cudaSuccess;
}

cudaError_t dry_cudaGetDeviceFlags(unsigned *flags)
{
    return GIVE(flags, settings[current_device].flags | cudaDeviceMapHost);
}

cudaError_t dry_cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
    if (limit >= COUNT_OF(default_limits))
        return cudaErrorUnsupportedLimit;
    settings[current_device].limits[limit] = value;
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceGetLimit(size_t *value, enum cudaLimit limit)
{
    if (limit >= COUNT_OF(default_limits))
        return cudaErrorUnsupportedLimit;
    size_t chosen = settings[current_device].limits[limit];
    return GIVE(value, chosen ? chosen : default_limits[limit]);
}

cudaError_t dry_cudaDeviceSetCacheConfig(enum cudaFuncCache cache)
{
    settings[current_device].cache = cache;
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceGetCacheConfig(enum cudaFuncCache *cache)
{
    return GIVE(cache, settings[current_device].cache);
}

cudaError_t dry_cudaDeviceCanAccessPeer(int *can_access, int device, int peer)
{
    if (!device_exists(device) || !device_exists(peer))
        return cudaErrorInvalidDevice;
    return GIVE(can_access, device != peer);
}

cudaError_t dry_cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attribute, int device,
                                          int peer)
{
    if (!device_exists(device) || !device_exists(peer) || device == peer)
        return cudaErrorInvalidDevice;
    return GIVE(value, attribute == cudaDevP2PAttrAccessSupported ||
                           attribute == cudaDevP2PAttrCudaArrayAccessSupported);
}

static cudaError_t set_peer_access(int peer, bool enabled, cudaError_t if_unchanged)
{
    if (!device_exists(peer) || peer == current_device)
        return cudaErrorInvalidDevice;
    uint64_t bit = UINT64_C(1) << peer;
    if (((settings[current_device].peers & bit) != 0) == enabled)
        return if_unchanged;
    settings[current_device].peers ^= bit;
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    return flags ? cudaErrorInvalidValue
                 : set_peer_access(peer, true, cudaErrorPeerAccessAlreadyEnabled);
}

cudaError_t dry_cudaDeviceDisablePeerAccess(int peer)
{
    return set_peer_access(peer, false, cudaErrorPeerAccessNotEnabled);
}

cudaError_t dry_cudaDeviceReset(void)
{
    callbacks_wait(callbacks_last());
    content_forget();
    memory_reset_device(current_device);
    settings[current_device] = (Settings){0};
    call_write(&this_call.record);
    return cudaSuccess;
}
