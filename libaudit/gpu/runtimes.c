#include "runtimes.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_RUNTIMES = 64,       /* Each of NVIDIA's libraries has one of its own. */
    RUNTIME_BYTES = 1 << 20, /* A runtime's code is about half of this. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static AddressRange runtimes[MAX_RUNTIMES];
static atomic_size_t runtime_count;

void runtimes_add(AddressRange code)
{
    pthread_mutex_lock(&lock);
    if (runtime_count < MAX_RUNTIMES) {
        runtimes[runtime_count] = code;
        runtime_count++;
    }
    pthread_mutex_unlock(&lock);
}

void runtimes_note_caller(uintptr_t caller)
{
    Module module;
    if (runtimes_hold(caller) || !module_at(caller, &module))
        return;
    const AddressRange file = module.range;
    runtimes_add(
        (AddressRange){caller - file.start > RUNTIME_BYTES ? caller - RUNTIME_BYTES : file.start,
                       file.end - caller > RUNTIME_BYTES ? caller + RUNTIME_BYTES : file.end});
}

bool runtimes_hold(uintptr_t address)
{
    const size_t count = atomic_load_explicit(&runtime_count, memory_order_acquire);
    for (size_t i = 0; i < count; i++)
        if (range_holds(runtimes[i], address))
            return true;
    return false;
}
