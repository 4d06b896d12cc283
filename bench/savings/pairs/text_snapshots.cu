// Each snapshot of a field is written as text, one number at a time.

#include "pair.h"

#include <numeric>

constexpr int STEPS = 40, COUNT = 1 << 15, THREADS = 256;

__global__ void relax(float *values)
{
    float &value = values[blockIdx.x * THREADS + threadIdx.x];
    for (int i = 0; i < 100000; i++)
        value = value * 0.999999F + 1e-5F;
}

void program(bool fixed)
{
    float *field, *d_field;
    CHECK(cudaMallocHost(&field, COUNT * sizeof(float)));
    CHECK(cudaMalloc(&d_field, COUNT * sizeof(float)));
    CHECK(cudaMemset(d_field, 0, COUNT * sizeof(float)));
    FILE *file = tmpfile();
    CHECK(file != nullptr ? cudaSuccess : cudaErrorFileNotFound);

    pair_start();
    for (int step = 0; step < STEPS; step++) {
        relax<<<COUNT / THREADS, THREADS>>>(d_field);
        CHECK(cudaMemcpy(field, d_field, COUNT * sizeof(float), cudaMemcpyDeviceToHost));
        if (fixed)
            fwrite(field, sizeof(float), COUNT, file);
        for (int i = 0; !fixed && i < COUNT; i++)
            fprintf(file, "%.8e\n", field[i]); // PITFALL
    }
    pair_stop(std::accumulate(field, field + COUNT, 0.0));
    fclose(file);
    CHECK(cudaFree(d_field));
    CHECK(cudaFreeHost(field));
}
