#include "own_calls.h"

#include "recorder/recorder.h"
#include "recorder/result_records.h"
#include "recorder/thread.h"

#include <stdatomic.h>
#include <string.h>

#define SECOND_NS UINT64_C(1000000000)
#define PATIENCE_NS (600 * SECOND_NS)
#define SPIN_NS UINT64_C(200000) /* A longer wait sleeps for this long at a time. */

static atomic_bool given_up, can_read_managed;

void own_calls_give_up(const char *reason)
{
    if (!atomic_exchange(&given_up, true))
        result_write(RESULT_FAILURE, NULL, 0, reason, strlen(reason));
}

void own_calls_give_up_waiting(void)
{
    own_calls_give_up("the device did not finish some work in ten minutes; a kernel that waits for "
                      "a later call cannot be saved");
}

bool own_calls_have_given_up(void)
{
    return atomic_load(&given_up);
}

struct timespec own_calls_deadline(void)
{
    const uint64_t ns = recorder_now_ns() + PATIENCE_NS;
    return (struct timespec){(time_t)(ns / SECOND_NS), (long)(ns % SECOND_NS)};
}

bool own_calls_wait(CUstream stream)
{
    if (own_calls_have_given_up())
        return false;
    recorder_caveat(CAVEAT_SAVING_RESULTS, 0,
                    "to save results, audit added waits for the device: the counts are exact, but "
                    "the times and the verdict are not the program's own; time it in another run");
    /* In any other mode, a query would spoil a capture that is under way on another stream. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const uint64_t start_ns = recorder_now_ns();
    const CallerState caller = caller_state_save();
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode);
    CUresult result;
    while ((result = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY &&
           !atomic_load(&given_up)) {
        const uint64_t now_ns = recorder_now_ns();
        if (now_ns > start_ns + PATIENCE_NS)
            own_calls_give_up_waiting();
        else if (now_ns > start_ns + SPIN_NS)
            (void)nanosleep(&(struct timespec){.tv_nsec = SPIN_NS}, NULL);
    }
    (void)driver.cuThreadExchangeStreamCaptureMode(&mode);
    caller_state_restore(caller);
    if (result != CUDA_SUCCESS)
        own_calls_give_up("work on the device failed; `audit report` shows the failed calls");
    return result == CUDA_SUCCESS;
}

void own_calls_describe_device(uint32_t ordinal)
{
    static atomic_bool described;
    if (own_calls_have_given_up() || atomic_load(&described))
        return;
    const CUdevice device = (CUdevice)ordinal;
    SavedDevice saved = {.name = ""};
    size_t memory_bytes = 0;
    int count = 1;
    (void)driver.cuDeviceGetName(saved.name, sizeof saved.name - 1, device);
    (void)driver.cuDeviceTotalMem_v2(&memory_bytes, device);
    (void)driver.cuDeviceGetCount(&count);
    for (int i = 0; i < SAVED_ATTRIBUTES; i++) {
        if (i == 0 || i >= CU_DEVICE_ATTRIBUTE_MAX ||
            driver.cuDeviceGetAttribute(&saved.attributes[i], (CUdevice_attribute)i, device) !=
                CUDA_SUCCESS)
            saved.attributes[i] = -1;
    }
    saved.memory_bytes = memory_bytes;
    saved.count = (uint32_t)count;
    atomic_store(&can_read_managed,
                 saved.attributes[CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS] == 1);
    if (!atomic_exchange(&described, true))
        result_write(RESULT_DEVICE, NULL, 0, &saved, sizeof saved);
}

bool own_calls_can_read_managed(void)
{
    return atomic_load(&can_read_managed);
}
