#include "modules.h"

#include "forks.h"
#include "intern.h"
#include "library.h"
#include "paths.h"
#include "spool.h"
#include "thread.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#define MAX_SEEN 1024U

static _Atomic uint64_t seen[MAX_SEEN]; /* fingerprints of the modules that stacks have met */
static atomic_uint closes_in_progress;
static atomic_bool is_held;
static _Atomic uint64_t unloads_checked;
static _Atomic uint64_t generation;

int modules_visit(int (*visit)(struct dl_phdr_info *info, size_t size, void *data), void *data)
{
    forks_hold();
    const int result = dl_iterate_phdr(visit, data);
    forks_release();
    return result;
}

Module module_describe(const struct dl_phdr_info *info)
{
    Module module = {
        {UINTPTR_MAX, 0}, info->dlpi_addr, info->dlpi_name, info->dlpi_phdr, info->dlpi_phnum};
    for (size_t i = 0; i < module.header_count; i++) {
        const ElfW(Phdr) *header = &module.headers[i];
        uintptr_t start = module.bias + header->p_vaddr;
        if (header->p_type == PT_LOAD && start < module.range.start)
            module.range.start = start;
        if (header->p_type == PT_LOAD && start + header->p_memsz > module.range.end)
            module.range.end = start + header->p_memsz;
    }
    return module;
}

static uint64_t fingerprint(uintptr_t bias, const char *name)
{
    return intern_key(name, strlen(name), bias).low | 1;
}

static void note_seen(const Module *module)
{
    uint64_t identity = fingerprint(module->bias, module->name);
    for (size_t i = 0; i < MAX_SEEN; i++) {
        uint64_t held = atomic_load(&seen[i]);
        if (held == 0 && atomic_compare_exchange_strong(&seen[i], &held, identity))
            return;
        if (held == identity)
            return;
    }
}

typedef struct {
    uintptr_t address;
    const char *symbol; /* if set, looked for in place of the address */
    Module *found;
} ModuleSearch;

static int visit_for_search(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const ModuleSearch *search = data;
    Module module = module_describe(info);
    if (search->symbol != NULL ? module_symbol(&module, search->symbol).start == 0
                               : !range_holds(module.range, search->address))
        return 0;
    *search->found = module;
    return 1;
}

bool module_at(uintptr_t address, Module *module)
{
    if (modules_visit(visit_for_search, &(ModuleSearch){address, NULL, module}) == 0)
        return false;
    note_seen(module);
    return true;
}

bool module_exporting(const char *name, Module *module)
{
    return modules_visit(visit_for_search, &(ModuleSearch){0, name, module}) != 0;
}

typedef struct {
    uint64_t loads;
    uint64_t unloads;
} LoaderCounts;

static int visit_for_counts(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    *(LoaderCounts *)data = (LoaderCounts){info->dlpi_adds, info->dlpi_subs};
    return 1;
}

static LoaderCounts loader_counts(void)
{
    LoaderCounts counts = {0, 0};
    modules_visit(visit_for_counts, &counts);
    return counts;
}

uint64_t modules_load_count(void)
{
    return loader_counts().loads;
}

static int visit_for_presence(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    return fingerprint(info->dlpi_addr, info->dlpi_name) == *(uint64_t *)data;
}

static bool a_seen_module_has_gone(void)
{
    for (size_t i = 0; i < MAX_SEEN; i++) {
        uint64_t identity = atomic_load(&seen[i]);
        if (identity == 0)
            return false;
        if (modules_visit(visit_for_presence, &identity) == 0)
            return true;
    }
    return true; /* too many to know */
}

static SELDOM void check_unloads(void)
{
    uint64_t unloads = loader_counts().unloads;
    if (unloads == atomic_load(&unloads_checked))
        return;
    if (atomic_load(&generation) != 0 || a_seen_module_has_gone())
        atomic_fetch_add(&generation, 1);
    atomic_store(&unloads_checked, unloads);
}

uint64_t modules_generation(void)
{
    /* Another library can take the addresses before the closing thread is back in our code. */
    if (atomic_load(&closes_in_progress) != 0)
        check_unloads();
    return atomic_load(&generation);
}

static bool modules_are_held(void)
{
    return is_held;
}

bool modules_hold(void)
{
    if (!forks_try_to_hold())
        return false;
    is_held = true;
    const bool is_quiet = closes_in_progress == 0;
    if (!is_quiet)
        modules_release();
    return is_quiet;
}

void modules_release(void)
{
    is_held = false;
    forks_release();
}

/* A fork may have given up waiting for the release. */
static void in_child(void)
{
    is_held = false;
}

static __attribute__((constructor)) void watch_forks(void)
{
    (void)pthread_atfork(NULL, NULL, in_child);
}

/* Unlike dlopen and dlsym, dlclose does not depend on who calls it. */
AUDIT_EXPORT int dlclose(void *handle)
{
    static int (*_Atomic next)(void *);
    if (atomic_load(&next) == NULL)
        atomic_store(&next, (int (*)(void *))dlsym(RTLD_NEXT, "dlclose"));
    atomic_fetch_add(&closes_in_progress, 1);
    (void)thread_nap_while(modules_are_held, ABOUT_A_SECOND);
    int result = atomic_load(&next)(handle);
    if (spool_is_open())
        check_unloads();
    atomic_fetch_sub(&closes_in_progress, 1);
    return result;
}
