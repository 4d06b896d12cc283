#include "unwinder.h"

#include "modules.h"
#include "readable.h"
#include "thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define LIBRARY "libunwind.so.8"
#define PAGE_MASK (~(uintptr_t)4095)
#define QUOTED(text) #text
#define SYMBOL_NAME(macro) QUOTED(macro)

typedef int Backtrace(void **addresses, int capacity);

static Backtrace *_Atomic fast_backtrace;
static _Thread_local uintptr_t readable_page;

/* Stands in for libunwind's own accessor, which tests an address by writing it to a pipe. */
static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space, (void)argument;
    if (write) {
        memcpy((void *)address, value, sizeof *value);
        return 0;
    }
    uintptr_t page = address & PAGE_MASK;
    bool known = page != 0 && page == ((address + sizeof *value - 1) & PAGE_MASK) &&
                 (page == readable_page || thread_stack_holds(address));
    if (!known && !is_readable(address))
        return -UNW_EINVAL;
    readable_page = page;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static bool is_private_pipe(int read_end, int write_end)
{
    struct stat first, second;
    return fstat(read_end, &first) == 0 && fstat(write_end, &second) == 0 &&
           S_ISFIFO(first.st_mode) && first.st_ino == second.st_ino &&
           fcntl(read_end, F_GETFD) == FD_CLOEXEC && (fcntl(read_end, F_GETFL) & O_NONBLOCK) != 0;
}

/* libunwind opens its pipe as it initialises. A program that closed and reused those numbers would
 * have its data read, so the pipe is made needless and closed. It is known by taking the two lowest
 * free numbers, and is left alone if any other thread opened something meanwhile. */
static void initialise_without_pipe(unw_accessors_t *(*get_accessors)(unw_addr_space_t),
                                    unw_addr_space_t space)
{
    int next[3];
    for (size_t i = 0; i < 3; i++)
        next[i] = open("/", O_PATH | O_CLOEXEC);
    for (size_t i = 0; i < 3; i++)
        if (next[i] >= 0)
            close(next[i]);
    get_accessors(space)->access_mem = access_memory;
    if (fcntl(next[2], F_GETFD) < 0 && is_private_pipe(next[0], next[1])) {
        close(next[0]);
        close(next[1]);
    }
}

/* Local, because libunwind also defines the functions that C++ exceptions unwind with. */
static void *open_library(void)
{
    Dl_info self;
    const char *slash = dladdr(&fast_backtrace, &self) ? strrchr(self.dli_fname, '/') : NULL;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (library == NULL && slash != NULL) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/" LIBRARY, (int)(slash - self.dli_fname), self.dli_fname);
        library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library != NULL ? library : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

void unwinder_load(void)
{
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&claimed))
        return;
    /* libunwind takes a lock so late in a thread's exit that ThreadSanitizer crashes on it. */
    Module sanitizer;
    if (module_exporting("__tsan_init", &sanitizer))
        return;
    void *library = open_library();
    if (library != NULL) {
        void *trace = dlsym(library, "unw_backtrace");
        void *get_accessors = dlsym(library, SYMBOL_NAME(unw_get_accessors));
        unw_addr_space_t *space = dlsym(library, SYMBOL_NAME(unw_local_addr_space));
        if (trace != NULL && get_accessors != NULL && space != NULL) {
            initialise_without_pipe(get_accessors, *space);
            atomic_store(&fast_backtrace, (Backtrace *)trace);
        }
    }
    (void)dlerror();
}

size_t unwinder_backtrace(uintptr_t *addresses, size_t capacity, bool code_replaced)
{
    Backtrace *trace = atomic_load(&fast_backtrace);
    if (trace == NULL || code_replaced)
        trace = backtrace;
    readable_page = 0;
    int count = trace((void **)addresses, (int)capacity);
    return count > 0 ? (size_t)count : 0;
}
