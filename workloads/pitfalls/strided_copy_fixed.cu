// The values cross as one flat block, and a kernel spreads them over the records.

#include "workloads/pitfalls/lesson.h"

constexpr size_t FIELDS = 4;
constexpr unsigned THREADS = 256;

__global__ void add_first_field(float *sum, const float *records)
{
    const size_t i = blockIdx.x * THREADS + threadIdx.x;
    sum[i] += records[i * FIELDS];
}

__global__ void set_first_field(float *records, const float *values)
{
    const size_t i = blockIdx.x * THREADS + threadIdx.x;
    records[i * FIELDS] = values[i];
}

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 20);
    float *values, *d_records, *d_flat;
    CHECK(cudaMallocHost(&values, BYTES));
    CHECK(cudaMalloc(&d_records, FIELDS * BYTES));
    CHECK(cudaMalloc(&d_flat, BYTES));
    fill_input(values);
    CHECK(cudaFuncSetCacheConfig(add_first_field, cudaFuncCachePreferNone)); // This loads it.
    CHECK(cudaFuncSetCacheConfig(set_first_field, cudaFuncCachePreferNone)); // This loads it.

    start_timer(lesson);
    CHECK(cudaMemcpy(d_flat, values, BYTES, cudaMemcpyHostToDevice));
    set_first_field<<<COUNT / THREADS, THREADS>>>(d_records, d_flat);
    for (int step = 0; step < lesson.steps; step++)
        add_first_field<<<COUNT / THREADS, THREADS>>>(lesson.d_sum, d_records);
    stop_timer(lesson);

    CHECK(cudaFree(d_flat));
    CHECK(cudaFree(d_records));
    CHECK(cudaFreeHost(values));
    return end_lesson(lesson, lesson.steps);
}
