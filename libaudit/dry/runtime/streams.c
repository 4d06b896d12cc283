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
