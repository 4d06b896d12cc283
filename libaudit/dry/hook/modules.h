/* Finds each copy of the CUDA runtime as it is loaded, static or shared, and redirects it. */
#ifndef AUDIT_DRY_MODULES_H
#define AUDIT_DRY_MODULES_H

#include <stdbool.h>

/* Why a runtime was found and left alone; NULL if none was. */
const char *modules_obstacle(void);

/* False if a library may have registered its kernels before its runtime was redirected. */
bool modules_are_seen_early(void);

#endif
