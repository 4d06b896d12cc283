/* Exports each public function of the driver. The names come from cuda.h. */
#include "dry/driver/table.h"
#include "redirect.h"

#include <stdatomic.h>

static uintptr_t enter(EntryPoint *entry, atomic_bool *is_ready, const char *name,
                       const void *caller, const uintptr_t *registers, const StackArguments *stack)
{
    if (!*is_ready) {
        state_lock();
        if (!*is_ready) {
            entry_set_name(entry, name);
            entry->row = driver_row_named(entry->name);
        }
        *is_ready = true;
        state_unlock();
    }
    return call_stand_in(entry, caller, registers, stack);
}

#define EXPORT(function)                                                                \
    AUDIT_EXPORT AnyFunction function;                                                  \
    uintptr_t function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                       uintptr_t f, const StackArguments stack)                         \
    {                                                                                   \
        static EntryPoint entry;                                                        \
        static atomic_bool is_ready;                                                    \
        return enter(&entry, &is_ready, #function, __builtin_return_address(0),         \
                     (uintptr_t[]){a, b, c, d, e, f}, &stack);                          \
    }
#include "driver_functions.inc"
