/* What actions.def and queries.def need beyond the functions of the model. */
#ifndef AUDIT_DRY_DRIVER_STAND_INS_H
#define AUDIT_DRY_DRIVER_STAND_INS_H

#include "dry/front/requests.h"

#define CONTEXT_API_VERSION 3020

static inline Handle handle_of(const Request *request)
{
    return (Handle)request->handle;
}

static inline void *address_of(const Request *request)
{
    return (void *)request->work.memory.address;
}

/* callers.c */

/* Says why a library was found but not redirected, for the caveat when that library asks for the
 * driver. It is NULL if there was none. */
extern _Atomic(const char *) runtime_obstacle;

Status initialize(void);
Status refuse_export_table(void);
const char *driver_note_failure(Status *status);
Status get_error_name(Status error, const char **name);

/* contexts.c */
Status get_device_name(char *name, int size);
Status get_device_uuid(CUuuid *uuid, int device);
Status get_primary(Handle *context, int device);
Status retain_primary(Handle *context, int device);
Status release_primary(int device);
Status get_primary_state(int device, unsigned *flags, int *is_active);
Status reset_primary(int device);
Status create_context(Handle *context, unsigned flags, int device);
Status destroy_context(Handle context);
Status push_context(Handle context);
Status pop_context(Handle *context);
Status set_context(Handle context);
Status get_context(Handle *context);
Status get_context_device(int *device, Handle context);
Status get_context_id(unsigned long long *id, Handle context);
Status get_stream_context(Handle stream, Handle *context, Handle *green_context);
Status enable_peer(Handle context, unsigned flags);
Status wait_for_context(Handle context); /* NULL is the current one. */

/* allocations.c */
Status allocate_memory(const Request *it);
Status free_memory(const Request *it);
Status create_physical(const Request *it);
Status allocate_array(const Request *it);
Status free_array(Handle handle);
Status create_view(unsigned long long *object, const CUDA_RESOURCE_DESC *resource);

/* pointers.c */
Status get_address_range(void **start, size_t *bytes, const void *pointer);
Status get_pointer_attribute(void *value, CUpointer_attribute attribute, const void *pointer);
Status get_pointer_attributes(unsigned count, const CUpointer_attribute *attributes, void **values,
                              const void *pointer);

/* modules.c */
Status load_module(Handle *module, const void *image);
Status load_module_file(Handle *module, const char *path);
Status unload_module(Handle module);
/* With no name, `module` is a library's kernel, which is its own function. */
Status get_function(const void **function, Handle module, const char *name);
Status get_global(void **address, size_t *bytes, Handle module, const char *name);
Status create_link(Handle *link);
Status add_to_link(Handle link, CUjitInputType type, const char *data, size_t bytes);
Status complete_link(Handle link, void **image, size_t *bytes);

/* kernels.c */
Status get_function_attribute(int *value, CUfunction_attribute attribute, const void *function);
Status set_function_attribute(const void *function, CUfunction_attribute attribute, int value);
Status set_block_shape(const void *function, int x, int y, int z);
Status get_resident_blocks(int *blocks, const void *function, int block_threads,
                           size_t shared_bytes);
Status get_best_block(int *grid, int *block, const void *function, size_t shared_bytes, int limit);

/* graphs.c */
Operation describe_node(const Request *request);
Status instantiate(const Request *request);

#endif
