/* How each device's time divides between kernels, transfers and idling, over all processes. */
#ifndef AUDIT_DEVICE_TIME_H
#define AUDIT_DEVICE_TIME_H

#include "report/model.h"

/* Sets the measured times and ceilings of the verdict, and each process's own times. */
void device_time_measure(Report *report);

#endif
