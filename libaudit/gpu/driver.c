#include "driver.h"

#include "recorder/paths.h"

#include <string.h>

HOT_DATA Driver driver;

static bool bind(const Module *module, const char *name, void *pointer)
{
    const uintptr_t address = module_symbol(module, name).start;
    memcpy(pointer, &address, sizeof address);
    return address != 0;
}

void driver_bind(const Module *module)
{
    driver.missing = NULL;
#define NEED(name)                          \
    if (!bind(module, #name, &driver.name)) \
        driver.missing = #name;
#define NEED_TYPED(name, parameters) NEED(name)
#define WANT(name, parameters) (void)bind(module, #name, &driver.name);
    DRIVER_FUNCTIONS(NEED)
    VERSIONED_FUNCTIONS(NEED_TYPED)
    NEWER_FUNCTIONS(WANT)
}
