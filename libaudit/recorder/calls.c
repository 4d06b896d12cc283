#include "calls.h"

#include "content.h"
#include "recorder.h"

#include <string.h>

static bool is_on_one_device(CopySide side)
{
    return side.device != UNKNOWN_DEVICE && side.memory != MEMORY_MANAGED;
}

CallKind calls_copy_direction(CopySide to, CopySide from)
{
    if (is_host_side(from))
        return is_host_side(to) ? KIND_H2H : KIND_H2D;
    if (is_host_side(to))
        return KIND_D2H;
    const bool both_known = is_on_one_device(to) && is_on_one_device(from);
    return both_known && to.device != from.device ? KIND_PEER : KIND_D2D;
}

bool calls_is_slow(const char *name)
{
    /* Each is how a name goes on after "cuda" or "cu". */
    static const char *const starts[] = {"MemGetInfo",          "GetDeviceProperties",
                                         "StreamCreate",        "StreamDestroy",
                                         "EventCreate",         "EventDestroy",
                                         "CreateTextureObject", "DestroyTextureObject",
                                         "TexObjectCreate",     "TexObjectDestroy",
                                         "MemPoolCreate",       "MemPoolDestroy",
                                         "GraphInstantiate",    "GraphExecDestroy",
                                         "IpcOpenMemHandle",    "IpcCloseMemHandle",
                                         "ModuleLoad",          "ModuleUnload",
                                         "LibraryLoad",         "LibraryUnload",
                                         "LinkComplete",        "CtxCreate"};
    if (strncmp(name, "cu", 2) != 0)
        return false;
    const char *rest = name + (strncmp(name, "cuda", 4) == 0 ? 4 : 2);
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(rest, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

bool calls_fit_window(CallRecord *call)
{
    if (recorder_window_is_open())
        return true;
    if (call->kind != KIND_ALLOC && call->kind != KIND_FREE && call->kind != KIND_RESET)
        return false;
    call->flags |= CALL_OUTSIDE_WINDOW;
    return true;
}

void calls_write(CallRecord *call, bool host_is_readable, uint64_t queue)
{
    if (host_is_readable && call->error == 0 && (call->kind == KIND_H2D || call->kind == KIND_D2H))
        content_check(call, queue);
    recorder_call(call);
}
