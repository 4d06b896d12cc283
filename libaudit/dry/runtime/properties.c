/* A device's properties. cudaDeviceProp is laid out differently in CUDA 12 and 13, so it is filled
 * by position and not through the header's structure. */
#include "dry/front/attributes.h"
#include "dry/model/profile.h"
#include "stand_ins.h"

#include <stdio.h>
#include <string.h>

enum {
    PROPERTIES_BYTES_12 = 1032,
    PROPERTIES_BYTES_13 = 1008,
};

cudaError_t dry_cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    if (!properties)
        return cudaErrorInvalidValue;
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    bool is_cuda_12 = this_entry->major == 12;
    memset(properties, 0, is_cuda_12 ? PROPERTIES_BYTES_12 : PROPERTIES_BYTES_13);
    snprintf(properties->name, sizeof properties->name, "%s", profile()->name);
    device_uuid(device, (uint8_t *)properties->uuid.bytes);
    properties->totalGlobalMem = device_memory_bytes();

    Attribute fields[MAX_ATTRIBUTES];
    size_t count = attributes_list(device, fields);
    size_t offset = offsetof(struct cudaDeviceProp, sharedMemPerBlock);
    for (const Attribute *field = fields; field < fields + count; field++) {
        if (field->layout == WIDE) {
            size_t value = (size_t)field->value;
            offset += offset % sizeof value;
            memcpy((char *)properties + offset, &value, sizeof value);
            offset += sizeof value;
        } else if (field->layout == PLAIN || is_cuda_12) {
            memcpy((char *)properties + offset, &field->value, sizeof field->value);
            offset += sizeof field->value;
        }
    }
    return cudaSuccess;
}
