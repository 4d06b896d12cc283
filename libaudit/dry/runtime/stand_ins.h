/* Declares the stand-ins of calls.def. */
#ifndef AUDIT_DRY_STAND_INS_H
#define AUDIT_DRY_STAND_INS_H

#include "dry/model/call.h"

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

cudaError_t start_profiler(void);
cudaError_t stop_profiler(void);
cudaError_t advise_managed(const void *pointer, size_t bytes);
cudaError_t get_stream_device(cudaStream_t handle, int *device);

cudaError_t copy_batch(void *const *to, const void *const *from, const size_t *sizes, size_t count,
                       const void *attributes, const size_t *attribute_indexes,
                       size_t attribute_count, cudaStream_t stream);
cudaError_t copy_batch_12(void *const *to, const void *const *from, const size_t *sizes,
                          size_t count, const void *attributes, const size_t *attribute_indexes,
                          size_t attribute_count, size_t *failed_index, cudaStream_t stream);
#if CUDART_VERSION >= 12080
cudaError_t copy_3d_batch(size_t count, const struct cudaMemcpy3DBatchOp *copies,
                          unsigned long long flags, cudaStream_t stream);
cudaError_t copy_3d_batch_12(size_t count, const struct cudaMemcpy3DBatchOp *copies,
                             size_t *failed_index, unsigned long long flags, cudaStream_t stream);
#endif

/* As cudaGraphEdgeData. Edges only order a dry run's nodes, so their data is ignored. */
typedef struct {
    uint8_t bytes[8];
} EdgeData;

cudaError_t begin_stream_capture_to_graph(cudaStream_t handle, cudaGraph_t graph,
                                          const cudaGraphNode_t *after, const EdgeData *edges,
                                          size_t count, enum cudaStreamCaptureMode mode);
cudaError_t get_stream_capture_info(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                    unsigned long long *id, cudaGraph_t *graph,
                                    const cudaGraphNode_t **after, const EdgeData **edges,
                                    size_t *count);
cudaError_t get_stream_capture_info_12(cudaStream_t handle, enum cudaStreamCaptureStatus *status,
                                       unsigned long long *id, cudaGraph_t *graph,
                                       const cudaGraphNode_t **after, size_t *count);
cudaError_t update_stream_capture_dependencies(cudaStream_t handle, const cudaGraphNode_t *after,
                                               const EdgeData *edges, size_t count, unsigned flags);
cudaError_t update_stream_capture_dependencies_12(cudaStream_t handle, const cudaGraphNode_t *after,
                                                  size_t count, unsigned flags);
cudaError_t add_dependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, const EdgeData *edges, size_t count);
cudaError_t add_dependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count);
cudaError_t remove_dependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, const EdgeData *edges, size_t count);
cudaError_t remove_dependencies_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                   const cudaGraphNode_t *to, size_t count);
cudaError_t get_edges(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                      EdgeData *edges, size_t *count);
cudaError_t get_edges_12(cudaGraph_t handle, cudaGraphNode_t *from, cudaGraphNode_t *to,
                         size_t *count);
cudaError_t get_dependencies(cudaGraphNode_t handle, cudaGraphNode_t *nodes, EdgeData *edges,
                             size_t *count);
cudaError_t get_dependencies_12(cudaGraphNode_t handle, cudaGraphNode_t *nodes, size_t *count);
cudaError_t get_dependents(cudaGraphNode_t handle, cudaGraphNode_t *nodes, EdgeData *edges,
                           size_t *count);
cudaError_t get_dependents_12(cudaGraphNode_t handle, cudaGraphNode_t *nodes, size_t *count);
#if CUDART_VERSION >= 12020
cudaError_t add_any_node(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                         const EdgeData *edges, size_t count, struct cudaGraphNodeParams *given);
cudaError_t add_any_node_12(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                            size_t count, struct cudaGraphNodeParams *given);
#endif

#endif
