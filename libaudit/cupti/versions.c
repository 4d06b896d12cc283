#include "versions.h"

#include "library.h"
#include "recorder/modules.h"
#include "recorder/recorder.h"
#include "recorder/unwinder.h"
#include "search.h"

#include <stdatomic.h>
#include <string.h>

/* A runtime, even a stripped one, holds the name of each driver function that it asks for. */
#define ASKED_FOR_BY_ALL "cuDevicePrimaryCtxRetain"
#define ASKED_FOR_FROM_13 "cuMemGetDefaultMemPool"

enum {
    NAMES_BYTES = 64 << 10, /* Those names lie together, within far less than this. */
    FRAMES_SEARCHED = 32,
    REMEMBERED_MODULES = 64,
};

static int cupti_major(void)
{
    return cupti.version < FIRST_CUPTI_OF_CUDA_13 ? OLDEST_CUDA_MAJOR
                                                  : (int)(cupti.version / 10000);
}

void versions_report_newer_runtime(void)
{
    recorder_caveat(
        CAVEAT_RECORDS_LOST, 0,
        "%s is older than the program's CUDA runtime, and cannot see its batched copies; "
        "install that runtime's CUPTI, or set " ENV_CUPTI " to its path",
        cupti.description);
}

void versions_check_libraries(void)
{
    if (search_runtime_is_loaded(cupti_major() + 1))
        versions_report_newer_runtime();
}

/* Leaves a segment at the runtime's names, because gigabytes of device code may follow them. */
static bool holds_runtime_13(const Module *module)
{
    for (size_t i = 0; i < module->header_count; i++) {
        const ElfW(Phdr) *segment = &module->headers[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        const char *start = (const char *)(module->bias + segment->p_vaddr);
        const char *end = start + segment->p_filesz;
        const char *name =
            memmem(start, segment->p_filesz, ASKED_FOR_BY_ALL, sizeof ASKED_FOR_BY_ALL);
        if (name == NULL)
            continue;
        start = name - start > NAMES_BYTES ? name - NAMES_BYTES : start;
        end = end - name > NAMES_BYTES ? name + NAMES_BYTES : end;
        if (memmem(start, (size_t)(end - start), ASKED_FOR_FROM_13, sizeof ASKED_FOR_FROM_13))
            return true;
    }
    return false;
}

static bool is_first_sight(const Module *module)
{
    static _Atomic uintptr_t seen[REMEMBERED_MODULES];
    _Atomic uintptr_t *slot = &seen[module_id(module) % REMEMBERED_MODULES];
    return atomic_exchange(slot, module->range.end) != module->range.end;
}

static bool carries_callbacks(const Module *module)
{
    return range_holds(module->range, (uintptr_t)versions_check_caller) ||
           range_holds(module->range, (uintptr_t)cupti.cuptiGetVersion) ||
           strstr(module->name, "libcuda.so") != NULL;
}

void versions_check_caller(uint32_t stack)
{
    static _Atomic uint32_t newest_stack;
    if (stack <= atomic_load(&newest_stack))
        return;
    atomic_store(&newest_stack, stack);

    uintptr_t addresses[FRAMES_SEARCHED];
    const size_t count = unwinder_backtrace(addresses, FRAMES_SEARCHED, modules_generation() != 0);
    for (size_t i = 0; i < count; i++) {
        Module module;
        if (!module_at(addresses[i] - 1, &module) || carries_callbacks(&module))
            continue;
        if (is_first_sight(&module) && holds_runtime_13(&module))
            versions_report_newer_runtime();
        return;
    }
}
