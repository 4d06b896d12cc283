/* Stands in for NVML, under its soname, so that a program sees the dry run's devices and never the
 * machine's. A device's handle is its index plus 1. */
#include "dry/front/device_facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    MEMORY_CLOCK = 2,
};

#define FUNCTION(name, result, ...)                               \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)                                         \
    {                                                             \
        return result;                                            \
    }
#define GIVE(pointer, value) ((pointer) ? (*(pointer) = (value), SUCCESS) : INVALID_ARGUMENT)
#define PRINT(...) (text && snprintf(text, size, __VA_ARGS__) > 0 ? SUCCESS : INVALID_ARGUMENT)
#define FACTS audit_dry_device_facts((unsigned)device - 1)

/* All zeros say that the device is in no fabric. */
typedef struct {
    unsigned char cluster[16];
    int status;
    unsigned clique;
    unsigned char state;
} Fabric;

static int find(uintptr_t *handle, unsigned long index)
{
    return index < audit_dry_device_facts(0).count ? GIVE(handle, index + 1) : INVALID_ARGUMENT;
}

/* The bus is the second field from the end, as in 0000:01:00.0, and counts from 1. */
static int find_on_bus(uintptr_t *handle, const char *bus_id)
{
    const char *last = bus_id ? strrchr(bus_id, ':') : NULL;
    return last && last - bus_id >= 2 ? find(handle, strtoul(last - 2, NULL, 16) - 1)
                                      : INVALID_ARGUMENT;
}

static int give_memory(uint64_t *total, uint64_t *free_and_used, DeviceFacts facts)
{
    free_and_used[0] = facts.free_bytes;
    free_and_used[1] = facts.memory_bytes - facts.free_bytes;
    *total = facts.memory_bytes;
    return SUCCESS;
}

FUNCTION(nvmlInit, SUCCESS, void)
FUNCTION(nvmlInit_v2, SUCCESS, void)
FUNCTION(nvmlInitWithFlags, SUCCESS, void)
FUNCTION(nvmlShutdown, SUCCESS, void)
FUNCTION(nvmlSystemGetDriverVersion, PRINT("dry run"), char *text, unsigned size)
FUNCTION(nvmlSystemGetCudaDriverVersion, GIVE(version, DRIVER_VERSION), int *version)
FUNCTION(nvmlSystemGetCudaDriverVersion_v2, GIVE(version, DRIVER_VERSION), int *version)
FUNCTION(nvmlDeviceGetCount, GIVE(count, audit_dry_device_facts(0).count), unsigned *count)
FUNCTION(nvmlDeviceGetCount_v2, nvmlDeviceGetCount(count), unsigned *count)
FUNCTION(nvmlDeviceGetHandleByIndex, find(handle, index), unsigned index, uintptr_t *handle)
FUNCTION(nvmlDeviceGetHandleByIndex_v2, find(handle, index), unsigned index, uintptr_t *handle)
FUNCTION(nvmlDeviceGetHandleByPciBusId_v2, find_on_bus(handle, bus_id), const char *bus_id,
         uintptr_t *handle)
FUNCTION(nvmlDeviceGetIndex, GIVE(index, (unsigned)device - 1), uintptr_t device, unsigned *index)
FUNCTION(nvmlDeviceGetName, PRINT("%s", FACTS.name), uintptr_t device, char *text, unsigned size)
FUNCTION(nvmlDeviceGetUUID,
         PRINT("GPU-61756469-7420-6472-7920-72756e2023%02x", (unsigned)device - 1),
         uintptr_t device, char *text, unsigned size)
FUNCTION(nvmlDeviceGetCudaComputeCapability, GIVE(major, FACTS.major) | GIVE(minor, FACTS.minor),
         uintptr_t device, int *major, int *minor)
FUNCTION(nvmlDeviceGetMemoryInfo, words ? give_memory(words, words + 1, FACTS) : INVALID_ARGUMENT,
         uintptr_t device, uint64_t *words)
FUNCTION(nvmlDeviceGetMemoryInfo_v2,
         words ? give_memory(words + 1, words + 3, FACTS) : INVALID_ARGUMENT, uintptr_t device,
         uint64_t *words)
FUNCTION(nvmlDeviceGetMaxClockInfo,
         GIVE(mhz, type == MEMORY_CLOCK ? FACTS.memory_clock_mhz : FACTS.clock_mhz),
         uintptr_t device, int type, unsigned *mhz)
FUNCTION(nvmlDeviceGetHandleByUUID,
         uuid &&strlen(uuid) > 2 ? find(handle, strtoul(uuid + strlen(uuid) - 2, NULL, 16))
                                 : INVALID_ARGUMENT,
         const char *uuid, uintptr_t *handle)
FUNCTION(nvmlDeviceGetClockInfo, nvmlDeviceGetMaxClockInfo(device, type, mhz), uintptr_t device,
         int type, unsigned *mhz)
FUNCTION(nvmlDeviceGetClock,
         which >= 0 ? nvmlDeviceGetMaxClockInfo(device, type, mhz) : INVALID_ARGUMENT,
         uintptr_t device, int type, int which, unsigned *mhz)
FUNCTION(nvmlDeviceGetComputeRunningProcesses, device ? GIVE(count, 0) : INVALID_ARGUMENT,
         uintptr_t device, unsigned *count)
FUNCTION(nvmlDeviceGetComputeRunningProcesses_v3,
         nvmlDeviceGetComputeRunningProcesses(device, count), uintptr_t device, unsigned *count)
FUNCTION(nvmlDeviceGetGpuFabricInfo, device ? GIVE(fabric, (Fabric){0}) : INVALID_ARGUMENT,
         uintptr_t device, Fabric *fabric)

__attribute__((visibility("default"))) const char *nvmlErrorString(int error);
const char *nvmlErrorString(int error)
{
    return error == SUCCESS         ? "Success"
           : error == NOT_SUPPORTED ? "Not Supported"
                                    : "Invalid Argument";
}
