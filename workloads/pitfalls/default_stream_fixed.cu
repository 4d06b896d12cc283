// Each chunk's kernel is on that chunk's stream, so one lane computes while the other copies.

#include "workloads/pitfalls/lesson.h"

constexpr int LANES = 2;
constexpr unsigned THREADS = 256;

__global__ void refine(float *chunk)
{
    float value = chunk[blockIdx.x * THREADS + threadIdx.x];
    for (int i = 0; i < 3000; i++)
        value = value * 0.999F + 0.5F;
    chunk[blockIdx.x * THREADS + threadIdx.x] = value;
}

int main(int argc, char **argv)
{
    Lesson lesson = begin_lesson(argc, argv, 48);
    float *chunks, *d_chunks[LANES];
    cudaStream_t lanes[LANES];
    CHECK(cudaMallocHost(&chunks, lesson.steps * BYTES));
    for (size_t i = 0; i < lesson.steps * COUNT; i++)
        chunks[i] = static_cast<float>(i % 1000003);
    for (int lane = 0; lane < LANES; lane++) {
        CHECK(cudaMalloc(&d_chunks[lane], BYTES));
        CHECK(cudaStreamCreate(&lanes[lane]));
    }
    refine<<<1, THREADS>>>(d_chunks[0]);

    start_timer(lesson);
    for (int step = 0; step < lesson.steps; step++) {
        float *chunk = chunks + step * COUNT, *d_chunk = d_chunks[step % LANES];
        cudaStream_t lane = lanes[step % LANES];
        CHECK(cudaMemcpyAsync(d_chunk, chunk, BYTES, cudaMemcpyHostToDevice, lane));
        refine<<<COUNT / THREADS, THREADS, 0, lane>>>(d_chunk);
        CHECK(cudaMemcpyAsync(chunk, d_chunk, BYTES, cudaMemcpyDeviceToHost, lane));
    }
    stop_timer(lesson);

    for (float *d_chunk : d_chunks)
        CHECK(cudaFree(d_chunk));
    CHECK(cudaFreeHost(chunks));
    add(lesson.d_sum, lesson.d_input);
    return end_lesson(lesson, 1);
}
