/* Which of a chip's hardware metrics make up each of our counters. */
#ifndef AUDIT_CUPTI_METRICS_H
#define AUDIT_CUPTI_METRICS_H

#include <stddef.h>

#define MAX_METRICS 56

typedef struct {
    size_t count;
    const char *names[MAX_METRICS]; /* CUPTI is asked for them by these names. */
    size_t rows[MAX_METRICS];
} MetricChoice;

/* `offered` are the chip's base metrics. */
MetricChoice metrics_choose(const char *const *offered, size_t offered_count);

/* Sums one reading of each chosen metric into COUNTER_END values; NaN where the chip has none. */
void metrics_combine(const MetricChoice *choice, const double *readings, double *values);

#endif
