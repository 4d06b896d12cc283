/* Modules and links. No code is run, so any name is a kernel. */
#include "dry/model/kernels.h"
#include "dry/model/memory.h"
#include "stand_ins.h"
#include "variables.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Symbol {
    struct Symbol *next;
    size_t bytes;  /* This is 0 for a kernel. */
    char *address; /* A variable gets its memory when it is first asked for. */
    char name[];
} Symbol;

/* A link is one too, and is its own image. */
typedef struct {
    Symbol *symbols;
    bool has_unread_code;
} Module;

static Symbol *add_symbol(Module *module, const char *name, size_t length, size_t bytes)
{
    Symbol *symbol = calloc(1, sizeof *symbol + length + 1);
    if (symbol) {
        *symbol = (Symbol){.next = module->symbols, .bytes = bytes};
        memcpy(symbol->name, name, length);
        module->symbols = symbol;
    }
    return symbol;
}

static void add_variable(void *module, const char *name, size_t length, size_t bytes)
{
    (void)add_symbol(module, name, length, bytes);
}

static Symbol *find_symbol(const Module *module, const char *name)
{
    Symbol *symbol = module->symbols;
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = symbol->next;
    return symbol;
}

Status load_module(Handle *handle, const void *image)
{
    if (!handle || !image)
        return STATUS_INVALID_VALUE;
    const Module *link = handle_find(HANDLE_MODULE, image);
    Module *module = *handle = handle_new(HANDLE_MODULE, sizeof *module);
    if (!module)
        return STATUS_OUT_OF_MEMORY;
    for (const Symbol *each = link ? link->symbols : NULL; each; each = each->next)
        add_variable(module, each->name, strlen(each->name), each->bytes);
    module->has_unread_code =
        link ? link->has_unread_code : !image_list_variables(image, add_variable, module);
    return STATUS_OK;
}

Status load_module_file(Handle *handle, const char *path)
{
    const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return CUDA_ERROR_FILE_NOT_FOUND;
    const off_t bytes = lseek(file, 0, SEEK_END);
    char *image = bytes > 0 ? calloc((size_t)bytes + 1, 1) : NULL;
    const Status error = image && pread(file, image, (size_t)bytes, 0) == bytes
                             ? load_module(handle, image)
                             : CUDA_ERROR_INVALID_IMAGE;
    free(image);
    close(file);
    return error;
}

Status unload_module(Handle handle)
{
    Module *module = handle_find(HANDLE_MODULE, handle);
    if (!module)
        return STATUS_INVALID_HANDLE;
    for (Symbol *each = module->symbols, *next; each; each = next) {
        next = each->next;
        if (each->address && memory_starting_at(each->address))
            memory_release(memory_starting_at(each->address));
        free(each);
    }
    handle_free(HANDLE_MODULE, module);
    return STATUS_OK;
}

Status get_function(const void **function, Handle handle, const char *name)
{
    if (!name)
        return kernel_find(handle) ? GIVE(function, handle) : STATUS_INVALID_HANDLE;
    Module *module = handle_find(HANDLE_MODULE, handle);
    if (!module)
        return STATUS_INVALID_HANDLE;
    const Symbol *symbol = find_symbol(module, name);
    if (!symbol && !(symbol = add_symbol(module, name, strlen(name), 0)))
        return STATUS_OUT_OF_MEMORY;
    kernel_register(symbol, name);
    return GIVE(function, symbol);
}

Status get_global(void **address, size_t *bytes, Handle handle, const char *name)
{
    const Module *module = handle_find(HANDLE_MODULE, handle);
    if (!module || !name)
        return STATUS_INVALID_HANDLE;
    Symbol *symbol = find_symbol(module, name);
    if (!symbol || symbol->bytes == 0)
        return module->has_unread_code ? call_unsupported(&this_call, "a variable in a fat binary")
                                       : CUDA_ERROR_NOT_FOUND;
    if (!symbol->address) {
        const Allocation *memory = memory_allocate(&this_call, MEMORY_DEVICE, OWNER_VARIABLE,
                                                   current_device, symbol->bytes);
        if (!memory)
            return STATUS_OUT_OF_MEMORY;
        symbol->address = memory->start;
    }
    (void)GIVE(address, symbol->address);
    (void)GIVE(bytes, symbol->bytes);
    return STATUS_OK;
}

Status create_link(Handle *link)
{
    return GIVE(link, handle_new(HANDLE_MODULE, sizeof(Module)));
}

Status add_to_link(Handle handle, CUjitInputType type, const char *data, size_t bytes)
{
    Module *link = handle_find(HANDLE_MODULE, handle);
    if (!link || !data)
        return STATUS_INVALID_HANDLE;
    char *text = type == CU_JIT_INPUT_PTX ? strndup(data, bytes) : NULL;
    link->has_unread_code |= (!text && type != CU_JIT_INPUT_CUBIN) ||
                             !image_list_variables(text ? text : data, add_variable, link);
    free(text);
    return STATUS_OK;
}

Status complete_link(Handle link, void **image, size_t *bytes)
{
    (void)GIVE(bytes, sizeof(Module));
    return handle_find(HANDLE_MODULE, link) ? GIVE(image, link) : STATUS_INVALID_HANDLE;
}
