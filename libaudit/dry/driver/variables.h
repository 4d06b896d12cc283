/* Reads the sizes of a module's variables from its code. */
#ifndef AUDIT_DRY_DRIVER_VARIABLES_H
#define AUDIT_DRY_DRIVER_VARIABLES_H

#include <stdbool.h>
#include <stddef.h>

/* The name is not terminated. */
typedef void VariableTaker(void *self, const char *name, size_t length, size_t bytes);

/* Returns false for a fat binary, whose parts may be compressed. */
bool image_list_variables(const char *image, VariableTaker *take, void *self);

#endif
