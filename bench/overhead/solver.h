// A solver of short kernels with a wait after each: conjugate gradients on a 512 x 512 grid.
#ifndef AUDIT_BENCH_SOLVER_H
#define AUDIT_BENCH_SOLVER_H

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call) check(call, #call)

inline void check(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "overhead_calls: %s: %s\n", call, cudaGetErrorString(error));
    _Exit(EXIT_FAILURE);
}

// Five launches, five waits and two downloads of a scalar.
void solver_iterate();

#endif
