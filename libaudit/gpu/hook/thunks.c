#include "thunks.h"

#include "recorder/paths.h"
#include "recorder/readable.h"
#include "recorder/thread.h"

#include <stdatomic.h>
#include <string.h>

#if defined(__x86_64__)

#define THUNK_COUNT 2048
#define PAGE_BYTES 4096
#define THUNK_BYTES 16
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

static struct {
    ThunkHandler *handler;
    void *context;
} targets[THUNK_COUNT];
static atomic_size_t used_count;

/* Each thunk puts its number in eax, which only a variadic function reads. From there it goes into
 * the third floating-point argument, which no CUDA function has. */
extern const char thunk_code[] __attribute__((visibility("hidden")));
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign " TEXT_OF(THUNK_BYTES) "\n"
        "thunk_code:\n"
        ".cfi_startproc\n"
        ".set thunk_number, 0\n"
        ".rept " TEXT_OF(THUNK_COUNT) "\n"
        "    endbr64\n"
        "    movl $thunk_number, %eax\n"
        "    jmp 1f\n"
        "    .balign " TEXT_OF(THUNK_BYTES) "\n"
        "    .set thunk_number, thunk_number + 1\n"
        ".endr\n"
        ".cfi_endproc\n"
        ".section .text.hot, \"ax\"\n"
        ".cfi_startproc\n"
        "1:  movq %rax, %xmm2\n"
        "    jmp thunk_enter\n"
        ".cfi_endproc\n"
        ".popsection");
/* clang-format on */

/* A fiber's stack may end before the words do. */
static bool is_all_there(const StackWords *stack)
{
    const uintptr_t first = (uintptr_t)stack, last = (uintptr_t)&stack->words[STACK_WORDS - 1];
    if (USUALLY(first / PAGE_BYTES == last / PAGE_BYTES) || thread_stack_holds(last))
        return true;
    const int saved_errno = errno;
    const bool is_there = is_readable(last);
    errno = saved_errno;
    return is_there;
}

static __attribute__((hot, used, no_sanitize("address"))) int
thunk_enter(uintptr_t rdi, uintptr_t rsi, uintptr_t rdx, uintptr_t rcx, uintptr_t r8, uintptr_t r9,
            const StackWords stack, double xmm0, double xmm1, double xmm2)
{
    size_t number;
    memcpy(&number, &xmm2, sizeof number);
    StackWords part;
    const bool is_whole = is_all_there(&stack);
    for (size_t i = 0; !is_whole && i < STACK_WORDS; i++)
        part.words[i] = (uintptr_t)&stack.words[i] / PAGE_BYTES == (uintptr_t)&stack / PAGE_BYTES
                            ? *(const volatile uintptr_t *)&stack.words[i]
                            : 0;
    const ForeignCall call = {{rdi, rsi, rdx, rcx, r8, r9},
                              is_whole ? &stack : &part,
                              {xmm0, xmm1},
                              __builtin_return_address(0)};
    return targets[number].handler(targets[number].context, &call);
}

AnyFunction *thunk_make(ThunkHandler *handler, void *context)
{
    const size_t number = used_count++;
    if (number >= THUNK_COUNT)
        return NULL;
    targets[number].handler = handler;
    targets[number].context = context;
    return (AnyFunction *)(uintptr_t)(thunk_code + number * THUNK_BYTES);
}

#else

AnyFunction *thunk_make(ThunkHandler *handler, void *context)
{
    (void)handler, (void)context;
    return NULL;
}

#endif
