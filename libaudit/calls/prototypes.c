/* Holds each row's parameters against the toolkit's own prototype. It makes no code. */

/* With these, cuda.h declares every version of a function under its own name. */
#define __CUDA_API_VERSION_INTERNAL /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c) */
#define CUDA_ENABLE_DEPRECATED

#include "table.h"

/* These two have a header of their own, which not every toolkit installs. */
CUresult cuProfilerStart(void), cuProfilerStop(void);

#if CUDA_VERSION < 13020
#define CALL_13_2(...)
#endif
#define CALL(name, runtime, action, form, request, ...)                                   \
    _Static_assert(_Generic(name, CUresult(*)(PARAMETERS(__VA_ARGS__)) : 1, default : 0), \
                   #name " differs from cuda.h");
#include "calls.def"
