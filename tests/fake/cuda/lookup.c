/* cuGetProcAddress, which gives the driver's own addresses whatever its symbols have been made to
 * say. */
#include "driver.h"

#include <signal.h>
#include <string.h>

#define ROW(name)                     \
    {                                 \
#name, (void (*)(void))(name) \
    }

static CUresult copy_unexported(void)
{
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *outcome)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } rows[] = {ROW(cuGetProcAddress),    ROW(cuInit),
                ROW(cuMemAlloc),          ROW(cuMemcpy),
                ROW(cuMemcpyHtoD),        ROW(cuLaunchKernel),
                ROW(cuCtxSynchronize),    ROW(cuStreamQuery),
                ROW(cuMemcpyOfTheFuture), {"cuMemcpyUnexported", (void (*)(void))copy_unexported}};
    (void)version, (void)outcome;
    *address = NULL;
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        if (strcmp(rows[i].name, name) == 0)
            memcpy((void *)address, (const void *)&rows[i].function, sizeof *address);
    if (strcmp(name, "cuMemcpyHtoD") == 0 && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *address = (void *)(uintptr_t)cuMemcpyHtoD_v2_ptds;
    return *address != NULL ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* Stands for a later form of a function that is counted. */
CUresult cuStreamSynchronize_v9(void);
CUresult cuStreamSynchronize_v9(void)
{
    return CUDA_SUCCESS;
}

/* Stands for a call in which a signal comes. */
CUresult cuInterrupted(void);
CUresult cuInterrupted(void)
{
    return raise(SIGUSR1) == 0 ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}
