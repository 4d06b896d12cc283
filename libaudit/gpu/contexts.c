#include "contexts.h"

#include "devices.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    KeyRange handle;
    Context context;
} Entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KeyMap contexts = {.value_bytes = sizeof(Entry)};
static uint32_t last_id;

/* While this stands, a thread that stays on one context takes no lock. */
static _Atomic uint64_t generation = 1;

static _Thread_local struct {
    Context context;
    uint64_t generation;
} latest;

Context contexts_find(CUcontext handle)
{
    pthread_mutex_lock(&lock);
    const Entry *entry = key_map_find(&contexts, single_key((uintptr_t)handle));
    const Context context = entry != NULL ? entry->context : (Context){0};
    pthread_mutex_unlock(&lock);
    return context;
}

static bool ask_device(CUcontext handle, CUdevice *device)
{
    if (driver.cuCtxPushCurrent_v2(handle) != CUDA_SUCCESS)
        return false;
    const CUresult result = driver.cuCtxGetDevice(device);
    (void)driver.cuCtxPopCurrent_v2(&handle);
    return result == CUDA_SUCCESS;
}

SELDOM Context contexts_describe(CUcontext handle)
{
    Context context = contexts_find(handle);
    CUdevice device = 0;
    if (context.id != 0 || handle == NULL || !ask_device(handle, &device))
        return context;
    devices_describe((uint32_t)device);
    pthread_mutex_lock(&lock);
    Entry *entry = key_map_obtain(&contexts, single_key((uintptr_t)handle));
    if (entry != NULL && entry->context.id == 0)
        entry->context = (Context){handle, ++last_id, (uint32_t)device};
    context = entry != NULL ? entry->context : context;
    pthread_mutex_unlock(&lock);
    return context;
}

Context contexts_current(void)
{
    CUcontext handle = NULL;
    (void)driver.cuCtxGetCurrent(&handle);
    const uint64_t now = atomic_load_explicit(&generation, memory_order_acquire);
    if (USUALLY(handle == latest.context.handle && now == latest.generation))
        return latest.context;
    const Context context = contexts_describe(handle);
    if (context.id == 0)
        return (Context){.device = latest.context.device};
    latest.context = context;
    latest.generation = now;
    return context;
}

void contexts_forget(CUcontext handle)
{
    pthread_mutex_lock(&lock);
    key_map_remove(&contexts, single_key((uintptr_t)handle));
    generation++;
    pthread_mutex_unlock(&lock);
}
