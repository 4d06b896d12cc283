/* The clock of every time in the spool. CUPTI's records are on the same one. */
#ifndef AUDIT_CLOCK_H
#define AUDIT_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t recorder_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

#endif
