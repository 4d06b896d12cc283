/* Finds each copy of the CUDA runtime and of NVIDIA's libraries as it is loaded, static or shared,
 * and redirects it. */
#include "dry/driver/stand_ins.h"
#include "dry/driver/table.h"
#include "dry/runtime/table.h"
#include "dry/vendor/table.h"
#include "loading/symbol_table.h"
#include "loading/watch.h"
#include "redirect.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_api_prefix(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 && name[length] >= 'A' && name[length] <= 'Z';
}

/* What a module's symbols say that it holds. */
typedef struct {
    size_t functions;
    uint8_t *runtime; /* Each of these is one function of that library, or NULL. */
    uint8_t *driver;
    int major, version;
} Survey;

static Survey survey(const SymbolTable *table)
{
    Survey found = {.major = 13};
    bool has_texture_references = false;
    FunctionSymbol function, version_query = {0};
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function); found.functions++) {
        if (strcmp(function.name, "__cudaPopCallConfiguration") == 0)
            found.runtime = function.code;
        else if (strcmp(function.name, "cudaRuntimeGetVersion") == 0)
            version_query = function;
        else if (strcmp(function.name, "cuInit") == 0)
            found.driver = function.code;
        else if (strcmp(function.name, "cudaGetDeviceProperties_v2") == 0)
            found.major = 12;
        else if (strcmp(function.name, "cudaBindTexture") == 0)
            has_texture_references = true;
    }
    if (has_texture_references)
        found.major = 11;
    found.version = version_in_code(version_query.code, version_query.bytes, found.major);
    return found;
}

static Redirection describe(const FunctionSymbol *function)
{
    Redirection result = {
        .code = function->code, .bytes = function->bytes, .entry.code = function->code};
    entry_set_name(&result.entry, function->name);
    return result;
}

static Redirection describe_in_runtime(const FunctionSymbol *function, const Survey *found)
{
    Redirection result = describe(function);
    result.entry.major = found->major;
    result.entry.version = found->version;
    result.entry.row = runtime_row_named(result.entry.name, found->major);
    return result;
}

/* A program may have a cudaSomething of its own. The runtime is one object file, so a function is
 * the runtime's if it lies between two that the table knows. Any that this misses goes on to ask
 * for the driver, and is refused there. */
static size_t list_runtime(const SymbolTable *table, const Survey *found, Redirection *list)
{
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    size_t count = 0;
    FunctionSymbol function;
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function);) {
        list[count] = describe_in_runtime(&function, found);
        if (list[count].entry.row) {
            low = (uintptr_t)function.code < low ? (uintptr_t)function.code : low;
            high = (uintptr_t)function.code > high ? (uintptr_t)function.code : high;
            count++;
        }
    }
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function);) {
        if (!has_api_prefix(function.name, "cuda") || strchr(function.name, '.') ||
            (uintptr_t)function.code < low || (uintptr_t)function.code > high)
            continue;
        Redirection other = describe_in_runtime(&function, found);
        if (!other.entry.row) {
            other.entry.row = &unsupported_row;
            list[count++] = other;
        }
    }
    return count;
}

/* A real driver gets in only if it is opened by another name than its soname. Then all of its
 * functions become ours. */
static size_t list_others(const SymbolTable *table, bool is_driver, const char *file_name,
                          Redirection *list)
{
    size_t count = 0;
    FunctionSymbol function;
    for (size_t cursor = 0; symbol_table_next(table, &cursor, &function);) {
        if (strchr(function.name, '.') || function.bytes < SHORTEST_REDIRECTED_BYTES)
            continue;
        list[count] = describe(&function);
        list[count].entry.row = is_driver && has_api_prefix(function.name, "cu")
                                    ? driver_row_named(list[count].entry.name)
                                    : vendor_row_named(function.name, file_name);
        count += list[count].entry.row != NULL;
    }
    return count;
}

static void redirect_module(const SymbolTable *table, bool may_be_driver, const char *file_name)
{
    Survey found = survey(table);
    if (found.functions == 0 || (found.runtime && is_redirected(found.runtime)))
        return;
    if (found.runtime && found.major < 12) {
        runtime_obstacle = "it is older than CUDA 12";
        return;
    }
    Redirection *list = calloc(found.functions + 1, sizeof *list);
    if (!list) {
        runtime_obstacle = "memory ran out";
        return;
    }
    size_t count = found.runtime ? list_runtime(table, &found, list) : 0;
    count += list_others(table, may_be_driver && found.driver && !found.runtime, file_name,
                         list + count);
    const char *failure = count > 0 ? redirect_functions(list, count) : NULL;
    if (failure)
        runtime_obstacle = failure;
    if (failure && found.driver) /* Then the real driver must find no GPU. */
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
    if (failure || count == 0)
        free(list);
} /* NOLINT(clang-analyzer-unix.Malloc): the redirected code keeps the list */

void loading_inspect(const struct dl_phdr_info *module)
{
    /* A runtime has to open the driver, so most modules are ruled out without a system call. */
    bool may_be_driver = module_mentions(module, "libcuda.so.1");
    bool is_ours = may_be_driver && module_mentions(module, "audit_dry_run_library");
    SymbolTable table;
    if (is_ours || !(may_be_driver || module_mentions(module, "dlopen")) ||
        !symbol_table_open(&table, module))
        return;
    const char *slash = strrchr(module->dlpi_name, '/');
    redirect_module(&table, may_be_driver, slash ? slash + 1 : module->dlpi_name);
    symbol_table_close(&table);
}

AUDIT_EXPORT const char audit_dry_run_library = 1;
