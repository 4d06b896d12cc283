#include "devices.h"

#include "driver.h"
#include "recorder/recorder.h"
#include "recorder/thread.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_bool described[MAX_DEVICES];
static atomic_uint used_count;

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS && value > 0
               ? (uint32_t)value
               : 0;
}

static double read_pci_number(const char *bus_id, const char *folder, const char *file)
{
    char path[128];
    char text[32] = "";
    (void)snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/%s/%s", bus_id, folder, file);
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    const ssize_t length = read(descriptor, text, sizeof text - 1);
    (void)close(descriptor);
    const long whole = length > 0 ? strtol(text, NULL, 10) : 0; /* strtod would obey the locale. */
    return whole == 2 && text[1] == '.' ? 2.5 : (double)whole;
}

/* A link slows down when idle, so its rate is the most that both of its ends allow. */
static uint64_t link_bytes_per_s(CUdevice device)
{
    char bus_id[32] = "";
    if (attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) ||
        attribute(device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) ||
        driver.cuDeviceGetPCIBusId(bus_id, sizeof bus_id, device) != CUDA_SUCCESS)
        return 0; /* The host is not reached through PCIe. */
    for (char *letter = bus_id; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    double gigatransfers = read_pci_number(bus_id, ".", "max_link_speed");
    const double port = read_pci_number(bus_id, "..", "max_link_speed");
    if (port > 0 && port < gigatransfers)
        gigatransfers = port;
    const double lanes = read_pci_number(bus_id, ".", "current_link_width");
    const double payload = gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130;
    return lanes > 32 ? 0 : (uint64_t)(gigatransfers * 1e9 * payload * lanes / 8);
}

void devices_describe(uint32_t ordinal)
{
    if (ordinal >= MAX_DEVICES || atomic_exchange(&described[ordinal], true))
        return;
    used_count++;
    const CallerState caller = caller_state_save();
    const CUdevice device = (CUdevice)ordinal;
    char name[256] = "";
    CUuuid uuid = {{0}};
    size_t memory_bytes = 0;
    (void)driver.cuDeviceGetName(name, sizeof name - 1, device);
    (void)driver.cuDeviceGetUuid_v2(&uuid, device);
    (void)driver.cuDeviceTotalMem_v2(&memory_bytes, device);
    const uint64_t memory_khz = attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
    const uint64_t bus_bits = attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
    DeviceRecord record = {
        .ordinal = ordinal,
        .name = recorder_string(name),
        .compute_major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .compute_minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .clock_khz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        .memory_bytes = memory_bytes,
        .memory_bytes_per_s = 2 * memory_khz * 1000 * bus_bits / 8, /* Both clock edges count. */
        .link_bytes_per_s = link_bytes_per_s(device),
    };
    memcpy(record.uuid, uuid.bytes, sizeof record.uuid);
    recorder_append(RECORD_DEVICE, &record, sizeof record);
    caller_state_restore(caller);
}

unsigned devices_used(void)
{
    return used_count;
}
