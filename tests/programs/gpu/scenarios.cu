// Each kind of runtime call, with counts and sizes that tests know by arithmetic. Nothing here
// depends on a kernel's results unless it says so, so that a dry run makes the same calls.
#include "scenarios.h"

#include <chrono>
#include <cuda_runtime.h>
#include <thread>
#include <vector>

// What the headers rename the plain functions to under --default-stream per-thread.
extern "C" {
cudaError_t cudaMemcpy_ptds(void *, const void *, size_t, cudaMemcpyKind);
cudaError_t cudaMemcpyAsync_ptsz(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t);
cudaError_t cudaMemset_ptds(void *, int, size_t);
cudaError_t cudaLaunchKernel_ptsz(const void *, dim3, dim3, void **, size_t, cudaStream_t);
cudaError_t cudaStreamSynchronize_ptsz(cudaStream_t);
}

// Their header is in a package of its own.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__device__ char table[4096];
__constant__ char coefficients[256];

__global__ void touch(char *bytes, size_t count)
{
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        bytes[i] += 1;
}

#if CUDART_VERSION >= 13000
__global__ void count_down(cudaGraphConditionalHandle handle, int *left)
{
    cudaGraphSetConditional(handle, --*left > 0);
}
#endif

namespace
{

constexpr size_t KIB = 1024, MIB = 1024 * KIB, LARGE = 64 * MIB;
constexpr auto H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost,
               D2D = cudaMemcpyDeviceToDevice, ANY = cudaMemcpyDefault;

char *host, *pinned, *device, *other;
cudaStream_t stream;

void set_up(size_t bytes = 2 * MIB)
{
    host = static_cast<char *>(calloc(1, bytes));
    CHECK(cudaMallocHost(&pinned, bytes));
    CHECK(cudaMalloc(&device, bytes));
    CHECK(cudaMalloc(&other, bytes));
    CHECK(cudaStreamCreate(&stream));
}

void finish()
{
    CHECK(cudaDeviceSynchronize()); // @finish
}

void allocations()
{
    void *plain, *pitched, *locked, *mapped, *managed, *pooled;
    size_t pitch;
    cudaArray_t array, volume;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    alignas(4096) static char registered[8192];
    CHECK(cudaFree(nullptr));
    CHECK(cudaMalloc(&plain, 1000));                                       // @malloc
    CHECK(cudaMallocPitch(&pitched, &pitch, 1000, 10));                    // @malloc-pitch
    CHECK(cudaMallocHost(&locked, 2000));                                  // @malloc-host
    CHECK(cudaHostAlloc(&mapped, 3000, cudaHostAllocMapped));              // @host-alloc
    CHECK(cudaHostRegister(registered, sizeof registered, 0));             // @register
    CHECK(cudaMallocManaged(&managed, 4000));                              // @malloc-managed
    CHECK(cudaMallocAsync(&pooled, 5000, nullptr));                        // @malloc-async
    CHECK(cudaMallocArray(&array, &format, 64, 8));                        // @malloc-array
    CHECK(cudaMalloc3DArray(&volume, &format, make_cudaExtent(16, 8, 2))); // @malloc-volume
    CHECK(cudaFree(pitched));                                              // @free-pitch
    CHECK(cudaFreeHost(locked));                                           // @free-host
    CHECK(cudaFreeHost(mapped));                                           // @free-mapped
    CHECK(cudaHostUnregister(registered));                                 // @unregister
    CHECK(cudaFree(managed));                                              // @free-managed
    CHECK(cudaFreeAsync(pooled, nullptr));                                 // @free-async
    CHECK(cudaFreeArray(array));                                           // @free-array
    CHECK(cudaFreeArray(volume));                                          // @free-volume
    finish();
}

void copies()
{
    set_up();
    for (int i = 0; i < 3; i++)
        CHECK(cudaMemcpy(device, host, MIB + 1, H2D));           // @upload
    CHECK(cudaMemcpy(host, device, 7, D2H));                     // @download
    CHECK(cudaMemcpy(other, device, 1000, D2D));                 // @on-device
    CHECK(cudaMemcpyAsync(device, pinned, 2000, H2D, stream));   // @async-upload
    CHECK(cudaMemcpyAsync(pinned, device, 3000, D2H, stream));   // @async-download
    CHECK(cudaMemcpyAsync(other, device, 4000, D2D, stream));    // @async-on-device
    CHECK(cudaMemcpy(device, host, 11, ANY));                    // @default-upload
    CHECK(cudaMemcpy(pinned, device, 12, ANY));                  // @default-download
    CHECK(cudaMemcpyAsync(other, device, 13, ANY, stream));      // @default-on-device
    CHECK(cudaMemcpyPeer(other, 0, device, 0, 14));              // @peer
    CHECK(cudaMemcpyPeerAsync(other, 0, device, 0, 15, stream)); // @async-peer
    CHECK(cudaMemcpy(host, pinned, 100, cudaMemcpyHostToHost));
    CHECK(cudaMemcpy(pinned, host, 100, ANY));
    CHECK(cudaMemcpy(device, host, 0, H2D));
    finish();
}

void blocks()
{
    set_up();
    CHECK(cudaMemcpy2D(device, 512, host, 300, 100, 20, H2D));                // @2d-upload
    CHECK(cudaMemcpy2DAsync(pinned, 300, device, 512, 100, 30, D2H, stream)); // @2d-download
    CHECK(cudaMemcpy2D(other, 1024, device, 512, 100, 40, ANY));              // @2d-on-device
    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(host, 128, 128, 16);
    box.dstPtr = make_cudaPitchedPtr(device, 512, 512, 32);
    box.extent = make_cudaExtent(100, 10, 5);
    box.kind = H2D;
    CHECK(cudaMemcpy3D(&box)); // @3d-upload
    box.srcPtr = box.dstPtr;
    box.dstPtr = make_cudaPitchedPtr(pinned, 128, 128, 16);
    box.kind = D2H;
    CHECK(cudaMemcpy3DAsync(&box, stream)); // @3d-download
    finish();
}

void arrays()
{
    set_up();
    cudaArray_t first, second, volume;
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    CHECK(cudaMallocArray(&first, &format, 64, 8));
    CHECK(cudaMallocArray(&second, &format, 64, 8));
    CHECK(cudaMalloc3DArray(&volume, &format, make_cudaExtent(16, 8, 2)));
    CHECK(cudaMemcpy2DToArray(first, 0, 0, host, 256, 256, 8, H2D));         // @to-array
    CHECK(cudaMemcpy2DFromArray(host, 256, first, 0, 0, 256, 4, D2H));       // @from-array
    CHECK(cudaMemcpy2DArrayToArray(second, 0, 0, first, 0, 0, 256, 2, D2D)); // @between-arrays
    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(host, 64, 16, 8);
    box.dstArray = volume;
    box.extent = make_cudaExtent(16, 8, 2);
    box.kind = H2D;
    CHECK(cudaMemcpy3D(&box)); // @to-volume
    finish();
}

void symbols()
{
    set_up();
    void *address;
    CHECK(cudaMemcpyToSymbol(table, host, 4096));                              // @to-symbol
    CHECK(cudaMemcpyFromSymbol(host, table, 96, 4000));                        // @from-symbol
    CHECK(cudaMemcpyToSymbolAsync(coefficients, pinned, 256, 0, H2D, stream)); // @to-constant
    CHECK(cudaMemcpyToSymbol(table, device, 100, 0, D2D));                     // @device-to-symbol
    CHECK(cudaGetSymbolAddress(&address, table));
    CHECK(cudaMemcpy(device, address, 200, ANY)); // @symbol-by-address
    finish();
}

void per_thread()
{
    set_up();
    size_t count = 1;
    void *arguments[] = {&device, &count};
    const void *kernel = reinterpret_cast<const void *>(touch);
    CHECK(cudaMemcpy_ptds(device, host, 100, H2D));                        // @ptds-upload
    CHECK(cudaMemset_ptds(device, 0, 300));                                // @ptds-memset
    CHECK(cudaLaunchKernel_ptsz(kernel, 1, 1, arguments, 0, nullptr));     // @ptsz-launch
    CHECK(cudaMemcpyAsync_ptsz(pinned, device, 200, D2H, nullptr));        // @ptsz-download
    CHECK(cudaMemcpyAsync(device, pinned, 400, H2D, cudaStreamPerThread)); // @named-stream
    CHECK(cudaStreamSynchronize_ptsz(nullptr));                            // @ptsz-wait
    finish();
}

void threads()
{
    set_up();
    std::vector<std::thread> workers;
    for (size_t part = 0; part < 8; part++)
        workers.emplace_back([part] {
            for (int i = 0; i < 500; i++)
                CHECK(cudaMemcpy(device + part * KIB, host, 4, H2D)); // @threaded
        });
    for (std::thread &worker : workers)
        worker.join();
    finish();
}

void memsets()
{
    set_up();
    const cudaPitchedPtr box = make_cudaPitchedPtr(device, 512, 512, 32);
    CHECK(cudaMemset(device, 1, MIB + 1));                    // @memset
    CHECK(cudaMemsetAsync(device, 0, 4, stream));             // @async-memset
    CHECK(cudaMemset2D(device, 512, 2, 100, 20));             // @2d-memset
    CHECK(cudaMemset3D(box, 3, make_cudaExtent(100, 32, 5))); // @3d-memset
    CHECK(cudaMemset(device, 0, 0));
    finish();
}

void launches()
{
    set_up();
    size_t count = KIB;
    void *arguments[] = {&device, &count};
    const void *kernel = reinterpret_cast<const void *>(touch);
    cudaLaunchConfig_t config = {};
    config.gridDim = 4;
    config.blockDim = 64;
    for (int i = 0; i < 5; i++)
        touch<<<dim3(2, 3), 128, 256, stream>>>(device, count);               // @chevrons
    CHECK(cudaLaunchKernel(kernel, 1, 32, arguments, 0, stream));             // @launch-kernel
    CHECK(cudaLaunchKernelExC(&config, kernel, arguments));                   // @launch-ex
    CHECK(cudaLaunchCooperativeKernel(kernel, 1, 32, arguments, 0, nullptr)); // @cooperative
    finish();
}

void refusals()
{
    set_up();
    void *too_large;
    touch<<<1, dim3(64, 64)>>>(device, 1); // @block-too-large
    CHECK(cudaGetLastError() == cudaSuccess);
    touch<<<0, 32>>>(device, 1); // @empty-grid
    CHECK(cudaGetLastError() == cudaSuccess);
    EXPECT(cudaErrorMemoryAllocation, cudaMalloc(&too_large, MIB << 30)); // @out-of-memory
    EXPECT(cudaErrorInvalidValue, cudaMemcpy(nullptr, host, 4, H2D));     // @null-target
    EXPECT(cudaErrorInvalidMemcpyDirection, cudaMemcpy(device, host, 4, cudaMemcpyKind(7)));
    EXPECT(cudaErrorInvalidDevice, cudaSetDevice(99)); // @no-such-device
    finish();
}

void waits()
{
    set_up();
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    for (int i = 0; i < 2; i++)
        CHECK(cudaStreamSynchronize(stream)); // @stream-wait
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaEventSynchronize(event));           // @event-wait
    touch<<<1, 1, 0, stream>>>(device, 64 * KIB); // @slow-kernel
    while (cudaStreamQuery(stream) == cudaErrorNotReady)
        continue;
    finish();
}

cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

void replay(cudaGraphExec_t executable, int times)
{
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(executable, stream));
}

void capture_and_replay(size_t largest_bytes)
{
    set_up(largest_bytes);
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (const size_t bytes : {size_t{4}, MIB + 1, largest_bytes}) {
        CHECK(cudaMemcpyAsync(device, pinned, bytes, H2D, stream)); // @captured-upload
        CHECK(cudaMemcpyAsync(other, device, bytes, D2D, stream));  // @captured-on-device
        CHECK(cudaMemcpyAsync(pinned, other, bytes, D2H, stream));  // @captured-download
        CHECK(cudaMemsetAsync(other, 0, bytes, stream));            // @captured-memset
        touch<<<1, 32, 0, stream>>>(device, 4);                     // @captured-kernel
    }
    CHECK(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    replay(executable, 3);
    finish();
    CHECK(cudaGraphExecDestroy(executable));
}

void captured_graph()
{
    capture_and_replay(LARGE);
}

void huge_graph()
{
    capture_and_replay(512 * MIB);
}

void explicit_graph()
{
    set_up();
    cudaGraph_t graph, clone, parent;
    cudaGraphNode_t up, kernel, fill, down, child;
    size_t count = 4;
    void *arguments[] = {&device, &count};
    const cudaKernelNodeParams launch = {
        reinterpret_cast<void *>(touch), 1, 32, 0, arguments, nullptr};
    const cudaMemsetParams zeros = {other, 0, 0, 4, 100, 1};
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&up, graph, nullptr, 0, device, pinned, 4, H2D)); // @node-up
    CHECK(cudaGraphAddKernelNode(&kernel, graph, &up, 1, &launch));                  // @node-kernel
    CHECK(cudaGraphAddMemsetNode(&fill, graph, &kernel, 1, &zeros));                 // @node-memset
    CHECK(cudaGraphAddMemcpyNode1D(&down, graph, &fill, 1, pinned, other, MIB, D2H)); // @node-down
    CHECK(cudaGraphClone(&clone, graph));
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddChildGraphNode(&child, parent, nullptr, 0, graph));
    replay(instantiate(graph), 2);
    replay(instantiate(clone), 1);
    replay(instantiate(parent), 1);
    finish();
}

void updated_graph()
{
    set_up();
    cudaGraph_t first, second;
    cudaGraphNode_t node, twin;
    cudaGraphExecUpdateResultInfo outcome;
    CHECK(cudaGraphCreate(&first, 0));
    CHECK(cudaGraphCreate(&second, 0));
    CHECK(cudaGraphAddMemcpyNode1D(&node, first, nullptr, 0, device, pinned, 100, H2D)); // @before
    CHECK(cudaGraphAddMemcpyNode1D(&twin, second, nullptr, 0, other, pinned, 900, H2D)); // @after
    cudaGraphExec_t executable = instantiate(first);
    replay(executable, 2);
    CHECK(cudaGraphExecMemcpyNodeSetParams1D(executable, node, other, pinned, 300, H2D));
    replay(executable, 1);
    CHECK(cudaGraphExecUpdate(executable, second, &outcome));
    replay(executable, 4);
    finish();
}

// 1.2 million activity records, which must not make CUPTI take ever more device memory.
void long_replay()
{
    set_up();
    cudaGraph_t graph;
    size_t free_bytes, total;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 100; i++) {
        CHECK(cudaMemcpyAsync(other, device, 4, D2D, stream)); // @long-copy
        CHECK(cudaMemsetAsync(other, 0, 4, stream));           // @long-memset
        touch<<<1, 1, 0, stream>>>(device, 1);                 // @long-kernel
    }
    CHECK(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = instantiate(graph);
    for (int round = 0; round < 10; round++) {
        replay(executable, 400);
        finish();
        CHECK(cudaMemGetInfo(&free_bytes, &total));
        printf("%zu\n", total - free_bytes);
    }
}

#if CUDART_VERSION >= 13000

// A kernel decides when this loop ends.
cudaGraphExec_t instantiate_loop()
{
    cudaGraph_t graph;
    cudaGraphNode_t loop;
    cudaGraphNodeParams condition = {};
    CHECK(cudaGraphCreate(&graph, 0));
    cudaGraphConditionalHandle handle;
    CHECK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
    condition.type = cudaGraphNodeTypeConditional;
    condition.conditional.handle = handle;
    condition.conditional.type = cudaGraphCondTypeWhile;
    condition.conditional.size = 1;
    CHECK(cudaGraphAddNode(&loop, graph, nullptr, nullptr, 0, &condition));
    cudaGraph_t body = condition.conditional.phGraph_out[0];
    CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                        cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(device, pinned, KIB, H2D, stream));                // @loop-upload
    CHECK(cudaMemsetAsync(device, 0, 100, stream));                          // @loop-memset
    CHECK(cudaMemcpyAsync(pinned, device, MIB + 1, D2H, stream));            // @loop-download
    count_down<<<1, 1, 0, stream>>>(handle, reinterpret_cast<int *>(other)); // @loop-kernel
    CHECK(cudaStreamEndCapture(stream, &body));
    return instantiate(graph);
}

void run_loop(cudaGraphExec_t loop)
{
    const int turns = 10;
    CHECK(cudaMemcpy(other, &turns, sizeof turns, H2D)); // @turns
    replay(loop, 1);
    finish();
}

void while_graph()
{
    set_up();
    run_loop(instantiate_loop());
}

void delayed_while_graph()
{
    set_up();
    cudaGraphExec_t loop = instantiate_loop();
    const char *opens_ns = getenv("AUDIT_WINDOW_OPEN_NS");
    CHECK(opens_ns == nullptr);
    const std::chrono::nanoseconds opens(strtoll(opens_ns, nullptr, 10));
    std::this_thread::sleep_until(std::chrono::system_clock::time_point(opens));
    run_loop(loop);
}

void bracketed_while_graph()
{
    set_up();
    cudaGraphExec_t loop = instantiate_loop();
    run_loop(loop);
    CHECK(cudaProfilerStart());
    run_loop(loop);
    CHECK(cudaProfilerStop());
    run_loop(loop);
}

void batches()
{
    set_up();
    void *to[] = {device, device + 100 * KIB, pinned + MIB, other, device + 200 * KIB};
    const void *from[] = {pinned, pinned + KIB, device + MIB, device + MIB, host};
    const size_t sizes[] = {100, 64 * KIB, 300, 400, 500};
    cudaMemcpyAttributes order = {};
    order.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    size_t first = 0;
    for (int i = 0; i < 2; i++)
        CHECK(cudaMemcpyBatchAsync(to, from, sizes, 5, &order, &first, 1, stream)); // @batch
    cudaMemcpy3DBatchOp boxes[2] = {};
    for (size_t i = 0; i < 2; i++) {
        boxes[i].src.type = boxes[i].dst.type = cudaMemcpyOperandTypePointer;
        boxes[i].src.op.ptr.ptr = pinned;
        boxes[i].dst.op.ptr.ptr = device + i * MIB;
        boxes[i].extent = make_cudaExtent(100, 10, 2);
        boxes[i].srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    }
    CHECK(cudaMemcpy3DBatchAsync(2, boxes, 0, stream)); // @3d-batch
    finish();
}

#endif

void managed_copies()
{
    set_up();
    char *shared, *twin;
    CHECK(cudaMallocManaged(&shared, MIB));
    CHECK(cudaMallocManaged(&twin, MIB));
    CHECK(cudaMemcpy(shared, host, 100, H2D));   // @managed-upload
    CHECK(cudaMemcpy(host, shared, 200, D2H));   // @managed-download
    CHECK(cudaMemcpy(shared, pinned, 300, ANY)); // @managed-default-upload
    CHECK(cudaMemcpy(pinned, shared, 400, ANY)); // @managed-default-download
    CHECK(cudaMemcpy(device, shared, 500, ANY)); // @managed-to-device
    CHECK(cudaMemcpy(shared, device, 600, ANY)); // @device-to-managed
    CHECK(cudaMemcpy(twin, shared, 700, ANY));   // @between-managed
    CHECK(cudaMemcpy(device, shared, 800, H2D)); // @managed-as-host
    CHECK(cudaMemset(shared, 0, 900));           // @managed-memset
    finish();
}

// The same bytes cross by a copy, by faults, and by a kernel that reads pinned memory.
void three_ways()
{
    set_up(LARGE);
    char *shared;
    CHECK(cudaMallocManaged(&shared, LARGE)); // @faulting
    memset(shared, 1, LARGE);
    CHECK(cudaMemcpy(device, host, LARGE, H2D)); // @by-copy
    touch<<<256, 256>>>(shared, LARGE);          // @by-faults
    touch<<<256, 256>>>(pinned, LARGE);          // @by-reading
    finish();
    CHECK(cudaFree(shared));
}

void reset()
{
    set_up();
    CHECK(cudaMemcpy(device, host, 100, H2D)); // @before-reset
    CHECK(cudaDeviceReset());
    set_up();
    CHECK(cudaMemcpy(device, host, 200, H2D)); // @after-reset
    finish();
}

} // namespace

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(allocations),
        SCENARIO(copies),
        SCENARIO(blocks),
        SCENARIO(arrays),
        SCENARIO(symbols),
        SCENARIO(per_thread),
        SCENARIO(threads),
        SCENARIO(memsets),
        SCENARIO(launches),
        SCENARIO(refusals),
        SCENARIO(waits),
        SCENARIO(captured_graph),
        SCENARIO(huge_graph),
        SCENARIO(explicit_graph),
        SCENARIO(updated_graph),
        SCENARIO(managed_copies),
        SCENARIO(three_ways),
        SCENARIO(reset),
        SCENARIO(long_replay),
#if CUDART_VERSION >= 13000
        SCENARIO(while_graph),
        SCENARIO(delayed_while_graph),
        SCENARIO(bracketed_while_graph),
        SCENARIO(batches),
#endif
    };
    return RUN_SCENARIO(scenarios, argc, argv);
}
