/* Preloaded into a test's program, this lets it move its clocks forward without waiting. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void clock_skip(int seconds);

static time_t skipped_s;

void clock_skip(int seconds)
{
    skipped_s += seconds;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (syscall(SYS_clock_gettime, clock, now) != 0)
        return -1;
    now->tv_sec += skipped_s;
    return 0;
}
