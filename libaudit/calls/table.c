#include "table.h"

#include <stdio.h>
#include <string.h>

FunctionName table_parse_name(const char *symbol)
{
    FunctionName name = {.per_thread_stream = false};
    (void)snprintf(name.row, sizeof name.row, "%s", symbol);
    char *suffix = strrchr(name.row, '_');
    name.per_thread_stream =
        suffix != NULL && (strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0);
    if (name.per_thread_stream)
        *suffix = '\0';
    const char *start = name.row + strspn(name.row, "_");
    memcpy(name.written, start, strcspn(start, "_"));
    return name;
}

bool table_starts_with_any(const char *name, const char *const *starts)
{
    for (; *starts != NULL; starts++)
        if (strncmp(name, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

bool table_names_work(const char *name)
{
    static const char *const starts[] = {"cuMemcpy", "cuMemset", "cuLaunch", "cuGraphLaunch", NULL};
    static const char *const on_host[] = {"cuLaunchHostFunc", NULL};
    return table_starts_with_any(name, starts) && !table_starts_with_any(name, on_host);
}

/* Queries that libraries make with every launch are not here: they take less time than recording
 * them would. */
static bool is_slow(const char *name)
{
    /* Each is how a name goes on after "cuda" or "cu". */
    static const char *const starts[] = {
        "MemGetInfo",        "GetDeviceProperties", "StreamCreate",        "StreamDestroy",
        "EventCreate",       "EventDestroy",        "CreateTextureObject", "DestroyTextureObject",
        "TexObjectCreate",   "TexObjectDestroy",    "MemPoolCreate",       "MemPoolDestroy",
        "MemPoolTrimTo",     "MemCreate",           "MemRelease",          "MemSetAccess",
        "MemAddress",        "GraphInstantiate",    "GraphExecDestroy",    "IpcOpenMemHandle",
        "IpcCloseMemHandle", "ModuleLoad",          "ModuleUnload",        "LibraryLoad",
        "LibraryUnload",     "LinkComplete",        "CtxCreate",           NULL};
    return strncmp(name, "cu", 2) == 0 &&
           table_starts_with_any(name + (strncmp(name, "cuda", 4) == 0 ? 4 : 2), starts);
}

CallKind table_kind(Action action, const char *name)
{
#define KIND_OF(action, kind) KIND_##kind,
    static const CallKind kinds[] = {ACTIONS(KIND_OF)};
    return kinds[action] == KIND_OTHER && is_slow(name) ? KIND_SLOW : kinds[action];
}
