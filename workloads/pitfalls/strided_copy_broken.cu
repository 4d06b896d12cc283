// One field of an array of records is filled by a 2D copy whose rows are four bytes long.

#include "workloads/pitfalls/lesson.h"

constexpr size_t FIELDS = 4;
constexpr unsigned THREADS = 256;

__global__ void add_first_field(float *sum, const float *records)
{
    const size_t i = blockIdx.x * THREADS + threadIdx.x;
    sum[i] += records[i * FIELDS];
}

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 20);
    float *values, *d_records;
    CHECK(cudaMallocHost(&values, BYTES));
    CHECK(cudaMalloc(&d_records, FIELDS * BYTES));
    fill_input(values);
    CHECK(cudaFuncSetCacheConfig(add_first_field, cudaFuncCachePreferNone)); // This loads it.

    start_timer(lesson);
    const size_t pitch = FIELDS * sizeof(float);
    CHECK(cudaMemcpy2D(d_records, pitch, values, 4, 4, COUNT, cudaMemcpyHostToDevice)); // PITFALL
    for (int step = 0; step < lesson.steps; step++)
        add_first_field<<<COUNT / THREADS, THREADS>>>(lesson.d_sum, d_records);
    stop_timer(lesson);

    CHECK(cudaFree(d_records));
    CHECK(cudaFreeHost(values));
    return end_lesson(lesson, lesson.steps);
}
