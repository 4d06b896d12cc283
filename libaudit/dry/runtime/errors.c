/* The names and texts of the errors that a dry run returns, and of a few that programs name. */
#include "stand_ins.h"

typedef struct {
    cudaError_t code;
    const char *name;
    const char *text;
} Error;

#define ERROR(code, text) {code, #code, text},

/* The model returns this error too. The row does not compile unless the two numbers agree. */
#define SAME(status, name, text)                                                   \
    {sizeof(char[STATUS_##status == (int)cudaError##name ? cudaError##name : -1]), \
     "cudaError" #name, text},

/* clang-format off */
static const Error errors[] = {
    ERROR(cudaSuccess, "no error")
    SAME(INVALID_VALUE, InvalidValue, "invalid argument")
    SAME(OUT_OF_MEMORY, MemoryAllocation, "out of memory")
    SAME(NOT_INITIALIZED, InitializationError, "initialization error")
    SAME(INVALID_LAUNCH_SHAPE, InvalidConfiguration, "invalid configuration argument")
    SAME(INVALID_PITCH, InvalidPitchValue, "invalid pitch argument")
    ERROR(cudaErrorInvalidSymbol, "invalid device symbol")
    SAME(INVALID_ARRAY_FORMAT, InvalidChannelDescriptor, "invalid channel descriptor")
    SAME(INVALID_DIRECTION, InvalidMemcpyDirection, "invalid copy direction for memcpy")
    ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured")
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function")
    ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected")
    SAME(INVALID_DEVICE, InvalidDevice, "invalid device ordinal")
    SAME(UNSUPPORTED_LIMIT, UnsupportedLimit, "limit is not supported on this architecture")
    SAME(INVALID_HANDLE, InvalidResourceHandle, "invalid resource handle")
    SAME(ILLEGAL_STATE, IllegalState, "the operation cannot be performed in the present state")
    SAME(NOT_READY, NotReady, "device not ready")
    ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered")
    SAME(PEER_ALREADY_ENABLED, PeerAccessAlreadyEnabled, "peer access is already enabled")
    SAME(PEER_NOT_ENABLED, PeerAccessNotEnabled, "peer access has not been enabled")
    ERROR(cudaErrorAssert, "device-side assert triggered")
    SAME(ALREADY_REGISTERED, HostMemoryAlreadyRegistered,
         "part or all of the requested memory range is already mapped")
    SAME(NOT_REGISTERED, HostMemoryNotRegistered,
         "pointer does not correspond to a registered memory region")
    ERROR(cudaErrorLaunchFailure, "unspecified launch failure")
    SAME(COOPERATIVE_LAUNCH_TOO_LARGE, CooperativeLaunchTooLarge,
         "too many blocks in cooperative launch")
    SAME(NOT_SUPPORTED, NotSupported, "operation not supported")
    SAME(STREAM_CAPTURE_UNSUPPORTED, StreamCaptureUnsupported,
         "operation not permitted when stream is capturing")
    SAME(STREAM_CAPTURE_INVALIDATED, StreamCaptureInvalidated,
         "operation failed due to a previous error during capture")
    SAME(STREAM_CAPTURE_MERGE, StreamCaptureMerge,
         "operation would result in a merge of separate capture sequences")
    SAME(STREAM_CAPTURE_UNMATCHED, StreamCaptureUnmatched,
         "capture was not ended in the same stream as it began")
    SAME(STREAM_CAPTURE_IMPLICIT, StreamCaptureImplicit,
         "operation would make the legacy stream depend on a capturing blocking stream")
    SAME(EVENT_IN_STREAM_CAPTURE, CapturedEvent,
         "operation not permitted on an event last recorded in a capturing stream")
    SAME(GRAPH_UPDATE_FAILED, GraphExecUpdateFailure,
         "the graph update was not performed because it included changes which violated "
         "constraints specific to instantiated graph update")
    SAME(STREAM_CAPTURE_UNJOINED, StreamCaptureUnjoined, "capturing stream has unjoined work")
    SAME(STREAM_CAPTURE_WRONG_THREAD, StreamCaptureWrongThread,
         "attempt to terminate a thread-local capture sequence from another thread")
    ERROR(cudaErrorUnknown, "unknown error")
/* The header has every name, but no text. */
#define X(name, value) {value, #name, #name},
#include "runtime_errors.inc"
};
/* clang-format on */

static _Thread_local cudaError_t last_error;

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

const char *note_failure(Status *status)
{
    last_error = *status;
    return error_for(*status)->name;
}

cudaError_t dry_cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t dry_cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}
