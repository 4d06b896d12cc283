#include "python_builds.h"

#include "paths.h"
#include "records.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MARKER_SYMBOL "_PyEval_EvalFrameDefault"
#define TYPE_SIZE_OFFSET 32

/* clang-format off */
static HOT_DATA PythonLayout layouts[] = {
    /*   thread        frame                     code                                             text */
    { 9, 24, NO_FIELD, 24, 32, 104, 1, NO_FIELD, 40, NO_FIELD, 104, 112, 120, NO_FIELD, NO_FIELD, 48, 72},
    {10, 24, NO_FIELD, 24, 32,  96, 2, NO_FIELD, 40, NO_FIELD, 104, 112, 120, NO_FIELD, NO_FIELD, 48, 72},
    {11, 56,        8, 48, 32,  56, 0,       69, 72, NO_FIELD, 112, 120, 136,      168,      184, 48, 72},
    {12, 56,        0,  8,  0,  56, 0,       70, 68,       92, 112, 120, 136,      176,      192, 40, 56},
    {13, 72, NO_FIELD,  8,  0,  56, 0,       70, 68,       92, 112, 120, 136,      184,      200, 40, 56},
    {14, 72, NO_FIELD,  8,  0,  56, 0,       74, 68,       92, 112, 120, 136,      192,      208, 40, 56},
    {15, 72, NO_FIELD,  8,  0,  56, 0,       74, 68,       92, 112, 120, 136,      192,      208, 40, 56},
};
/* clang-format on */

#define LAYOUT_COUNT (sizeof layouts / sizeof *layouts)

typedef struct {
    unsigned major;
    unsigned minor;
    bool is_prerelease;
} PythonVersion;

static const Python *_Atomic found;
static _Atomic uint64_t found_generation;

/* Takes the first definition, as the loader would choose: a program may hold its own copy of a
 * type. */
static SELDOM uintptr_t symbol(const char *name)
{
    Module module;
    return module_exporting(name, &module) ? module_symbol(&module, name).start : 0;
}

static PythonVersion find_version(void)
{
    const unsigned long *number = (const unsigned long *)symbol("Py_Version");
    if (number != NULL)
        return (PythonVersion){(*number >> 24) & 0xff, (*number >> 16) & 0xff,
                               (*number & 0xf0) < 0xc0};
    const char *(*get_text)(void) = (const char *(*)(void))symbol("Py_GetVersion");
    PythonVersion version = {0, 0, false};
    if (get_text != NULL) {
        char *rest;
        version.major = (unsigned)strtoul(get_text(), &rest, 10);
        version.minor = *rest == '.' ? (unsigned)strtoul(rest + 1, NULL, 10) : 0;
    }
    return version;
}

/* Free-threaded builds and those that trace references have a longer header on every object. */
static bool has_layout(uintptr_t code_type, const PythonLayout *layout)
{
    return code_type != 0 &&
           *(const uintptr_t *)(code_type + OBJECT_TYPE) == symbol("PyType_Type") &&
           (layout->code_instructions == NO_FIELD ||
            *(const size_t *)(code_type + TYPE_SIZE_OFFSET) == layout->code_instructions);
}

static bool is_only_python(const Module *module)
{
    char program[PATH_MAX] = "";
    const char *path = module->name;
    if (path[0] == '\0' && readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        path = program;
    const char *name = basename(path);
    return strncmp(name, "python", strlen("python")) == 0 ||
           strncmp(name, "libpython", strlen("libpython")) == 0;
}

/* Threads that detect Python at once each store an equal copy, so none has to wait for another. */
static void publish(const Python *python)
{
    static HOT_DATA Python copies[16];
    static atomic_uint copy_count;
    unsigned index = atomic_fetch_add(&copy_count, 1);
    if (index < sizeof copies / sizeof *copies) {
        copies[index] = *python;
        atomic_store(&found_generation, modules_generation());
        atomic_store(&found, &copies[index]);
    }
}

void python_detect(void)
{
    Module module;
    if (python_found() != NULL || !module_exporting(MARKER_SYMBOL, &module) ||
        !module_at(module.range.start, &module))
        return;
    Python python = {
        .is_initialized = (int (*)(void))symbol("Py_IsInitialized"),
        .this_thread_state = (const char *(*)(void))symbol("PyGILState_GetThisThreadState"),
        .line_at = (int (*)(const char *, int))symbol("PyCode_Addr2Line"),
        .code_type = symbol("PyCode_Type"),
        .bytes_type = symbol("PyBytes_Type"),
        .module = module.range,
        .evaluator = module_symbol(&module, MARKER_SYMBOL),
        .module_is_only_python = is_only_python(&module),
    };
    PythonVersion version = find_version();
    for (size_t i = 0; i < LAYOUT_COUNT && version.major == 3 && !version.is_prerelease; i++)
        if (layouts[i].minor_version == version.minor && has_layout(python.code_type, &layouts[i]))
            python.layout = &layouts[i];

    if (python.layout != NULL && python.is_initialized != NULL &&
        python.this_thread_state != NULL && python.line_at != NULL)
        publish(&python);
    else
        recorder_caveat(CAVEAT_PYTHON_UNKNOWN, 0,
                        "this build of Python %u.%u cannot be read, so sites are native frames; "
                        "for Python lines use a released CPython 3.%u to 3.%u that has the GIL",
                        version.major, version.minor, layouts[0].minor_version,
                        layouts[LAYOUT_COUNT - 1].minor_version);
}

const Python *python_found(void)
{
    const Python *python = atomic_load(&found);
    if (python == NULL)
        return NULL;
    uint64_t generation = modules_generation();
    if (generation != atomic_load(&found_generation)) {
        if (symbol(MARKER_SYMBOL) != python->evaluator.start)
            return NULL;
        atomic_store(&found_generation, generation);
    }
    return python;
}
