#include "thread.h"

#include "paths.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NAP_NS = 50000, /* The kernel adds about as much again. */
};

static _Thread_local uint32_t cached_thread_id;

static _Thread_local struct {
    uintptr_t bottom;
    uintptr_t top;
    bool looked;
} bounds;

uint32_t thread_id(void)
{
    if (RARELY(cached_thread_id == 0))
        cached_thread_id = (uint32_t)syscall(SYS_gettid);
    return cached_thread_id;
}

void thread_forget_id(void)
{
    cached_thread_id = 0;
}

void thread_wait_for_change(atomic_uint *word, unsigned value)
{
    const struct timespec longest = {.tv_nsec = THREAD_WAIT_MS * 1000000L};
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &longest, NULL, 0);
}

void thread_wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

bool thread_nap_while(bool (*holds)(void), Naps most)
{
    const CallerState caller = caller_state_save();
    unsigned naps = 0;
    for (; naps < most && holds(); naps++)
        (void)nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    caller_state_restore(caller);
    return naps < most;
}

static SELDOM void find_bounds(void)
{
    CallerState caller = caller_state_save();
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *bottom;
        size_t bytes;
        if (pthread_attr_getstack(&attributes, &bottom, &bytes) == 0) {
            /* With no stack limit, the first thread is said to own all that lies below it. */
            const size_t most_bytes = (size_t)64 << 20;
            bounds.top = (uintptr_t)bottom + bytes;
            bounds.bottom = bounds.top - (bytes < most_bytes ? bytes : most_bytes);
        }
        pthread_attr_destroy(&attributes);
    }
    caller_state_restore(caller);
}

uintptr_t thread_stack_top(const void *frame)
{
    if (!bounds.looked) {
        bounds.looked = true;
        find_bounds();
    }
    return USUALLY((uintptr_t)frame >= bounds.bottom && (uintptr_t)frame < bounds.top) ? bounds.top
                                                                                       : 0;
}

bool thread_stack_holds(uintptr_t address)
{
    const void *frame = __builtin_frame_address(0);
    return address >= (uintptr_t)frame && address < thread_stack_top(frame);
}
