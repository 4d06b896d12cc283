/* The front of the driver API. This library has the driver's soname, so no call reaches a GPU. */
#ifndef AUDIT_DRY_DRIVER_TABLE_H
#define AUDIT_DRY_DRIVER_TABLE_H

#include "dry/front/entry.h"

/* `name` has no _ptsz or _ptds. A function that the table lacks gets a row that refuses it. */
const CallRow *driver_row_named(const char *name);

#endif
