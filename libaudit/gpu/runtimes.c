#include "runtimes.h"

#include "code_set.h"
#include "recorder/paths.h"

#include <pthread.h>

enum {
    RUNTIME_BYTES = 1 << 20, /* A runtime's code is about half of this. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static HOT_DATA CodeSet runtimes; /* Each of NVIDIA's libraries has one of its own. */

void runtimes_note_module(AddressRange module)
{
    pthread_mutex_lock(&lock);
    code_set_clear(&runtimes, module);
    pthread_mutex_unlock(&lock);
}

void runtimes_add(AddressRange code)
{
    pthread_mutex_lock(&lock);
    code_set_add(&runtimes, code);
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
    return code_set_holds(&runtimes, address);
}
