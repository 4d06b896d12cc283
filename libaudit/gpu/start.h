/* Starts recording when the program starts CUDA. */
#ifndef AUDIT_GPU_START_H
#define AUDIT_GPU_START_H

#include <cuda.h>

/* The wrapper of cuInit calls the real function through this. */
CUresult start_through(CUresult (*real)(unsigned), unsigned flags);

#endif
