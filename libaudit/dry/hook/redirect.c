#include "redirect.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

uintptr_t call_stand_in(EntryPoint *entry, const void *caller,
                        const uintptr_t registers[ARGUMENT_REGISTERS], const StackArguments *stack)
{
    Status refusal = call_begin(entry, caller);
    if (refusal != STATUS_OK)
        return call_end(refusal);
    uintptr_t given[MAX_ARGUMENT_WORDS];
    uintptr_t words[MAX_ARGUMENT_WORDS];
    memcpy(given, registers, ARGUMENT_REGISTERS * sizeof *given);
    memcpy(given + ARGUMENT_REGISTERS, stack, sizeof *stack);
    call_arrange(given, words);
    /* `stack` reaches past the real arguments into the caller's frame, so it must not be written.
     */
    StackArguments rest;
    memcpy(&rest, words + ARGUMENT_REGISTERS, sizeof rest);
    AnyFunction *stand_in = (AnyFunction *)entry->row->stand_in;
    return call_end(stand_in(words[0], words[1], words[2], words[3], words[4], words[5], rest));
}

#if defined(__x86_64__)

/* No stand-in reads a floating-point argument, so xmm0 is free to say which function was called. */
static uintptr_t enter(uintptr_t rdi, uintptr_t rsi, uintptr_t rdx, uintptr_t rcx, uintptr_t r8,
                       uintptr_t r9, const StackArguments stack, double xmm0)
{
    uintptr_t address;
    memcpy(&address, &xmm0, sizeof address);
    return call_stand_in((EntryPoint *)address, __builtin_return_address(0),
                         (uintptr_t[]){rdi, rsi, rdx, rcx, r8, r9}, &stack);
}

int version_in_code(const uint8_t *code, size_t bytes, int major)
{
    for (size_t at = 0; at + sizeof(int) <= bytes; at++) {
        int number;
        memcpy(&number, code + at, sizeof number);
        if (number / 1000 == major && number % 10 == 0 && number % 1000 < 200)
            return number;
    }
    return major * 1000;
}

typedef struct __attribute__((packed)) {
    uint8_t load_entry[2];
    uint64_t entry;
    uint8_t entry_to_xmm0[5];
    uint8_t load_target[2];
    uint64_t target;
    uint8_t jump[2];
} Thunk;

typedef struct __attribute__((packed)) {
    uint8_t opcode;
    int32_t distance;
} NearJump;

static Thunk thunk_for(const EntryPoint *entry)
{
    return (Thunk){
        .load_entry = {0x48, 0xb8}, /* movabs $entry, %rax */
        .entry = (uintptr_t)entry,
        .entry_to_xmm0 = {0x66, 0x48, 0x0f, 0x6e, 0xc0}, /* movq %rax, %xmm0 */
        .load_target = {0x48, 0xb8},                     /* movabs $enter, %rax */
        .target = (uintptr_t)enter,
        .jump = {0xff, 0xe0}, /* jmp *%rax */
    };
}

bool is_redirected(const uint8_t *code)
{
    return ((const Thunk *)code)->target == (uintptr_t)enter;
}

const char *redirect_functions(const Redirection *functions, size_t count)
{
    const Redirection *longest = functions;
    uint8_t *low = functions->code;
    uint8_t *high = low;
    size_t short_count = 0;
    for (const Redirection *each = functions; each < functions + count; each++) {
        if (each->bytes < sizeof(NearJump))
            return "one of its functions is too short to redirect";
        short_count += each->bytes < sizeof(Thunk);
        longest = each->bytes > longest->bytes ? each : longest;
        low = each->code < low ? each->code : low;
        high = each->code + each->bytes > high ? each->code + each->bytes : high;
    }
    /* A function too short for a thunk jumps to one in the dead body of the longest. */
    if ((short_count + 1) * sizeof(Thunk) > longest->bytes)
        return "its functions are too short to redirect";
    uint8_t *spare = longest->code;

    low -= (uintptr_t)low % (uintptr_t)getpagesize();
    if (mprotect(low, (size_t)(high - low), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return "this system does not let a process change its own code";
    for (const Redirection *each = functions; each < functions + count; each++) {
        uint8_t *place = each->code;
        if (each->bytes < sizeof(Thunk)) {
            place = spare += sizeof(Thunk);
            *(NearJump *)each->code =
                (NearJump){0xe9, (int32_t)(place - (each->code + sizeof(NearJump)))};
        }
        *(Thunk *)place = thunk_for(&each->entry);
    }
    mprotect(low, (size_t)(high - low), PROT_READ | PROT_EXEC);
    return NULL;
}

#else

int version_in_code(const uint8_t *code, size_t bytes, int major)
{
    (void)code, (void)bytes;
    return major * 1000;
}

bool is_redirected(const uint8_t *code)
{
    (void)code;
    return false;
}

const char *redirect_functions(const Redirection *functions, size_t count)
{
    (void)functions;
    (void)count;
    return "dry runs work on x86-64 only";
}

#endif
