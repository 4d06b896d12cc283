/* Devices and contexts. A context only names a device: the model keeps one state for each. */
#include "dry/model/device.h"
#include "dry/model/stream.h"
#include "dry/model/waits.h"
#include "stand_ins.h"

#include <stdio.h>

enum {
    DEEPEST_CONTEXT_STACK = 32,
};

typedef struct {
    int device;
    unsigned long long id;
} Context;

static Context *primaries[MAX_DEVICES];
static unsigned primary_users[MAX_DEVICES];
static unsigned made_contexts[MAX_DEVICES];
static _Thread_local Context *pushed[DEEPEST_CONTEXT_STACK];
static _Thread_local size_t depth;

Status get_device_name(char *name, int size)
{
    if (!name || size <= 0)
        return STATUS_INVALID_VALUE;
    snprintf(name, (size_t)size, "%s", profile()->name);
    return STATUS_OK;
}

Status get_device_uuid(CUuuid *uuid, int device)
{
    if (!uuid)
        return STATUS_INVALID_VALUE;
    device_uuid(device, (uint8_t *)uuid->bytes);
    return STATUS_OK;
}

static Context *new_context(int device)
{
    static unsigned long long last_id;
    Context *context = handle_new(HANDLE_CONTEXT, sizeof *context);
    if (context)
        *context = (Context){device, ++last_id};
    return context;
}

Status get_primary(Handle *context, int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (!primaries[device])
        primaries[device] = new_context(device);
    return primaries[device] ? GIVE(context, primaries[device]) : STATUS_OUT_OF_MEMORY;
}

Status retain_primary(Handle *context, int device)
{
    const Status error = get_primary(context, device);
    if (error == STATUS_OK)
        primary_users[device]++;
    return error;
}

static bool primary_is_active(int device)
{
    return primary_users[device] > 0 || (runtime_devices & 1U << device);
}

Status get_primary_state(int device, unsigned *flags, int *is_active)
{
    return GIVE(flags, device_settings[device].flags) | GIVE(is_active, primary_is_active(device));
}

Status reset_primary(int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    this_call.device = device;
    return device_reset(&this_call);
}

/* Memory belongs to the device, so it goes only with the last of the device's contexts. What the
 * program still holds when it exits has leaked, whoever then ends them. */
static Status reset_if_unused(int device)
{
    return is_exiting || made_contexts[device] > 0 || primary_is_active(device)
               ? STATUS_OK
               : reset_primary(device);
}

Status release_primary(int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (primary_users[device] == 0)
        return STATUS_OK;
    primary_users[device]--;
    return reset_if_unused(device);
}

Status push_context(Handle context)
{
    if (!handle_find(HANDLE_CONTEXT, context))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth == DEEPEST_CONTEXT_STACK)
        return call_unsupported(&this_call, "contexts nested so deep");
    /* The runtime's context is beneath, and must come back. */
    if (depth == 0 && runtime_devices != 0 &&
        get_primary((Handle *)pushed, current_device) == STATUS_OK)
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
    return runtime_devices != 0 ? get_primary(context, current_device) : GIVE(context, NULL);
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

Status destroy_context(Handle handle)
{
    const Context *context = handle_find(HANDLE_CONTEXT, handle);
    if (!context || context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    const int device = context->device;
    if (context == top_context())
        (void)pop_context(NULL);
    handle_free(HANDLE_CONTEXT, handle);
    made_contexts[device]--;
    return reset_if_unused(device);
}

static const Context *given_or_current(Handle handle)
{
    if (!handle)
        (void)get_context(&handle);
    return handle_find(HANDLE_CONTEXT, handle);
}

Status get_context_device(int *device, Handle handle)
{
    const Context *context = given_or_current(handle);
    return context ? GIVE(device, context->device) : CUDA_ERROR_INVALID_CONTEXT;
}

Status get_context_id(unsigned long long *id, Handle handle)
{
    const Context *context = given_or_current(handle);
    return context ? GIVE(id, context->id) : CUDA_ERROR_INVALID_CONTEXT;
}

Status get_stream_context(Handle handle, Handle *context, Handle *green_context)
{
    const Stream *stream = stream_find(&this_call, handle);
    (void)GIVE(green_context, NULL);
    if (!stream)
        return STATUS_INVALID_HANDLE;
    return stream->device == current_device ? get_context(context)
                                            : get_primary(context, stream->device);
}

Status enable_peer(Handle handle, unsigned flags)
{
    const Context *context = handle_find(HANDLE_CONTEXT, handle);
    return context ? device_enable_peer(&this_call, context->device, flags)
                   : CUDA_ERROR_INVALID_CONTEXT;
}

Status wait_for_context(Handle handle)
{
    const Status error = handle ? get_context_device(&this_call.device, handle) : STATUS_OK;
    this_call.record.device = (uint32_t)this_call.device;
    return error != STATUS_OK ? error : wait_for_device(&this_call);
}
