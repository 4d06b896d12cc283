/* Devices and contexts. A context only names a device: the model keeps one state for each. */
#include "dry/front/device_facts.h"
#include "dry/model/device.h"
#include "dry/model/stream.h"
#include "stand_ins.h"

#include <stdio.h>

enum {
    DEEPEST_CONTEXT_STACK = 32,
    CONTEXT_API_VERSION = 3020,
};

typedef struct {
    int device;
} Context;

static Context *primaries[MAX_DEVICES];
static unsigned made_contexts[MAX_DEVICES];
static _Thread_local Context *pushed[DEEPEST_CONTEXT_STACK];
static _Thread_local size_t depth;

Status get_driver_version(int *version)
{
    return GIVE(version, DRIVER_VERSION);
}

Status get_device(int *device, int ordinal)
{
    return device_exists(ordinal) ? GIVE(device, ordinal) : STATUS_INVALID_DEVICE;
}

Status get_device_count(int *count)
{
    return GIVE(count, device_count());
}

Status get_device_name(char *name, int size, int device)
{
    if (!name || size <= 0)
        return STATUS_INVALID_VALUE;
    snprintf(name, (size_t)size, "%s", profile()->name);
    return device_exists(device) ? STATUS_OK : STATUS_INVALID_DEVICE;
}

Status get_device_uuid(uint8_t *uuid, int device)
{
    if (!uuid)
        return STATUS_INVALID_VALUE;
    device_uuid(device, uuid);
    return device_exists(device) ? STATUS_OK : STATUS_INVALID_DEVICE;
}

Status get_device_memory(size_t *bytes, int device)
{
    return device_exists(device) ? GIVE(bytes, device_memory_bytes()) : STATUS_INVALID_DEVICE;
}

Status get_capability(int *major, int *minor, int device)
{
    return device_exists(device) ? GIVE(major, profile()->major) | GIVE(minor, profile()->minor)
                                 : STATUS_INVALID_DEVICE;
}

static Context *new_context(int device)
{
    Context *context = handle_new(HANDLE_CONTEXT, sizeof *context);
    if (context)
        context->device = device;
    return context;
}

Status retain_primary(Handle *context, int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (!primaries[device])
        primaries[device] = new_context(device);
    return primaries[device] ? GIVE(context, primaries[device]) : STATUS_OUT_OF_MEMORY;
}

static bool primary_is_active(int device)
{
    return primaries[device] || (runtime_devices & 1U << device);
}

Status get_primary_state(int device, unsigned *flags, int *is_active)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    return GIVE(flags, device_settings[device].flags) | GIVE(is_active, primary_is_active(device));
}

Status reset_primary(int device)
{
    this_call.device = device;
    return device_exists(device) ? device_reset(&this_call) : STATUS_INVALID_DEVICE;
}

Status push_context(Handle context)
{
    if (!handle_find(HANDLE_CONTEXT, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == DEEPEST_CONTEXT_STACK)
        return call_unsupported(&this_call, "contexts nested so deep");
    /* The runtime's context is beneath, and must come back. */
    if (depth == 0 && runtime_devices != 0 &&
        retain_primary((Handle *)pushed, current_device) == STATUS_OK)
        depth++;
    pushed[depth++] = context;
    current_device = ((Context *)context)->device;
    return STATUS_OK;
}

static Context *top_context(void)
{
    return depth > 0 ? handle_find(HANDLE_CONTEXT, pushed[depth - 1]) : NULL;
}

Status get_context(Handle *context)
{
    Context *top = top_context();
    if (top && top->device == current_device)
        return GIVE(context, top);
    return runtime_devices != 0 ? retain_primary(context, current_device) : GIVE(context, NULL);
}

Status pop_context(Handle *context)
{
    Handle top = NULL;
    (void)get_context(&top);
    (void)GIVE(context, top);
    depth -= depth > 0;
    if (top_context())
        current_device = top_context()->device;
    return top ? STATUS_OK : CUDA_ERROR_INVALID_CONTEXT;
}

Status set_context(Handle context)
{
    if (context && !handle_find(HANDLE_CONTEXT, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    (void)pop_context(NULL);
    return context ? push_context(context) : STATUS_OK;
}

Status create_context(Handle *context, unsigned flags, int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (GIVE(context, new_context(device)) != STATUS_OK)
        return STATUS_INVALID_VALUE;
    made_contexts[device]++;
    device_settings[device].flags = flags;
    return push_context(*context);
}

Status create_context_v3(Handle *context, void *affinities, int count, unsigned flags, int device)
{
    (void)affinities, (void)count;
    return create_context(context, flags, device);
}

Status create_context_v4(Handle *context, void *options, unsigned flags, int device)
{
    (void)options;
    return create_context(context, flags, device);
}

/* Memory belongs to the device, so it goes only with the last of the device's contexts. */
Status destroy_context(Handle handle)
{
    const Context *context = handle_find(HANDLE_CONTEXT, handle);
    if (!context || context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    const int device = context->device;
    if (context == top_context())
        (void)pop_context(NULL);
    handle_free(HANDLE_CONTEXT, handle);
    return --made_contexts[device] == 0 && !primary_is_active(device) ? reset_primary(device)
                                                                      : STATUS_OK;
}

Status get_context_device(int *device, Handle handle)
{
    if (!handle)
        (void)get_context(&handle);
    const Context *context = handle_find(HANDLE_CONTEXT, handle);
    return context ? GIVE(device, context->device) : CUDA_ERROR_INVALID_CONTEXT;
}

Status get_context_version(Handle context, unsigned *version)
{
    (void)context;
    return GIVE(version, CONTEXT_API_VERSION);
}

Status get_context_flags(unsigned *flags)
{
    return GIVE(flags, device_settings[current_device].flags);
}

Status get_stream_context(Handle handle, Handle *context, Handle *green_context)
{
    const Stream *stream = stream_find(&this_call, handle);
    (void)GIVE(green_context, NULL);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    return stream->device == current_device ? get_context(context)
                                            : retain_primary(context, stream->device);
}

Status enable_peer(Handle handle, unsigned flags)
{
    const Context *context = handle_find(HANDLE_CONTEXT, handle);
    return context ? device_enable_peer(&this_call, context->device, flags)
                   : CUDA_ERROR_INVALID_CONTEXT;
}
