// Jacobi iteration on a Poisson problem, until the update is small. The loop ends on a number that
// a kernel computes, so a dry run follows it only with saved results.

#include "workloads/common/check.h"
#include "workloads/common/options.h"
#include "workloads/common/outcome.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

constexpr int THREADS = 256;
constexpr int SWEEPS_PER_CHECK = 10;
constexpr int MOST_SWEEPS = 100000;
constexpr float SCREENING = 0.05F; // This term makes the sweeps converge at any size.
constexpr float TOLERANCE = 1e-4F;

// A float that is not negative has the same order as its bits.
__global__ void sweep(float *next, const float *field, int size, int *largest_update)
{
    const int cell = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    const int x = cell % size, y = cell / size;
    if (x == 0 || y == 0 || x == size - 1 || y >= size - 1)
        return;
    const float around =
        field[cell - 1] + field[cell + 1] + field[cell - size] + field[cell + size];
    next[cell] = (around + 1) / (4 + SCREENING);
    if (largest_update != nullptr)
        atomicMax(largest_update, __float_as_int(fabsf(next[cell] - field[cell])));
}

int main(int argc, char **argv)
{
    int size = 512, peek = 0;
    parse_options(argc, argv, "Solves a screened Poisson problem by Jacobi iteration.",
                  {{"--size", "cells along each side", &size, 3, 20000},
                   {"--peek", "download the field at every check, which is the mistake", &peek}});
    const int cells = size * size, blocks = (cells + THREADS - 1) / THREADS;
    const size_t bytes = cells * sizeof(float);
    auto *field = static_cast<float *>(host_memory(bytes));
    float *d_field, *d_next;
    int *d_update;
    CHECK(cudaMalloc(&d_field, bytes));
    CHECK(cudaMalloc(&d_next, bytes));
    CHECK(cudaMalloc(&d_update, sizeof *d_update));
    CHECK(cudaMemset(d_field, 0, bytes));
    CHECK(cudaMemset(d_next, 0, bytes));

    int sweeps = 0;
    float update = 1;
    while (update > TOLERANCE && sweeps < MOST_SWEEPS) {
        CHECK(cudaMemset(d_update, 0, sizeof *d_update));
        for (int i = 1; i <= SWEEPS_PER_CHECK; i++, sweeps++) {
            sweep<<<blocks, THREADS>>>(d_next, d_field, size,
                                       i == SWEEPS_PER_CHECK ? d_update : nullptr);
            std::swap(d_field, d_next);
        }
        CHECK(cudaMemcpy(&update, d_update, sizeof update, cudaMemcpyDeviceToHost));
        if (peek)
            CHECK(cudaMemcpy(field, d_field, cells * sizeof *field, cudaMemcpyDeviceToHost));
    }
    CHECK(cudaMemcpy(field, d_field, bytes, cudaMemcpyDeviceToHost));
    printf("sweeps: %d\n", sweeps);

    CHECK(cudaFree(d_field));
    CHECK(cudaFree(d_next));
    CHECK(cudaFree(d_update));
    free(field);
    return print_check(update, TOLERANCE);
}
