/* The ways out of a process that run no exit handler. Each flushes the records first. */
#include "recorder.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

typedef char *const *Strings;

static struct {
    void (*exit)(int);
    int (*execv)(const char *, Strings);
    int (*execvp)(const char *, Strings);
    int (*execve)(const char *, Strings, Strings);
    int (*execvpe)(const char *, Strings, Strings);
    int (*fexecve)(int, Strings, Strings);
    int (*execveat)(int, const char *, Strings, Strings, int);
} next;

/* The real functions are found at load, because ours are called from signal handlers and children
 * of vfork. */
static __attribute__((constructor)) void find_next(void)
{
    if (next.exit != NULL)
        return;
    next.execv = dlsym(RTLD_NEXT, "execv");
    next.execvp = dlsym(RTLD_NEXT, "execvp");
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
    next.execveat = dlsym(RTLD_NEXT, "execveat");
    next.exit = dlsym(RTLD_NEXT, "_exit");
}

static void finish_recording(void)
{
    find_next(); /* an earlier library's constructor may be the caller */
    recorder_finish();
}

static int resume_recording(int result)
{
    recorder_resume();
    return result;
}

AUDIT_EXPORT void _exit(int status)
{
    finish_recording();
    next.exit(status);
    __builtin_unreachable();
}

AUDIT_EXPORT void _Exit(int status)
{
    _exit(status);
}

AUDIT_EXPORT int execv(const char *path, char *const arguments[])
{
    finish_recording();
    return resume_recording(next.execv(path, arguments));
}

AUDIT_EXPORT int execvp(const char *file, char *const arguments[])
{
    finish_recording();
    return resume_recording(next.execvp(file, arguments));
}

AUDIT_EXPORT int execve(const char *path, char *const arguments[], char *const environment[])
{
    finish_recording();
    return resume_recording(next.execve(path, arguments, environment));
}

AUDIT_EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    finish_recording();
    return resume_recording(next.execvpe(file, arguments, environment));
}

AUDIT_EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    finish_recording();
    return resume_recording(next.fexecve(descriptor, arguments, environment));
}

#if __GLIBC_PREREQ(2, 34)
AUDIT_EXPORT int execveat(int folder, const char *path, char *const arguments[],
                          char *const environment[], int flags)
{
    finish_recording();
    return resume_recording(next.execveat(folder, path, arguments, environment, flags));
}
#endif

typedef enum {
    LIST_AT_PATH,
    LIST_BY_SEARCH,
    LIST_WITH_ENVIRONMENT
} ListForm;

static int exec_list(ListForm form, const char *path, const char *first, va_list rest)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 0;
    for (const char *each = first; each != NULL; each = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    finish_recording();
    if (form == LIST_WITH_ENVIRONMENT)
        return resume_recording(next.execve(path, arguments, va_arg(rest, Strings)));
    return resume_recording((form == LIST_BY_SEARCH ? next.execvp : next.execv)(path, arguments));
}

#define DEFINE_LIST_EXEC(name, form)                                \
    AUDIT_EXPORT int name(const char *path, const char *first, ...) \
    {                                                               \
        va_list rest;                                               \
        va_start(rest, first);                                      \
        int result = exec_list(form, path, first, rest);            \
        va_end(rest);                                               \
        return result;                                              \
    }

DEFINE_LIST_EXEC(execl, LIST_AT_PATH)
DEFINE_LIST_EXEC(execlp, LIST_BY_SEARCH)
DEFINE_LIST_EXEC(execle, LIST_WITH_ENVIRONMENT)
