/* Handlers for the calls that end a context, and its allocations with it. */
#include "devices.h"
#include "handlers.h"
#include "kernels.h"
#include "recorder/content.h"
#include "saving/saving.h"
#include "streams.h"
#include "timing.h"

#include <stdatomic.h>

static struct {
    _Atomic CUcontext handle;
    atomic_int users;
} primaries[MAX_DEVICES];

static atomic_bool exiting;

void resets_note_exit(bool is_exiting)
{
    exiting = is_exiting;
}

void on_retain_device(DriverCall *call)
{
    const uint64_t device = call->request->number;
    if (call_succeeded(call) && device < MAX_DEVICES) {
        primaries[device].handle = (CUcontext)(uintptr_t)call_made(call);
        primaries[device].users++;
        call->record.device = (uint32_t)device;
    }
}

/* The call's context becomes the one that may end, which has no id if it cannot. */
void before_context_end(DriverCall *call)
{
    const Action action = call->function->action;
    const uint64_t device = call->request->number;
    CUcontext handle = (CUcontext)(uintptr_t)call->request->handle;
    if (action != ACTION_DESTROY_CONTEXT && device < MAX_DEVICES &&
        (action == ACTION_RESET_DEVICE || atomic_fetch_sub(&primaries[device].users, 1) <= 1))
        handle = primaries[device].handle;
    call->context = contexts_find(handle);
    if (call->context.id == 0)
        return;
    timing_flush(false);
    content_forget();
    if (saving_is_on)
        saving_forget_context(call->context.id);
}

static bool has_ended(const DriverCall *call)
{
    unsigned flags = 0;
    int is_active = 0;
    if (call->function->action == ACTION_RELEASE_DEVICE)
        (void)driver.cuDevicePrimaryCtxGetState((CUdevice)call->context.device, &flags, &is_active);
    return !is_active;
}

void on_context_end(DriverCall *call)
{
    const Context context = call->context;
    if (!call_succeeded(call) || context.id == 0 || !has_ended(call))
        return;
    contexts_forget(context.handle);
    streams_forget_context(context.id);
    pointers_drop_context(context.id);
    kernels_note_unloading();
    call->is_recorded = true;
    if (exiting)
        return;
    call->record.kind = KIND_RESET;
    call->record.device = context.device;
    call->record.memory.context = context.id;
    call_record(call);
}
