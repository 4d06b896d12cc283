/* A device's attributes, by the numbers that the runtime and the driver API share. */
#ifndef AUDIT_DRY_ATTRIBUTES_H
#define AUDIT_DRY_ATTRIBUTES_H

#include "dry/model/call.h"

#define MAX_ATTRIBUTES 128

typedef struct {
    int attribute;
    int value;
    enum {
        PLAIN,
        WIDE, /* It is a size_t in cudaDeviceProp. */
        CUDA_12_ONLY
    } layout;
} Attribute;

/* Lists them in the order of cudaDeviceProp, from sharedMemPerBlock on, and returns how many there
 * are. Any attribute that is not listed is 0. */
size_t attributes_list(int device, Attribute list[MAX_ATTRIBUTES]);
Status attributes_get(int *value, unsigned attribute, int device);

#endif
