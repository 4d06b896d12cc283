/* Refuses the driver API. This library has the driver's soname, so whatever it cannot stand in for
 * (cuBLAS, a stripped runtime, a direct call) ends up here and never at a GPU. */
#ifndef AUDIT_DRY_REFUSALS_H
#define AUDIT_DRY_REFUSALS_H

/* Records the caveat that fits the caller, and returns CUDA_ERROR_NO_DEVICE. */
int driver_refuse(const char *function, const void *caller);

#endif
