/* Drives the recorder itself from many threads, with no CUDA, and prints the KiB that it grew by.
 *   recorder_stress THREADS CALLS NAMES
 * Call i of each thread has i bytes. Its name is i, or 0 once i is past NAMES. */
#include "recorder/ranges.h"
#include "recorder/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define MAX_THREADS 64

static long call_count;
static long name_count;
static atomic_uint held_back;

static void flush(bool final)
{
    (void) final;
    for (unsigned count = atomic_exchange(&held_back, 0); count > 0; count--)
        recorder_append(RECORD_OVERHEAD, &(OverheadRecord){0}, sizeof(OverheadRecord));
}

static __attribute__((noinline)) uint32_t stack_at_depth(long depth)
{
    uint32_t stack = depth == 0 ? recorder_stack(0) : stack_at_depth(depth - 1);
    __asm__ volatile("");
    return stack;
}

static void *make_calls(void *unused)
{
    static const RecorderSource source = {.mode = MODE_GPU, .flush = flush};
    uint64_t range = range_begin(RANGE_PUSH, "thread");
    for (long i = 1; i <= call_count && recorder_start(&source); i++) {
        char name[32] = "0";
        if (i <= name_count)
            snprintf(name, sizeof name, "%ld", i);
        CallRecord call = {.kind = KIND_H2D,
                           .api = recorder_string(name),
                           .stack = stack_at_depth(i / 256 % 20),
                           .bytes = (uint64_t)i};
        recorder_call(&call);
        if (i % 100 == 0) {
            recorder_caveat(CAVEAT_UNTIMED, 0, "said once");
            held_back++;
        }
    }
    range_end(range);
    return unused;
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv)
{
    long thread_count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS)
        return 2;
    call_count = strtol(argv[2], NULL, 10);
    name_count = strtol(argv[3], NULL, 10);
    long before_kib = peak_kib();
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < thread_count; i++)
        if (pthread_create(&threads[i], NULL, make_calls, NULL) != 0)
            abort();
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", peak_kib() - before_kib);
    return EXIT_SUCCESS;
}
