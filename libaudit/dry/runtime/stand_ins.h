/* Declares the stand-ins of calls.def, and what they share. */
#ifndef AUDIT_DRY_STAND_INS_H
#define AUDIT_DRY_STAND_INS_H

#include "dry/front/entry.h"
#include "dry/model/graph.h"

#include <cuda_runtime_api.h>

/* Defines a stand-in that is one expression. The arguments that follow are its parameters. */
#define STAND_IN(name, result, ...) \
    cudaError_t name(__VA_ARGS__)   \
    {                               \
        return result;              \
    }

static inline Extent extent_of(struct cudaExtent extent)
{
    return (Extent){extent.width, extent.height, extent.depth};
}

/* Keeps the error for cudaGetLastError, and returns its name. */
const char *note_failure(Status *status);

/* Calls on streams and calls that make graph nodes share these descriptions. */
Operation describe_launch(const void *function, dim3 grid, dim3 block, size_t shared_bytes);
Operation copy_describe_3d(const struct cudaMemcpy3DParms *given);
Operation copy_describe_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                                  enum cudaMemcpyKind direction);
Operation copy_describe_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                    enum cudaMemcpyKind direction);

#define CALL(name, kind, flags) __typeof__(name) dry_##name;
#define CALL_AS(name, stand_in, kind, flags)
#define ACCEPT(name)
#include "calls.def"
#undef CALL
#undef CALL_AS
#undef ACCEPT

/* The rest are missing from some toolkit's header, or differ between CUDA 12 and 13. Arguments at
 * the end that a stand-in has no use for are left out. */

void **register_module(void);
void register_kernel(void **module, const void *host_function, char *device_function,
                     const char *name);
void register_variable(void **module, const void *symbol, char *device_address, const char *name,
                       int is_extern, size_t bytes, int is_constant);
void register_managed_variable(void **module, void **pointer, char *device_address,
                               const char *name, int is_extern, size_t bytes);
char use_managed_variables(void);
cudaError_t push_configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t pop_configuration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream);
cudaError_t get_kernel(const void **kernel, const void *function);
cudaError_t get_kernel_name(const char **name, const void *function);
cudaError_t set_kernel_attribute(const void *function, enum cudaFuncAttribute attribute, int value,
                                 int device);

cudaError_t prefetch_to_device(const void *start, size_t bytes, int device, cudaStream_t stream);
cudaError_t prefetch_to_location(const void *start, size_t bytes, struct cudaMemLocation to,
                                 unsigned flags, cudaStream_t stream);
cudaError_t prefetch_batch(void *const *starts, const size_t *sizes, size_t count,
                           const struct cudaMemLocation *locations, const size_t *first_indexes,
                           size_t location_count, unsigned long long flags, cudaStream_t stream);
cudaError_t get_default_pool(cudaMemPool_t *pool, const struct cudaMemLocation *location,
                             enum cudaMemAllocationType type);
cudaError_t get_current_pool(cudaMemPool_t *pool, const struct cudaMemLocation *location,
                             enum cudaMemAllocationType type);

cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count,
                       const void *attributes, const size_t *attribute_indexes,
                       size_t attribute_count, size_t *failed_index, cudaStream_t stream);
#if CUDART_VERSION >= 12080
cudaError_t copy_3d_batch(size_t count, const struct cudaMemcpy3DBatchOp *copies,
                          size_t *failed_index, unsigned long long flags, cudaStream_t stream);
#endif

#if CUDART_VERSION >= 12020
cudaError_t add_any_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                         const EdgeData *edges, size_t count, struct cudaGraphNodeParams *given);
#endif

#endif
