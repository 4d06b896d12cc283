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
    CACHED_KERNELS = 1 << 12,
    SMALL_ARGUMENT_BYTES = 256,
    MOST_WORDS = 1 << 12, /* A kernel's arguments take under 32 KiB. */
    BLOCK_BYTES = 1 << 16,
};

/* Eight bytes of a kernel's arguments, which may be an address. */
typedef struct {
    uint16_t argument, offset_in_argument, offset_in_all;
} Word;

/* The words of the small arguments come first. */
typedef struct {
    uint16_t counts[ARGUMENTS_ALL + 1];
    Word words[];
} Signature;

/* A kernel is never freed, so that a launch can read it with no lock. The program does not launch a
 * kernel while it unloads it, so nobody reads one that is being given to another handle's kernel.
 */
struct Kernel {
    CUfunction handle;
    _Atomic uint64_t generation;
    const Signature *_Atomic signature;
    uint32_t name;
    bool is_library_kernel, is_nccls;
};

typedef struct {
    KeyRange handle;
    Kernel *kernel;
    char *given_name;
} Entry;

static const Signature no_parameters;
static Kernel unknown = {.signature = &no_parameters};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap entries = {.value_bytes = sizeof(Entry)};
static Kernel *_Atomic cache[CACHED_KERNELS]; /* A kernel is in its own slot or in its pair. */
static _Atomic uint64_t generation = 1;

/* Returns zeroed memory that is never freed. Among the program's own allocations, each kernel and
 * signature would lie on a page of its own, and cost a launch a page walk. Hold the lock. */
static void *keep(size_t bytes)
{
    static char *block;
    static size_t used_bytes;
    if (block == NULL || used_bytes + bytes > BLOCK_BYTES) {
        block = calloc(1, BLOCK_BYTES);
        used_bytes = 0;
    }
    void *kept = block != NULL ? block + used_bytes : NULL;
    used_bytes += (bytes + 7) & ~(size_t)7;
    return kept;
}

static const char *ask_name(const Entry *entry, bool *is_library_kernel)
{
    CUfunction handle = (CUfunction)(uintptr_t)entry->handle.first;
    const char *name = NULL;
    *is_library_kernel = false;
    if (driver.cuFuncGetName == NULL || driver.cuKernelGetName == NULL)
        return entry->given_name;
    if (driver.cuFuncGetName(&name, handle) == CUDA_SUCCESS)
        return name;
    *is_library_kernel = true;
    return driver.cuKernelGetName(&name, handle) == CUDA_SUCCESS ? name : NULL;
}

static void refresh(const Entry *entry, uint64_t now)
{
    Kernel *kernel = entry->kernel;
    bool is_library_kernel;
    const char *symbol = ask_name(entry, &is_library_kernel);
    const uint32_t name = recorder_string(symbol);
    kernel->signature = NULL;
    /* Another thread may be launching it, if it is still the same kernel. */
    if (name != kernel->name || is_library_kernel != kernel->is_library_kernel) {
        kernel->name = name;
        kernel->is_library_kernel = is_library_kernel;
        kernel->is_nccls = symbol != NULL && nccl_owns_kernel(symbol);
    }
    atomic_store(&kernel->generation, now);
}

static size_t slot_of(CUfunction handle)
{
    return digest_slot((uintptr_t)handle, CACHED_KERNELS);
}

void kernels_prefetch_slot(CUfunction handle)
{
    __builtin_prefetch((const void *)&cache[slot_of(handle)]);
}

void kernels_prefetch(CUfunction handle)
{
    __builtin_prefetch(atomic_load_explicit(&cache[slot_of(handle)], memory_order_relaxed));
}

/* Returns NULL if memory runs out. Hold the lock. */
static Entry *entry_of(CUfunction handle)
{
    Entry *entry = handle != NULL ? key_map_obtain(&entries, single_key((uintptr_t)handle)) : NULL;
    if (entry != NULL && entry->kernel == NULL && (entry->kernel = keep(sizeof(Kernel))) != NULL)
        entry->kernel->handle = handle;
    return entry != NULL && entry->kernel != NULL ? entry : NULL;
}

static bool is_current(const Kernel *kernel, CUfunction handle, uint64_t now)
{
    return kernel != NULL && kernel->handle == handle && kernel->generation == now;
}

static SELDOM Kernel *find_slowly(CUfunction handle, uint64_t now)
{
    const size_t slot = slot_of(handle);
    Kernel *kernel = cache[slot ^ 1];
    if (is_current(kernel, handle, now))
        return kernel;
    pthread_mutex_lock(&lock);
    const Entry *entry = entry_of(handle);
    kernel = entry != NULL ? entry->kernel : &unknown;
    if (entry != NULL && kernel->generation != now)
        refresh(entry, now);
    pthread_mutex_unlock(&lock);
    Kernel *displaced = atomic_exchange(&cache[slot], kernel);
    if (displaced != NULL && displaced != kernel)
        cache[slot ^ 1] = displaced;
    return kernel;
}

Kernel *kernels_find(CUfunction handle)
{
    const uint64_t now = generation;
    Kernel *kernel = cache[slot_of(handle)];
    return is_current(kernel, handle, now) ? kernel : find_slowly(handle, now);
}

SELDOM const char *kernels_name(CUfunction handle)
{
    bool is_library_kernel;
    pthread_mutex_lock(&lock);
    const Entry *entry = entry_of(handle);
    pthread_mutex_unlock(&lock);
    return entry != NULL ? ask_name(entry, &is_library_kernel) : NULL;
}

LaunchShape kernels_shape(const Kernel *kernel, const LaunchRequest *launch)
{
    return (LaunchShape){kernel->name,
                         launch->shared_bytes,
                         {launch->grid[0], launch->grid[1], launch->grid[2]},
                         {launch->block[0], launch->block[1], launch->block[2]}};
}

bool kernels_is_nccls(const Kernel *kernel)
{
    return kernel->is_nccls;
}

static void ask_parameters(const Kernel *kernel, Signature *signature)
{
    CUresult (*const ask)(CUfunction, size_t, size_t *, size_t *) =
        kernel->is_library_kernel ? driver.cuKernelGetParamInfo : driver.cuFuncGetParamInfo;
    uint16_t count = 0;
    size_t offset, bytes;
    for (Arguments which = ARGUMENTS_SMALL; which <= ARGUMENTS_ALL; which++) {
        for (uint16_t i = 0; ask != NULL && ask(kernel->handle, i, &offset, &bytes) == CUDA_SUCCESS;
             i++) {
            if ((bytes <= SMALL_ARGUMENT_BYTES) != (which == ARGUMENTS_SMALL))
                continue;
            for (size_t at = 0; at + sizeof(uint64_t) <= bytes && count < MOST_WORDS;
                 at += sizeof(uint64_t))
                signature->words[count++] = (Word){i, (uint16_t)at, (uint16_t)(offset + at)};
        }
        signature->counts[which] = count;
    }
}

/* Equal signatures are shared and never freed, so one that a thread is reading stays valid. */
static SELDOM const Signature *find_signature(Kernel *kernel)
{
    typedef struct {
        KeyRange hash;
        Signature *signature;
    } Shared;
    static KeyMap all = {.value_bytes = sizeof(Shared)};
    Signature *asked = malloc(sizeof *asked + MOST_WORDS * sizeof(Word));
    if (asked == NULL)
        return &no_parameters;
    ask_parameters(kernel, asked);
    const size_t bytes = sizeof *asked + asked->counts[ARGUMENTS_ALL] * sizeof(Word);
    pthread_mutex_lock(&lock);
    Shared *shared = key_map_obtain(&all, single_key(intern_key(asked, bytes, 0).low));
    if (shared != NULL && shared->signature == NULL && (shared->signature = keep(bytes)) != NULL)
        memcpy(shared->signature, asked, bytes);
    const Signature *kept = shared != NULL ? shared->signature : NULL;
    pthread_mutex_unlock(&lock);
    free(asked);
    kernel->signature = kept;
    return kept != NULL ? kept : &no_parameters;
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

static uint64_t word_at(const char *place)
{
    uint64_t word;
    memcpy(&word, place, sizeof word);
    return word;
}

bool kernels_any_argument(Kernel *kernel, const LaunchRequest *launch, Arguments which,
                          bool (*visit)(uint64_t word))
{
    const Signature *signature = kernel->signature;
    if (signature == NULL)
        signature = find_signature(kernel);
    const Word *word = signature->words, *end = word + signature->counts[which];
    void *const *arguments = launch->arguments;
    if (USUALLY(arguments != NULL)) {
        for (; word < end; word++)
            if (RARELY(visit(
                    word_at((const char *)arguments[word->argument] + word->offset_in_argument))))
                return true;
        return false;
    }
    size_t bytes = 0;
    for (const char *packed = packed_arguments(launch->extra, &bytes); packed != NULL && word < end;
         word++)
        if (word->offset_in_all + sizeof(uint64_t) <= bytes &&
            visit(word_at(packed + word->offset_in_all)))
            return true;
    return false;
}

void kernels_note_name(CUfunction handle, const char *name)
{
    if (driver.cuFuncGetName != NULL || name == NULL)
        return;
    pthread_mutex_lock(&lock);
    Entry *entry = entry_of(handle);
    if (entry != NULL && (entry->given_name == NULL || strcmp(entry->given_name, name) != 0)) {
        free(entry->given_name);
        entry->given_name = strdup(name);
        entry->kernel->generation = 0;
    }
    pthread_mutex_unlock(&lock);
}

void kernels_note_unloading(void)
{
    generation++;
}
