/* Refuses the driver API. This library has the driver's soname, so whatever it cannot stand in for
 * (cuBLAS, a stripped runtime, a direct call) ends up here and never at a GPU. */
#ifndef AUDIT_DRY_REFUSALS_H
#define AUDIT_DRY_REFUSALS_H

#include "dry/front/entry.h"

/* This row refuses a function of a real driver that was opened by its path. */
extern const CallRow driver_row;

/* Says why a runtime was found but not redirected, for the caveat when that runtime asks for the
 * driver. It is NULL if there was none. */
extern _Atomic(const char *) runtime_obstacle;

#endif
