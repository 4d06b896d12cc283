/* Stacks that are easy to confuse or hard to unwind. */
#include "scenario.h"

#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <ucontext.h>
#include <unistd.h>

#define NOT_A_TAIL_CALL __asm__ volatile("")
#define NOINLINE __attribute__((noinline))

static NOINLINE void shared_helper(size_t bytes)
{
    UPLOAD(bytes);
}

static NOINLINE void with_padding(size_t padding, size_t bytes)
{
    void *unused = alloca(padding);
    __asm__ volatile("" : : "r"(unused));
    shared_helper(bytes);
    NOT_A_TAIL_CALL;
}

/* These differ only in one return address, two frames up. Each moves its own number of bytes. */
static void lookalikes(char **arguments)
{
    (void)arguments;
    for (size_t i = 0; i < 1000; i++) {
        with_padding(64, 1);                /* first lookalike */
        with_padding(64, 2);                /* second lookalike */
        with_padding(16 * (1 + i % 40), 3); /* third lookalike */
    }
}

static NOINLINE void descend(long depth)
{
    if (depth == 0)
        UPLOAD(100); /* deep upload */
    else
        descend(depth - 1);
    NOT_A_TAIL_CALL;
}

static void deep(char **arguments)
{
    descend(strtol(arguments[0], NULL, 10));
}

static void on_own_stack(void)
{
    for (int i = 0; i < 3; i++)
        UPLOAD(100); /* coroutine upload */
}

static void coroutine(char **arguments)
{
    (void)arguments;
    static char stack[1 << 20];
    ucontext_t caller, callee;
    REQUIRE(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    callee.uc_link = &caller;
    makecontext(&callee, on_own_stack, 0);
    REQUIRE(swapcontext(&caller, &callee) == 0);
}

static void *load_plugin(const char *path, void (**function)(void))
{
    void *plugin = dlopen(path, RTLD_NOW);
    REQUIRE(plugin != NULL);
    *function = (void (*)(void))dlsym(plugin, "plugin_upload");
    return plugin;
}

static void *use_plugins(void *paths)
{
    for (int round = 0; round < 50; round++) {
        void (*plugin_upload)(void);
        void *plugin = load_plugin(((char **)paths)[round % 2], &plugin_upload);
        plugin_upload();
        dlclose(plugin);
    }
    return NULL;
}

/* plugins THREADS FIRST SECOND */
static void plugins(char **arguments)
{
    pthread_t threads[8];
    long count = strtol(arguments[0], NULL, 10);
    device_buffer();
    for (long i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, use_plugins, arguments + 1) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* relative-plugin PATH: the loader's name for it means nothing by the time it is called. */
static void relative_plugin(char **arguments)
{
    void (*plugin_upload)(void);
    load_plugin(arguments[0], &plugin_upload);
    REQUIRE(chdir("/") == 0);
    plugin_upload();
}

static void *upload_from_python(void *self, void *argument)
{
    (void)self;
    UPLOAD(7);           /* called from Python */
    ++*(long *)argument; /* a new reference to the argument */
    return argument;
}

#define CALL(library, type, function) ((type)dlsym(library, #function))

/* embedded-python LIBRARY CODE: loaded locally and after CUDA. The code may call upload(x). */
static void embedded_python(char **arguments)
{
    static struct {
        const char *name;
        void *(*function)(void *, void *);
        int flags;
        const char *documentation;
    } methods[2] = {{"upload", upload_from_python, 8 /* one argument */, NULL}};

    UPLOAD(100); /* before Python */
    void *python = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
    REQUIRE(python != NULL);
    CALL(python, void (*)(int), Py_InitializeEx)(0);
    void *module = CALL(python, void *(*)(const char *), PyImport_AddModule)("__main__");
    REQUIRE(CALL(python, int (*)(void *, void *), PyModule_AddFunctions)(module, methods) == 0);
    REQUIRE(CALL(python, int (*)(const char *), PyRun_SimpleString)(arguments[1]) == 0);
    CALL(python, void (*)(void), Py_Finalize)();
    UPLOAD(20); /* after Python */
}

const Scenario stack_scenarios[] = {
    {"lookalikes", lookalikes},
    {"deep", deep},
    {"coroutine", coroutine},
    {"plugins", plugins},
    {"relative-plugin", relative_plugin},
    {"embedded-python", embedded_python},
    {NULL, NULL},
};
