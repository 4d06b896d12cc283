/* A steady loop. Its argument names one way to make it worse without a new copy or wait. */
#include <cstdlib>
#include <cstring>

enum {
    CELLS = 1 << 22,
    BYTES = CELLS * sizeof(float),
    STEPS = 10,
    LAUNCHES = 4
};

static const char *fault;

static bool has(const char *name)
{
    return strcmp(fault, name) == 0;
}

__global__ void add_one(float *cells)
{
    cells[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

static void launch(float *cells, cudaStream_t stream)
{
    add_one<<<CELLS / 256, 256, 0, stream>>>(cells);
}

static void launch_several(float *cells, cudaStream_t stream)
{
    for (int i = 0; i < LAUNCHES; i++)
        launch(cells, stream);
}

static void prefetch(float *shared, cudaStream_t stream)
{
#if CUDART_VERSION >= 13000
    cudaMemPrefetchAsync(shared, BYTES, {cudaMemLocationTypeDevice, 0}, 0, stream);
#else
    cudaMemPrefetchAsync(shared, BYTES, 0, stream);
#endif
}

int main(int count, char **words)
{
    fault = count > 1 ? words[1] : "";
    float *field, *pinned, *shared;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&field, has("memory") ? 8 * BYTES : BYTES);
    cudaMallocHost(&pinned, BYTES);
    cudaMallocManaged(&shared, BYTES);
    memset(shared, 0, BYTES);
    float *pageable = static_cast<float *>(calloc(BYTES, 1));

    cudaGraph_t graph;
    cudaGraphExec_t several;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch_several(field, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&several, graph, 0);

    for (int step = 0; step < STEPS; step++) {
        const float *source = has("pageable") ? pageable : pinned;
        cudaMemcpyAsync(field, source, BYTES, cudaMemcpyHostToDevice, stream);
        launch(has("pinned") ? pinned : field, has("stream") ? nullptr : stream);
        launch(shared, stream);
        if (has("graph"))
            launch_several(field, stream);
        else
            cudaGraphLaunch(several, stream);
        if (has("launches"))
            launch(field, stream);
        if (has("memset"))
            cudaMemsetAsync(field, 0, BYTES, stream);
        if (has("prefetch"))
            prefetch(shared, stream);
        size_t free_bytes, all_bytes;
        if (has("query"))
            cudaMemGetInfo(&free_bytes, &all_bytes);
        cudaDeviceSynchronize();
        if (has("migrations"))
            memset(shared, 0, BYTES);
    }
    if (!has("leak"))
        cudaFree(field);
    cudaFree(shared);
    cudaFreeHost(pinned);
    free(pageable);
    return cudaGetLastError() != cudaSuccess;
}
