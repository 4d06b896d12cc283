#include "errors.h"

#include "recorder/recorder.h"

#include <stdio.h>

typedef struct {
    int code;
    const char *name; /* NULL ends a table */
} ErrorName;

#define X(name, code) {code, #name},
static const ErrorName driver_errors[] = {
#include "driver_errors.inc"
    {0, NULL}};
static const ErrorName runtime_errors[] = {
#include "runtime_errors.inc"
    {0, NULL}};
#undef X

static uint32_t error_name(const ErrorName *table, int code)
{
    for (; table->name != NULL; table++)
        if (table->code == code)
            return recorder_string(table->name);
    char name[32];
    (void)snprintf(name, sizeof name, "CUDA error %d", code);
    return recorder_string(name);
}

uint32_t error_driver_name(int code)
{
    return error_name(driver_errors, code);
}

uint32_t error_runtime_name(int code)
{
    return error_name(runtime_errors, code);
}
