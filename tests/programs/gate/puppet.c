/* Makes the CUDA and NVTX calls that its standard input lists, one a line: a verb and a value. */
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BUFFER_BYTES = 1 << 20,
    MAX_STARTS = 1000
};

static char host[BUFFER_BYTES];
static void *device;
static nvtxRangeId_t started[MAX_STARTS];
static size_t start_count;
static cudaStream_t stream;

static size_t number(const char *text)
{
    return strtoul(text, NULL, 10);
}

static void up(const char *bytes)
{
    cudaMemcpy(device, host, number(bytes), cudaMemcpyHostToDevice);
}

static void down(const char *bytes)
{
    cudaMemcpy(host, device, number(bytes), cudaMemcpyDeviceToHost);
}

/* Uploads 4,096 bytes, with a gap after each row. */
static void up_in_rows(const char *rows)
{
    const size_t width = 4096 / number(rows);
    cudaMemcpy2D(device, 2 * width, host, width, width, number(rows), cudaMemcpyHostToDevice);
}

static void choose_stream(const char *kind)
{
    stream = strcmp(kind, "per-thread") == 0 ? cudaStreamPerThread : NULL;
    if (strstr(kind, "blocking") != NULL)
        cudaStreamCreateWithFlags(&stream, *kind == 'b' ? 0 : cudaStreamNonBlocking);
}

static void up_on_stream(const char *bytes)
{
    cudaMemcpyAsync(device, host, number(bytes), cudaMemcpyHostToDevice, stream);
}

static void fill_on_stream(const char *bytes)
{
    cudaMemsetAsync(device, 0, number(bytes), stream);
}

static void *up_on_thread(void *bytes)
{
    up(bytes);
    return NULL;
}

static void up_elsewhere(const char *bytes)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, up_on_thread, (void *)bytes) != 0)
        abort();
    pthread_join(thread, NULL);
}

static void peer(const char *bytes)
{
    void *other = NULL;
    cudaSetDevice(1);
    cudaMalloc(&other, number(bytes));
    cudaMemcpyPeer(other, 1, device, 0, number(bytes));
    cudaFree(other);
    cudaSetDevice(0);
}

static void wait_for_device(const char *times)
{
    for (size_t i = 0; i < number(times); i++)
        cudaDeviceSynchronize();
}

static void leak(const char *bytes)
{
    void *lost = NULL;
    cudaMalloc(&lost, number(bytes));
}

static void managed(const char *bytes)
{
    void *shared = NULL;
    cudaMallocManaged(&shared, number(bytes), cudaMemAttachGlobal);
    cudaFree(shared);
}

static void push(const char *name)
{
    nvtxRangePushA(name);
}

static void pop(const char *unused)
{
    (void)unused;
    nvtxRangePop();
}

static void start(const char *name)
{
    started[start_count++ % MAX_STARTS] = nvtxRangeStartA(name);
}

/* Starts are numbered from 0. */
static void end(const char *index)
{
    nvtxRangeEnd(started[number(index) % MAX_STARTS]);
}

static const struct {
    const char *name;
    void (*act)(const char *value);
} verbs[] = {
    {"up", up},
    {"down", down},
    {"up-elsewhere", up_elsewhere},
    {"up-in-rows", up_in_rows},
    {"stream", choose_stream},
    {"up-on-stream", up_on_stream},
    {"fill-on-stream", fill_on_stream},
    {"peer", peer},
    {"sync", wait_for_device},
    {"leak", leak},
    {"managed", managed},
    {"push", push},
    {"pop", pop},
    {"start", start},
    {"end", end},
};

int main(void)
{
    cudaMalloc(&device, BUFFER_BYTES);
    char line[256];
    while (fgets(line, sizeof line, stdin) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        char *value = line + strcspn(line, " ");
        if (*value != '\0')
            *value++ = '\0';
        size_t verb = 0;
        while (strcmp(verbs[verb].name, line) != 0) {
            if (++verb == sizeof verbs / sizeof verbs[0])
                return 2;
        }
        verbs[verb].act(value);
    }
    cudaFree(device);
    return cudaGetLastError() != cudaSuccess;
}
