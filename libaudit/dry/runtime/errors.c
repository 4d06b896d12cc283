/* The names and texts of the errors that a dry run returns, and of a few that programs name. */
#include "stand_ins.h"

typedef struct {
    cudaError_t code;
    const char *name;
    const char *text;
} Error;

#define ERROR(code, text) {code, #code, text},

/* clang-format off */
static const Error errors[] = {
    ERROR(cudaSuccess, "no error")
    ERROR(cudaErrorInvalidValue, "invalid argument")
    ERROR(cudaErrorMemoryAllocation, "out of memory")
    ERROR(cudaErrorInitializationError, "initialization error")
    ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument")
    ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument")
    ERROR(cudaErrorInvalidSymbol, "invalid device symbol")
    ERROR(cudaErrorInvalidChannelDescriptor, "invalid channel descriptor")
    ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy")
    ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured")
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function")
    ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected")
    ERROR(cudaErrorInvalidDevice, "invalid device ordinal")
    ERROR(cudaErrorUnsupportedLimit, "limit is not supported on this architecture")
    ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle")
    ERROR(cudaErrorIllegalState, "the operation cannot be performed in the present state")
    ERROR(cudaErrorNotReady, "device not ready")
    ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered")
    ERROR(cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled")
    ERROR(cudaErrorPeerAccessNotEnabled, "peer access has not been enabled")
    ERROR(cudaErrorAssert, "device-side assert triggered")
    ERROR(cudaErrorHostMemoryAlreadyRegistered,
          "part or all of the requested memory range is already mapped")
    ERROR(cudaErrorHostMemoryNotRegistered,
          "pointer does not correspond to a registered memory region")
    ERROR(cudaErrorLaunchFailure, "unspecified launch failure")
    ERROR(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch")
    ERROR(cudaErrorNotSupported, "operation not supported")
    ERROR(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing")
    ERROR(cudaErrorStreamCaptureInvalidated,
          "operation failed due to a previous error during capture")
    ERROR(cudaErrorStreamCaptureMerge,
          "operation would result in a merge of separate capture sequences")
    ERROR(cudaErrorStreamCaptureUnmatched,
          "capture was not ended in the same stream as it began")
    ERROR(cudaErrorStreamCaptureImplicit,
          "operation would make the legacy stream depend on a capturing blocking stream")
    ERROR(cudaErrorCapturedEvent,
          "operation not permitted on an event last recorded in a capturing stream")
    ERROR(cudaErrorGraphExecUpdateFailure,
          "the graph update was not performed because it included changes which violated "
          "constraints specific to instantiated graph update")
    ERROR(cudaErrorUnknown, "unknown error")
};
/* clang-format on */

static const Error *error_for(cudaError_t code)
{
    static const Error other = {cudaErrorUnknown, "unrecognized error code",
                                "unrecognized error code"};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == code)
            return &errors[i];
    return &other;
}

const char *dry_cudaGetErrorName(cudaError_t error)
{
    return error_for(error)->name;
}

const char *dry_cudaGetErrorString(cudaError_t error)
{
    return error_for(error)->text;
}
