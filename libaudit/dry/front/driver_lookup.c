#include "driver_lookup.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
    PER_THREAD_STREAM = 2,
    STATUS_NOT_FOUND = 500,
    NEWEST_FORM = 4,
};

/* Any form that is not listed is older than CUDA 11.4, or takes the same arguments as the one
 * before. */
static const struct {
    const char *name;
    int since;
} later_forms[] = {
    {"cuCtxCreate_v3", 11040},
    {"cuCtxCreate_v4", 12050},
    {"cuCtxGetDevice_v2", 13000},
    {"cuCtxSynchronize_v2", 13000},
    {"cuGetProcAddress_v2", 12000},
    {"cuGraphAddDependencies_v2", 12030},
    {"cuGraphAddKernelNode_v2", 12000},
    {"cuGraphAddNode_v2", 12030},
    {"cuGraphExecKernelNodeSetParams_v2", 12000},
    {"cuGraphExecUpdate_v2", 12000},
    {"cuGraphGetEdges_v2", 12030},
    {"cuGraphKernelNodeSetParams_v2", 12000},
    {"cuGraphRemoveDependencies_v2", 12030},
    {"cuMemAdvise_v2", 12020},
    {"cuMemPrefetchAsync_v2", 12020},
    {"cuMemcpyBatchAsync_v2", 13000},
    {"cuMemcpy3DBatchAsync_v2", 13000},
    {"cuStreamGetCaptureInfo_v3", 12030},
    {"cuStreamGetCtx_v2", 12050},
};

static bool is_too_new(const char *form, int version)
{
    for (size_t i = 0; i < COUNT_OF(later_forms); i++)
        if (strcmp(later_forms[i].name, form) == 0)
            return later_forms[i].since > version;
    return false;
}

static void *find(const char *form, const char *suffix)
{
    char name[128];
    snprintf(name, sizeof name, "%s%s", form, suffix);
    return dlsym(RTLD_DEFAULT, name);
}

Status driver_lookup(const char *name, void **function, int version, uint64_t flags,
                     unsigned *outcome)
{
    if (!name || !function)
        return STATUS_INVALID_VALUE;
    *function = NULL;
    for (int number = NEWEST_FORM; number > 0 && !*function; number--) {
        char form[96];
        snprintf(form, sizeof form, number > 1 ? "%s_v%d" : "%s", name, number);
        if (strncmp(form, "cu", 2) != 0 || is_too_new(form, version))
            continue;
        if (flags & PER_THREAD_STREAM)
            *function = find(form, "_ptsz") ? find(form, "_ptsz") : find(form, "_ptds");
        if (!*function)
            *function = find(form, "");
    }
    (void)dlerror();
    (void)GIVE(outcome, *function == NULL);
    return *function || outcome ? STATUS_OK : STATUS_NOT_FOUND;
}
