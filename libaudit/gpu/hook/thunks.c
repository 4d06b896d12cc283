#include "thunks.h"

#include "recorder/readable.h"
#include "recorder/thread.h"

#include <stdatomic.h>

#define THUNK_COUNT 2048
#define THUNK_BYTES 16
#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* A fiber's stack may end before the words do. */
__attribute__((no_sanitize("address"))) const StackWords *thunk_words(const StackWords *stack,
                                                                      StackWords *part)
{
    const uintptr_t first = (uintptr_t)stack, last = (uintptr_t)&stack->words[STACK_WORDS - 1];
    const int saved_errno = errno;
    const bool is_whole = thread_stack_holds(last) || is_readable(last);
    errno = saved_errno;
    for (size_t i = 0; !is_whole && i < STACK_WORDS; i++)
        part->words[i] = (uintptr_t)&stack->words[i] / THUNK_PAGE_BYTES == first / THUNK_PAGE_BYTES
                             ? *(const volatile uintptr_t *)&stack->words[i]
                             : 0;
    return is_whole ? stack : part;
}

#if defined(__x86_64__)

static __attribute__((used)) struct {
    ThunkEntry *entry;
    void *context;
} targets[THUNK_COUNT];
static atomic_size_t used_count;

/* Each thunk puts its target's offset in eax, which only a variadic function reads. The context
 * goes into the third floating-point argument, which no CUDA function has. */
extern const char thunk_code[] __attribute__((visibility("hidden")));
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign " TEXT_OF(THUNK_BYTES) "\n"
        "thunk_code:\n"
        ".cfi_startproc\n"
        ".set target_offset, 0\n"
        ".rept " TEXT_OF(THUNK_COUNT) "\n"
        "    endbr64\n"
        "    movl $target_offset, %eax\n"
        "    jmp 1f\n"
        "    .balign " TEXT_OF(THUNK_BYTES) "\n"
        "    .set target_offset, target_offset + 16\n"
        ".endr\n"
        ".cfi_endproc\n"
        ".section .text.hot, \"ax\"\n"
        ".cfi_startproc\n"
        "1:  leaq targets(%rip), %r11\n"
        "    movq 8(%r11, %rax), %xmm2\n"
        "    jmp *(%r11, %rax)\n"
        ".cfi_endproc\n"
        ".popsection");
/* clang-format on */

AnyFunction *thunk_make(ThunkEntry *entry, void *context)
{
    const size_t number = used_count++;
    if (number >= THUNK_COUNT)
        return NULL;
    targets[number].entry = entry;
    targets[number].context = context;
    return (AnyFunction *)(uintptr_t)(thunk_code + number * THUNK_BYTES);
}

#else

AnyFunction *thunk_make(ThunkEntry *entry, void *context)
{
    (void)entry, (void)context;
    return NULL;
}

#endif
