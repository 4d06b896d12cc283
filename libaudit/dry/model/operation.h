/* One piece of work for a stream. A call describes it; then it is run at once, or kept as a graph's
 * node and run at each replay. */
#ifndef AUDIT_DRY_OPERATION_H
#define AUDIT_DRY_OPERATION_H

#include "call.h"

typedef struct Stream Stream;
typedef struct Graph Graph;

/* One side of a copy, with pitches in bytes. */
typedef struct {
    char *start;
    size_t row_pitch;
    size_t slice_pitch;
} Place;

typedef struct {
    Place to;
    Place from;
    struct cudaExtent extent; /* its width is in bytes */
    enum cudaMemcpyKind direction;
} Copy;

typedef struct {
    Place to;
    struct cudaExtent extent; /* its width is in bytes */
    uint32_t value;
    uint32_t value_bytes;
} Fill;

typedef struct {
    const void *function;
    LaunchDetail detail;
} Launch;

typedef struct {
    cudaHostFn_t function;
    cudaStreamCallback_t stream_function; /* the older form, in place of `function` */
    cudaStream_t stream;
    void *argument;
} HostCall;

typedef struct {
    enum cudaGraphNodeType type;
    cudaError_t error; /* why it cannot be run; the rest is then void */
    union {
        Copy copy;
        Fill fill;
        Launch launch;
        HostCall host;
        Graph *child; /* a node owns its own clone */
        cudaEvent_t event;
        void *address; /* to allocate or free */
    };
} Operation;

static inline Operation invalid_operation(cudaError_t error)
{
    return (Operation){.error = error};
}

/* Runs or captures an operation, as its stream requires. */
cudaError_t operation_submit(Operation operation, cudaStream_t handle);

/* Completes and writes `record`, if the operation is of a kind that has one. */
cudaError_t operation_run(const Operation *operation, Stream *stream, CallRecord *record);

/* Each kind's checked descriptions, and how it is run. */

Operation copy_describe(Copy copy);
Operation copy_describe_1d(void *to, const void *from, size_t bytes, enum cudaMemcpyKind direction);
Operation copy_describe_3d(const struct cudaMemcpy3DParms *given);
Operation copy_describe_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind direction);
Operation copy_describe_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                    enum cudaMemcpyKind direction);
cudaError_t copy_run(const Copy *copy, CallRecord *record);

Operation fill_describe(Fill fill);
cudaError_t fill_run(const Fill *fill, CallRecord *record);

Operation launch_describe(const void *function, dim3 grid, dim3 block, size_t shared_bytes);
cudaError_t launch_run(const Launch *launch, CallRecord *record);

Operation pool_describe_graph_allocation(void **pointer, int device, size_t bytes);
Operation pool_describe_free(void *pointer);
void pool_record_new_node(const Operation *operation); /* if it allocates or frees */
cudaError_t pool_run(const Operation *operation, CallRecord *record);

#endif
