#include "library.h"

#include "recorder/recorder.h"
#include "search.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_VERSION = 18, /* CUDA 12.0's first release */
    NEWEST_TESTED_VERSION = 130299,
};

CuptiLibrary cupti;

static char failure[1024];

void library_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(failure, sizeof failure, format, arguments);
    va_end(arguments);
}

bool library_bind(void *handle, const char *name, void *pointer)
{
    void *address = handle == NULL ? NULL : dlsym(handle, name);
    memcpy(pointer, &address, sizeof address);
    if (address == NULL)
        (void)dlerror(); /* Otherwise the program would find our error. */
    return address != NULL;
}

CUptiResult library_enable(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain,
                           const CUpti_CallbackId *ids, size_t count)
{
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < count && result == CUPTI_SUCCESS; i++)
        result = cupti.cuptiEnableCallback(1, subscriber, domain, ids[i]);
    return result;
}

const char *library_result_name(CUptiResult result)
{
    const char *name = NULL;
    if (cupti.cuptiGetResultString(result, &name) != CUPTI_SUCCESS || name == NULL)
        return "an unknown CUPTI error";
    return name;
}

static int driver_major_version(void)
{
    int version = 0;
    if (driver.cuDriverGetVersion(&version) != CUDA_SUCCESS)
        version = CUDA_VERSION;
    return version / 1000;
}

static void *open_library(void)
{
    const char *chosen = getenv(ENV_CUPTI);
    if (chosen != NULL && chosen[0] != '\0') {
        void *handle = dlopen(chosen, RTLD_LAZY | RTLD_LOCAL);
        if (handle == NULL)
            library_fail("the CUPTI that " ENV_CUPTI " names cannot be loaded (%s); correct or "
                         "unset it",
                         dlerror());
        return handle;
    }
    int major = driver_major_version();
    void *handle = search_for_cupti(major);
    (void)dlerror();
    if (handle == NULL)
        library_fail("libcupti.so.%d was not found; install the CUDA toolkit's CUPTI package "
                     "(or nvidia-cuda-cupti with pip), or set " ENV_CUPTI " to its path",
                     major);
    return handle;
}

/* Returns the name of a function that is missing, or NULL. */
static const char *bind_functions(void)
{
#define BIND(name)                                       \
    if (!library_bind(cupti.handle, #name, &cupti.name)) \
        return #name;
    CUPTI_FUNCTIONS(BIND)
#undef BIND
    return NULL;
}

bool library_load(void)
{
    cupti.handle = open_library();
    if (cupti.handle == NULL)
        return false;
    struct link_map *map = NULL;
    const char *path = dlinfo(cupti.handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "libcupti";

    const char *missing = bind_functions();
    if (missing != NULL) {
        library_fail("%s has no %s; set " ENV_CUPTI " to a libcupti from CUDA 12 or later", path,
                     missing);
        return false;
    }
    (void)cupti.cuptiGetVersion(&cupti.version);
    (void)snprintf(cupti.description, sizeof cupti.description, "CUPTI %u (%s)", cupti.version,
                   path);
    if (cupti.version < OLDEST_VERSION) {
        library_fail("%s is too old; set " ENV_CUPTI " to a libcupti from CUDA 12 or later",
                     cupti.description);
        return false;
    }
    return true;
}

void library_report(void)
{
    if (cupti.description[0] != '\0')
        recorder_describe_source(cupti.description);
    if (failure[0] != '\0')
        recorder_caveat(CAVEAT_COUNTS_ONLY, 0, "calls were counted, but the GPU was not timed: %s",
                        failure);
    else if (cupti.version > NEWEST_TESTED_VERSION)
        recorder_caveat(CAVEAT_CUPTI_UNTESTED, 0,
                        "%s is newer than any that this audit was tested with; if figures look "
                        "wrong, set " ENV_CUPTI " to one from CUDA 13.2 or earlier",
                        cupti.description);
}
