#include "kernels.h"

#include "calls/nccl.h"
#include "driver.h"
#include "recorder/digest.h"
#include "recorder/intern.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_KERNELS = 1 << 13
};

typedef struct {
    uint32_t offset, bytes;
} Parameter;

/* This holds only the parameters that are large enough for an address. */
typedef struct {
    size_t count;
    struct {
        size_t index;
        Parameter place;
    } parameters[];
} Signature;

/* An entry is never freed, so that a launch can read it with no lock. The program does not launch a
 * kernel while it unloads it, so nobody reads one that is being given to another kernel. */
typedef struct {
    KeyRange handle;
    _Atomic uint64_t generation;
    uint32_t name;
    bool is_library_kernel, is_nccls;
    char *given_name;
    const Signature *_Atomic signature;
} Kernel;

typedef struct {
    Kernel *_Atomic kernel;
    const Signature *_Atomic likely_signature; /* This is only ever prefetched. */
} Slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap kernels = {.value_bytes = sizeof(Kernel)};
static Slot cache[CACHED_KERNELS];
static _Atomic uint64_t generation = 1;
static atomic_bool has_nccls;

static const char *ask_name(Kernel *kernel, bool *is_library_kernel)
{
    CUfunction handle = (CUfunction)(uintptr_t)kernel->handle.first;
    const char *name = NULL;
    *is_library_kernel = false;
    if (driver.cuFuncGetName == NULL || driver.cuKernelGetName == NULL)
        return kernel->given_name;
    if (driver.cuFuncGetName(&name, handle) == CUDA_SUCCESS)
        return name;
    *is_library_kernel = true;
    return driver.cuKernelGetName(&name, handle) == CUDA_SUCCESS ? name : NULL;
}

static void refresh(Kernel *kernel, uint64_t now)
{
    bool is_library_kernel;
    const char *symbol = ask_name(kernel, &is_library_kernel);
    const uint32_t name = recorder_string(symbol);
    kernel->signature = NULL;
    /* Another thread may be launching it, if it is still the same kernel. */
    if (name != kernel->name || is_library_kernel != kernel->is_library_kernel) {
        kernel->name = name;
        kernel->is_library_kernel = is_library_kernel;
        kernel->is_nccls = symbol != NULL && nccl_owns_kernel(symbol);
        has_nccls |= kernel->is_nccls;
    }
    atomic_store(&kernel->generation, now);
}

static Slot *slot_of(CUfunction handle)
{
    return &cache[digest_slot((uintptr_t)handle, CACHED_KERNELS)];
}

void kernels_prefetch_slot(CUfunction handle)
{
    __builtin_prefetch(slot_of(handle));
}

void kernels_prefetch(CUfunction handle)
{
    const Slot *slot = slot_of(handle);
    const Kernel *kernel = atomic_load_explicit(&slot->kernel, memory_order_relaxed);
    const Signature *signature =
        atomic_load_explicit(&slot->likely_signature, memory_order_relaxed);
    if (kernel != NULL) {
        __builtin_prefetch(kernel);
        __builtin_prefetch(&kernel->signature);
    }
    if (signature != NULL)
        __builtin_prefetch(signature);
}

static SELDOM Kernel *find_slowly(CUfunction handle, uint64_t now)
{
    pthread_mutex_lock(&lock);
    Kernel *kernel =
        handle != NULL ? key_map_obtain(&kernels, single_key((uintptr_t)handle)) : NULL;
    if (kernel != NULL && kernel->generation != now)
        refresh(kernel, now);
    pthread_mutex_unlock(&lock);
    atomic_store_explicit(&slot_of(handle)->kernel, kernel, memory_order_release);
    return kernel;
}

static Kernel *find(CUfunction handle)
{
    const uint64_t now = generation;
    Kernel *kernel = atomic_load_explicit(&slot_of(handle)->kernel, memory_order_acquire);
    return kernel != NULL && kernel->handle.first == (uintptr_t)handle && kernel->generation == now
               ? kernel
               : find_slowly(handle, now);
}

SELDOM const char *kernels_name(CUfunction handle)
{
    bool is_library_kernel;
    Kernel *kernel = find(handle);
    return kernel != NULL ? ask_name(kernel, &is_library_kernel) : NULL;
}

LaunchShape kernels_shape(const LaunchRequest *launch)
{
    const Kernel *kernel = find(launch->kernel);
    return (LaunchShape){kernel != NULL ? kernel->name : 0,
                         launch->shared_bytes,
                         {launch->grid[0], launch->grid[1], launch->grid[2]},
                         {launch->block[0], launch->block[1], launch->block[2]}};
}

bool kernels_is_nccls(const Work *work)
{
    const Kernel *kernel =
        has_nccls && work->type == WORK_LAUNCH ? find(work->launch.kernel) : NULL;
    return kernel != NULL && kernel->is_nccls;
}

static SELDOM Signature *ask_signature(const Kernel *kernel)
{
    CUresult (*const ask)(CUfunction, size_t, size_t *, size_t *) =
        kernel->is_library_kernel ? driver.cuKernelGetParamInfo : driver.cuFuncGetParamInfo;
    CUfunction handle = (CUfunction)(uintptr_t)kernel->handle.first;
    Signature *signature = calloc(1, sizeof *signature);
    size_t offset, bytes;
    for (size_t i = 0;
         signature != NULL && ask != NULL && ask(handle, i, &offset, &bytes) == CUDA_SUCCESS; i++) {
        if (bytes < sizeof(uint64_t))
            continue;
        Signature *longer = realloc(
            signature, sizeof *signature + (signature->count + 1) * sizeof *signature->parameters);
        if (longer == NULL)
            break;
        signature = longer;
        signature->parameters[signature->count].index = i;
        signature->parameters[signature->count++].place =
            (Parameter){(uint32_t)offset, (uint32_t)bytes};
    }
    return signature;
}

/* Equal signatures are shared and never freed, so one that a thread is reading stays valid. */
static SELDOM const Signature *share(Signature *signature)
{
    typedef struct {
        KeyRange hash;
        Signature *signature;
    } Shared;
    static KeyMap all = {.value_bytes = sizeof(Shared)};
    if (signature == NULL)
        return NULL;
    const InternKey key = intern_key(
        signature, sizeof *signature + signature->count * sizeof *signature->parameters, 0);
    pthread_mutex_lock(&lock);
    Shared *shared = key_map_obtain(&all, single_key(key.low));
    if (shared != NULL && shared->signature == NULL)
        shared->signature = signature;
    else
        free(signature);
    const Signature *kept = shared != NULL ? shared->signature : NULL;
    pthread_mutex_unlock(&lock);
    return kept;
}

static const Signature *signature_of(CUfunction handle)
{
    Kernel *kernel = find(handle);
    if (kernel == NULL)
        return NULL;
    const Signature *signature = kernel->signature;
    if (signature == NULL)
        slot_of(handle)->likely_signature = kernel->signature = signature =
            share(ask_signature(kernel));
    return signature;
}

/* In place of a list of arguments, a launch may have them all in one buffer. */
static const char *packed_arguments(void **extra, size_t *bytes)
{
    const char *buffer = NULL;
    for (; extra != NULL && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            *bytes = *(const size_t *)extra[1];
    }
    return buffer;
}

bool kernels_any_argument(const LaunchRequest *launch, size_t most_bytes,
                          bool (*visit)(uint64_t word))
{
    size_t packed_bytes = 0;
    const char *packed =
        launch->arguments == NULL ? packed_arguments(launch->extra, &packed_bytes) : NULL;
    const Signature *signature =
        launch->arguments != NULL || packed != NULL ? signature_of(launch->kernel) : NULL;
    for (size_t i = 0; signature != NULL && i < signature->count; i++) {
        const Parameter place = signature->parameters[i].place;
        if (place.bytes > most_bytes ||
            (packed != NULL && place.offset + place.bytes > packed_bytes))
            continue;
        const char *value = packed != NULL ? packed + place.offset
                                           : launch->arguments[signature->parameters[i].index];
        for (size_t at = 0; at + sizeof(uint64_t) <= place.bytes; at += sizeof(uint64_t)) {
            uint64_t word;
            memcpy(&word, value + at, sizeof word);
            if (visit(word))
                return true;
        }
    }
    return false;
}

void kernels_note_name(CUfunction handle, const char *name)
{
    if (driver.cuFuncGetName != NULL || handle == NULL || name == NULL)
        return;
    pthread_mutex_lock(&lock);
    Kernel *kernel = key_map_obtain(&kernels, single_key((uintptr_t)handle));
    if (kernel != NULL && (kernel->given_name == NULL || strcmp(kernel->given_name, name) != 0)) {
        free(kernel->given_name);
        kernel->given_name = strdup(name);
        kernel->generation = 0;
    }
    pthread_mutex_unlock(&lock);
}

void kernels_note_unloading(void)
{
    generation++;
}
