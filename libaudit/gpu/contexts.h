/* Knows each context's device, and gives it an id. The driver reuses a handle after a reset, but an
 * id stands for one life of a context. Thread-safe. */
#ifndef AUDIT_GPU_CONTEXTS_H
#define AUDIT_GPU_CONTEXTS_H

#include "driver.h"

typedef struct {
    CUcontext handle;
    uint32_t id; /* 0 if there is no context */
    uint32_t device;
} Context;

/* With no current context, this gives the device that the thread used last. */
Context contexts_current(void);
Context contexts_describe(CUcontext handle);

/* Returns the context if it has been used, and never asks the driver. */
Context contexts_find(CUcontext handle);
void contexts_forget(CUcontext handle);

#endif
