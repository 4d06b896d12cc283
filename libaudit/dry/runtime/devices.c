/* Choosing and configuring devices, and the calls that concern the whole runtime. */
#include "dry/front/device_facts.h"
#include "dry/model/device.h"
#include "stand_ins.h"

STAND_IN(dry_cudaRuntimeGetVersion, GIVE(version, this_entry->version), int *version)

STAND_IN(dry_cudaDriverGetVersion, GIVE(version, DRIVER_VERSION), int *version)

STAND_IN(dry_cudaGetDeviceCount, GIVE(count, device_count()), int *count)

STAND_IN(dry_cudaGetDevice, GIVE(device, current_device), int *device)

STAND_IN(dry_cudaChooseDevice, wanted ? GIVE(device, 0) : cudaErrorInvalidValue, int *device,
         const struct cudaDeviceProp *wanted)

STAND_IN(dry_cudaGetDeviceFlags,
         GIVE(flags, device_settings[current_device].flags | cudaDeviceMapHost), unsigned *flags)

STAND_IN(dry_cudaDeviceGetCacheConfig, GIVE(cache, device_settings[current_device].cache),
         enum cudaFuncCache *cache)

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
        device_settings[device].flags = device_flags;
    return cudaSuccess;
}

cudaError_t dry_cudaSetDeviceFlags(unsigned flags)
{
    if (flags & ~(unsigned)cudaDeviceMask)
        return cudaErrorInvalidValue;
    device_settings[current_device].flags = flags;
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceSetCacheConfig(enum cudaFuncCache cache)
{
    device_settings[current_device].cache = cache;
    return cudaSuccess;
}

cudaError_t dry_cudaDeviceGetP2PAttribute(int *value, enum cudaDeviceP2PAttr attribute, int device,
                                          int peer)
{
    if (!device_exists(device) || !device_exists(peer) || device == peer)
        return cudaErrorInvalidDevice;
    return GIVE(value, attribute == cudaDevP2PAttrAccessSupported ||
                           attribute == cudaDevP2PAttrCudaArrayAccessSupported);
}
