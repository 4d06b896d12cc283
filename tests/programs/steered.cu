// Loops until a kernel has counted to 37. The argument says how the host learns the count.
#include <cstdio>
#include <string>
#include <thread>

constexpr int GOAL = 37;

__global__ void count(int *counter, int *copy)
{
    *copy = ++*counter;
}

static int run(const std::string &way)
{
    int *counter, *device, *host, steps = 0;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&counter, 4);
    cudaMalloc(&device, 64);
    cudaMemset(counter, 0, 4);
    if (way == "managed")
        cudaMallocManaged(&host, 64);
    else
        cudaHostAlloc(&host, 64, way == "mapped" ? cudaHostAllocMapped : 0);
    const bool is_direct = way == "pinned" || way == "mapped" || way == "managed";
    cudaGraph_t graph;
    cudaGraphExec_t replay = nullptr;
    if (way == "graph") {
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        count<<<1, 1, 0, stream>>>(counter, device + 4);
        cudaMemcpyAsync(host + 8, device + 4, 4, cudaMemcpyDeviceToHost, stream);
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&replay, graph);
    }
    for (host[8] = 0; host[8] < GOAL && steps < 1000; steps++) {
        if (way == "graph")
            cudaGraphLaunch(replay, stream);
        else
            count<<<1, 1, 0, stream>>>(counter, is_direct ? host + 8 : device + 4);
        if (way == "blocking")
            cudaMemcpy(host + 8, device + 4, 4, cudaMemcpyDeviceToHost);
        else if (way == "strided")
            cudaMemcpy2DAsync(host, 32, device, 16, 4, 2, cudaMemcpyDeviceToHost, stream);
        else if (!is_direct && way != "graph")
            cudaMemcpyAsync(host + 8, device + 4, sizeof(int), cudaMemcpyDeviceToHost, stream);
        cudaStreamSynchronize(stream);
    }
    return steps;
}

int main(int, char **argv)
{
    const std::string way = argv[1];
    int steps = 0, others = GOAL;
    std::thread other([&] { others = way == "threads" ? run(way) : GOAL; });
    steps = run(way);
    other.join();
    printf("%d steps\n", others == GOAL ? steps : -1);
}
