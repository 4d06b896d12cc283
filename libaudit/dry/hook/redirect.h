/* Rewrites functions so that their calls reach stand-ins. All machine code and all knowledge of
 * the calling convention is behind this header. */
#ifndef AUDIT_DRY_REDIRECT_H
#define AUDIT_DRY_REDIRECT_H

#include "dry/front/entry.h"

#define ARGUMENT_REGISTERS 6
#define SHORTEST_REDIRECTED_BYTES 5

/* No function has more than this on the stack, so one type can pass on the arguments of any. */
typedef struct {
    uintptr_t words[MAX_ARGUMENT_WORDS - ARGUMENT_REGISTERS];
} StackArguments;

typedef uintptr_t AnyFunction(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                              StackArguments);

uintptr_t call_stand_in(EntryPoint *entry, const void *caller,
                        const uintptr_t registers[ARGUMENT_REGISTERS], const StackArguments *stack);

/* Finds the constant that a runtime's cudaRuntimeGetVersion stores. */
int version_in_code(const uint8_t *code, size_t bytes, int major);

typedef struct {
    uint8_t *code;
    size_t bytes;
    EntryPoint entry;
} Redirection;

/* No thread may be running these functions, and the array must live as long as they do. Returns
 * NULL, or why nothing was changed. */
const char *redirect_functions(const Redirection *functions, size_t count);

bool is_redirected(const uint8_t *code);

#endif
