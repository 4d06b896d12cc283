/* The runtime's front: a row for each function of calls.def, for look-up by name. */
#ifndef AUDIT_DRY_TABLE_H
#define AUDIT_DRY_TABLE_H

#include "dry/front/entry.h"

/* Returns NULL if the table has no such call. */
const CallRow *runtime_row_named(const char *name, int major);

/* This row refuses a function of the runtime that the table lacks. */
extern const CallRow unsupported_row;

#endif
