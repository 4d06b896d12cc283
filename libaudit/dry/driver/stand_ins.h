/* The driver's stand-ins that are not simply functions of the model. calls.def lists them all. */
#ifndef AUDIT_DRY_DRIVER_STAND_INS_H
#define AUDIT_DRY_DRIVER_STAND_INS_H

#include "dry/front/entry.h"
#include "dry/model/graph.h"

#include <cuda.h>

/* callers.c */

/* Says why a library was found but not redirected, for the caveat when that library asks for the
 * driver. It is NULL if there was none. */
extern _Atomic(const char *) runtime_obstacle;

Status initialize(void);
Status refuse_export_table(void);
const char *driver_note_failure(Status *status);
Status get_error_name(Status error, const char **name);

/* contexts.c */
Status get_driver_version(int *version);
Status get_device(int *device, int ordinal);
Status get_device_count(int *count);
Status get_device_name(char *name, int size, int device);
Status get_device_uuid(uint8_t *uuid, int device);
Status get_device_memory(size_t *bytes, int device);
Status get_capability(int *major, int *minor, int device);
Status retain_primary(Handle *context, int device);
Status get_primary_state(int device, unsigned *flags, int *is_active);
Status reset_primary(int device);
Status create_context(Handle *context, unsigned flags, int device);
Status create_context_v3(Handle *context, void *affinities, int count, unsigned flags, int device);
Status create_context_v4(Handle *context, void *options, unsigned flags, int device);
Status destroy_context(Handle context);
Status push_context(Handle context);
Status pop_context(Handle *context);
Status set_context(Handle context);
Status get_context(Handle *context);
Status get_context_device(int *device, Handle context);
Status get_context_version(Handle context, unsigned *version);
Status get_context_flags(unsigned *flags);
Status get_stream_context(Handle stream, Handle *context, Handle *green_context);
Status enable_peer(Handle context, unsigned flags);

/* memory.c */
Status get_address_range(void **start, size_t *bytes, const void *pointer);
Status get_pointer_attribute(void *value, CUpointer_attribute attribute, const void *pointer);
Status get_pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                              const void *pointer);
Status get_granularity(size_t *bytes);
Status reserve_addresses(void **start, size_t bytes);
Status free_addresses(void *start);
Status create_physical(Handle *handle, size_t bytes);
Status release_physical(Handle handle);
Status map_physical(char *start, size_t bytes, size_t offset, Handle handle);
Status unmap_physical(char *start, size_t bytes);

/* copies.c */
Operation describe_block_copy(const CUDA_MEMCPY3D *copy);
Status copy_linear(void *to, const void *from, size_t bytes, Handle stream);
Status copy_to_peer(void *to, Handle to_context, const void *from, Handle from_context,
                    size_t bytes, Handle stream);
Status copy_2d(const CUDA_MEMCPY2D *copy, Handle stream);
Status copy_3d(const CUDA_MEMCPY3D *copy, Handle stream);
Status fill_linear(void *to, uint32_t value, size_t count, Handle stream);
Status fill_2d(void *to, size_t pitch, uint32_t value, size_t width, size_t height, Handle stream);

/* modules.c */
Status load_module(Handle *module, const void *image);
Status load_module_file(Handle *module, const char *path);
Status unload_module(Handle module);
Status same_handle(Handle *result, Handle handle);
Status get_function(const void **function, Handle module, const char *name);
Status get_global(void **address, size_t *bytes, Handle module, const char *name);
Status create_link(unsigned count, void *options, void *values, Handle *link);
Status add_to_link(Handle link, int type, const char *data, size_t bytes);
Status complete_link(Handle link, void **image, size_t *bytes);
Status get_loading_mode(int *mode);

/* launches.c */
Status launch_kernel(const void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                     unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                     Handle stream);
Status launch_configured(const CUlaunchConfig *it, const void *function);
Status launch_host_function(Handle stream, void (*function)(void *), void *argument);
Status add_stream_callback(Handle stream, StreamCallback *function, void *argument);
Status get_function_attribute(int *value, CUfunction_attribute attribute, const void *function);
Status set_function_attribute(const void *function, CUfunction_attribute attribute, int value);
Status set_library_kernel_attribute(CUfunction_attribute attribute, int value,
                                    const void *function);
Status get_resident_blocks(int *blocks, const void *function, int block_threads,
                           size_t shared_bytes);
Status get_best_block(int *grid, int *block, const void *function, void *shared_for,
                      size_t shared_bytes, int limit);
Status add_kernel_node(Node **node, Handle graph, Node *const *after, size_t count,
                       const CUDA_KERNEL_NODE_PARAMS_v1 *it);
Status add_copy_node(Node **node, Handle graph, Node *const *after, size_t count,
                     const CUDA_MEMCPY3D *given);
Status add_fill_node(Node **node, Handle graph, Node *const *after, size_t count,
                     const CUDA_MEMSET_NODE_PARAMS *it);
Status add_empty_node(Node **node, Handle graph, Node *const *after, size_t count);

#endif
