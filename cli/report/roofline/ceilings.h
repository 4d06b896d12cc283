/* The most that a device can compute and move. What is not known is NaN. */
#ifndef AUDIT_CEILINGS_H
#define AUDIT_CEILINGS_H

#include "report/model.h"
#include "report/roofline/work.h"

/* Of all the devices of one model. */
typedef struct {
    const char *device;
    double flops_per_s[PIPE_END]; /* The device's properties give these three. */
    double memory_bytes_per_s;
    double link_bytes_per_s;
    double bus_bytes_per_s; /* This run's copies achieved this; a dry run estimates it. */
} Ceilings;

const char *pipe_name(Pipe pipe); /* "fp32" */
const char *device_model(const Device *device);
double device_flops_per_s(const Device *device, Pipe pipe);

/* Returns the least time for the tensor operations, at the rate of each precision. */
double device_tensor_seconds(const Device *device, const Amounts *amounts);

/* One Ceilings for each model that copied or launched. The caller frees the array. */
GArray *ceilings_list(const Report *report);

#endif
