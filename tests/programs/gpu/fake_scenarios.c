/* Scenarios for the fake driver. */
#include "scenarios.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>

enum {
    KIB = 1024,
    THREADS = 64,
    BURST_UPLOADS = 1000,
    REST_MS = 8,
};

void fake_cuda_migrate(CUdeviceptr address, size_t bytes, int to_device);

static char host[64 * KIB];
static CUdeviceptr device;
static CUfunction kernel;
static pthread_barrier_t together;

#define LAUNCH(blocks, stream) \
    cuLaunchKernel(kernel, blocks, 1, 1, 100, 1, 1, 0, stream, NULL, NULL)

static void basic(void)
{
    for (int i = 0; i < 3; i++)
        CHECK(cuMemcpyHtoD(device, host, 1000)); // @upload
    CHECK(LAUNCH(1, NULL));                      // @launch
    CHECK(cuMemsetD8(device, 1, 300));           // @memset
    CHECK(cuMemcpyDtoH(host, device, 200));      // @download
    CHECK(cuCtxSynchronize());                   // @wait
    puts("finished");
}

/* The host must never read a device address, whichever function it was given to. */
static void pointers(void)
{
    void *pinned;
    CUdeviceptr symbol, managed;
    size_t bytes;
    CHECK(cuMemAllocHost(&pinned, KIB));
    CHECK(cuMemAllocManaged(&managed, KIB, CU_MEM_ATTACH_GLOBAL));
    CHECK(cuModuleGetGlobal(&symbol, &bytes, NULL, "table"));
    CHECK(cuMemcpy(device, (CUdeviceptr)host, 100));              // @from-pageable
    CHECK(cuMemcpy((CUdeviceptr)pinned, device, 200));            // @to-pinned
    CHECK(cuMemcpy(device, symbol, 300));                         // @from-symbol
    CHECK(cuMemcpyHtoD(device, (void *)symbol, 400));             // @symbol-as-host
    CHECK(cuMemcpyHtoD(device, (void *)(device + KIB), 500));     // @device-as-host
    CHECK(cuMemcpy(managed, (CUdeviceptr)host, 600));             // @to-managed
    CHECK(cuMemcpy((CUdeviceptr)pinned, (CUdeviceptr)host, 700)); // @on-host
    CHECK(cuMemcpyHtoD(device, host, 0));
    CHECK(cuMemcpyDtoHAsync(pinned, device, 800, NULL)); // @then-freed
    CHECK(cuMemFreeHost(pinned));
    CHECK(cuCtxSynchronize()); // @after-free
}

static void runtime(void)
{
    const dim3 none = {0, 1, 1}, one = {1, 1, 1}, too_many = {64, 64, 1};
    CHECK(cudaMemcpy((void *)device, host, 100, cudaMemcpyHostToDevice));
    EXPECT(cudaErrorInvalidValue, cudaMemcpy(NULL, host, 4, cudaMemcpyDefault));
    EXPECT(cudaErrorInvalidConfiguration, cudaLaunchKernel("empty", none, one, NULL, 0, NULL));
    EXPECT(cudaErrorInvalidValue, cudaLaunchKernel("large", one, too_many, NULL, 0, NULL));
    EXPECT(cudaErrorInvalidDevice, cudaSetDevice(9));
    EXPECT(cudaErrorNotReady, cudaStreamQuery(NULL));
    EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&device, (size_t)1 << 50));
}

static void graph(void)
{
    CUstream stream;
    CUgraph captured;
    CUgraphExec executable;
    CHECK(cuStreamCreate(&stream, 0));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemcpyHtoDAsync(device, host, 100, stream)); // @node-upload
    CHECK(LAUNCH(1, stream));                            // @node-launch
    CHECK(cuMemcpyDtoHAsync(host, device, 7, NULL));     // @beside-capture
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiate(&executable, captured, 0));
    CHECK(cuGraphDestroy(captured));
    for (int i = 0; i < 5; i++)
        CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuGraphExecDestroy(executable));
}

#if CUDA_VERSION >= 13000
static void batch(void)
{
    CUdeviceptr to[] = {device, (CUdeviceptr)host + KIB, device + KIB};
    CUdeviceptr from[] = {(CUdeviceptr)host, device + 2 * KIB, (CUdeviceptr)host};
    size_t sizes[] = {100, 20, 3};
    CHECK(cuMemcpyBatchAsync(to, from, sizes, 3, NULL, NULL, 0, NULL)); // @batch
}
#endif

static void *upload_often(void *part)
{
    for (int i = 0; i < 2000; i++) {
        CHECK(cuMemcpyHtoDAsync((CUdeviceptr)part, host, 4, NULL)); // @threaded
        if (i == 0)
            (void)pthread_barrier_wait(&together); /* now each holds a buffer */
    }
    return NULL;
}

static void *launch_often(void *unused)
{
    (void)pthread_barrier_wait(&together);
    for (unsigned i = 0; i < 20; i++)
        CHECK(LAUNCH(1 + i % 2, NULL));
    return unused;
}

static void on_every_thread(void *(*work)(void *))
{
    pthread_t workers[THREADS];
    CHECK(pthread_barrier_init(&together, NULL, THREADS));
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&workers[i], NULL, work, (void *)(device + i * KIB)));
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_join(workers[i], NULL));
}

static void threads(void)
{
    char line[256];
    on_every_thread(upload_often);
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status == NULL);
    while (fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10));
    CHECK(fclose(status));
}

static void threaded_launches(void)
{
    on_every_thread(launch_often);
}

static void migrations(void)
{
    CUdeviceptr managed;
    CHECK(cuMemAllocManaged(&managed, 64 * KIB, CU_MEM_ATTACH_GLOBAL));
    fake_cuda_migrate(managed, 64 * KIB, 1);
    fake_cuda_migrate(managed + 4 * KIB, 4 * KIB, 0);
    basic();
    CHECK(cuMemFree(managed));
}

static void reset(void)
{
    CUcontext context;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    basic();
    CHECK(cuDevicePrimaryCtxReset(0));
    CHECK(cuMemAlloc(&device, KIB));
}

/* Does what another client does when its trace ends. */
static void switched_off(void)
{
    __typeof__(cuptiActivityDisable) *disable = NULL;
    *(void **)&disable = dlsym(dlopen("libcupti.so.13", RTLD_NOW), "cuptiActivityDisable");
    basic();
    CHECK(disable(CUPTI_ACTIVITY_KIND_MEMCPY));
    basic();
}

/* The bursts are large, so that even on a busy machine the calls look costly to time. They are
 * counted, so that no stall can use up the time that the later switches need. */
static __attribute__((noinline)) unsigned long upload_for(unsigned long least_ms)
{
    unsigned long count = 0;
    for (unsigned long ms = 0; ms < least_ms; ms += REST_MS) {
        for (int i = 0; i < BURST_UPLOADS; i++, count++)
            CHECK(cuMemcpyHtoDAsync(device, host, 4, NULL)); // @often
        CHECK(nanosleep(&(struct timespec){.tv_nsec = REST_MS * 1000000L}, NULL));
    }
    return count;
}

/* It is long enough for timing to stop. A second caller then waits for it to start again, which a
 * switch that failed can put off, but gives up before it would start by itself. */
static void long_run(void)
{
    void *cupti = dlopen(getenv("AUDIT_CUPTI"), RTLD_LAZY | RTLD_NOLOAD);
    CHECK(cupti == NULL);
    int (*is_recording)(void) = (int (*)(void))dlsym(cupti, "fake_cupti_is_recording");
    CHECK(is_recording == NULL);
    unsigned long count = upload_for(2000);
    for (int ms = 0; ms < 4000 && !is_recording(); ms += REST_MS)
        count += upload_for(REST_MS);
    printf("uploads %lu\n", count);
}

static void long_run_with_graph(void)
{
    graph();
    long_run();
}

static void pinned_argument(void)
{
    char *pinned;
    CUfunction of_two;
    CHECK(cuMemAllocHost((void **)&pinned, KIB));
    CHECK(cuModuleGetFunction(&of_two, NULL, "takes**"));
    char *inside = pinned + 100;
    void *both_on_device[] = {&device, &device}, *one_pinned[] = {&device, (void *)&inside};
    for (int i = 0; i < 5; i++)
        CHECK(cuLaunchKernel(of_two, 1, 1, 1, 1, 1, 1, 0, NULL, i < 2 ? one_pinned : both_on_device,
                             NULL));
}

/* The grid's width says which word of the arguments is pinned, and its height how they are passed.
 */
static void pinned_in_structures(void)
{
    enum {
        WORDS = (8 + 512 + 256 + 8) / 8
    };
    void *pinned;
    CUfunction of_four;
    CHECK(cuMemAllocHost(&pinned, KIB));
    CHECK(cuModuleGetFunction(&of_four, NULL, "takes*98*"));
    for (unsigned i = 0; i < WORDS; i++) {
        void *words[WORDS] = {0};
        words[i] = pinned;
        size_t bytes = sizeof words;
        void *listed[] = {words, words + 1, words + 65, words + 97};
        void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, words, CU_LAUNCH_PARAM_BUFFER_SIZE,
                          &bytes, CU_LAUNCH_PARAM_END};
        CHECK(cuLaunchKernel(of_four, i + 1, 1, 1, 1, 1, 1, 0, NULL, listed, NULL));
        CHECK(cuLaunchKernel(of_four, i + 1, 2, 1, 1, 1, 1, 0, NULL, NULL, packed));
    }
}

/* Each kernel's name is the width of its grid. */
static void many_kernels(void)
{
    enum {
        KERNELS = 6000
    };
    static CUfunction kernels[KERNELS];
    for (unsigned i = 0; i < 3 * KERNELS; i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%u", i + 1);
        if (i < KERNELS)
            CHECK(cuModuleGetFunction(&kernels[i], NULL, name));
        CHECK(cuLaunchKernel(kernels[i % KERNELS], i % KERNELS + 1, 1, 1, 1, 1, 1, 0, NULL, NULL,
                             NULL));
    }
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        SCENARIO(basic),
        SCENARIO(pointers),
        SCENARIO(runtime),
        SCENARIO(graph),
        SCENARIO(threads),
        SCENARIO(threaded_launches),
        SCENARIO(migrations),
        SCENARIO(reset),
        SCENARIO(switched_off),
        SCENARIO(long_run),
        SCENARIO(long_run_with_graph),
        SCENARIO(pinned_argument),
        SCENARIO(pinned_in_structures),
        SCENARIO(many_kernels),
#if CUDA_VERSION >= 13000
        SCENARIO(batch),
#endif
    };
    CHECK(cuInit(0));
    CHECK(cuMemAlloc(&device, sizeof host));
    CHECK(cuModuleGetFunction(&kernel, NULL, "kernel"));
    return RUN_SCENARIO(scenarios, argc, argv);
}
