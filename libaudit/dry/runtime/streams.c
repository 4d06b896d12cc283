/* Streams and host callbacks, where the runtime's form of a call is not the model's. */
#include "dry/model/stream.h"
#include "dry/model/submit.h"
#include "stand_ins.h"

STAND_IN(dry_cudaLaunchHostFunc,
         submit_host_call(&this_call, (HostCall){.function = function, .argument = argument},
                          handle),
         cudaStream_t handle, cudaHostFn_t function, void *argument)

cudaError_t dry_cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t function,
                                      void *argument, unsigned flags)
{
    HostCall call = {
        .stream_function = (StreamCallback *)function, .stream = handle, .argument = argument};
    return flags ? cudaErrorInvalidValue : submit_host_call(&this_call, call, handle);
}

cudaError_t dry_cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    (void)GIVE(least, 0);
    (void)GIVE(greatest, GREATEST_PRIORITY);
    return cudaSuccess;
}

/* Defines a stand-in that gives the program one field of a stream. */
#define STREAM_FIELD(name, field, parameter)                                         \
    cudaError_t name(cudaStream_t handle, parameter)                                 \
    {                                                                                \
        const Stream *stream = stream_find(&this_call, handle);                      \
        return stream ? GIVE(field, stream->field) : cudaErrorInvalidResourceHandle; \
    }

STREAM_FIELD(dry_cudaStreamGetFlags, flags, unsigned *flags)
STREAM_FIELD(dry_cudaStreamGetPriority, priority, int *priority)
STREAM_FIELD(dry_cudaStreamGetId, id, unsigned long long *id)
STREAM_FIELD(get_stream_device, device, int *device)
