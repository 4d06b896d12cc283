/* Just enough of the CUDA runtime. As the real one does, it opens the driver and asks it for its
 * functions, and it refuses some calls without troubling the driver. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdlib.h>

typedef CUresult GetAddress(const char *, void **, int, cuuint64_t,
                            CUdriverProcAddressQueryResult *);

static GetAddress *get_address;

static void *find(const char *name)
{
    void *found = NULL;
    if (get_address == NULL) {
        *(void **)&get_address = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
        *(void **)&get_address = find("cuGetProcAddress");
        __typeof__(cuInit) *initialize;
        *(void **)&initialize = find("cuInit");
        (void)initialize(0);
    }
    if (get_address(name, &found, CUDA_VERSION, 0, NULL) != CUDA_SUCCESS)
        abort();
    return found;
}

/* The two libraries number their common errors alike. */
#define DRIVER(name, ...) ((cudaError_t)((__typeof__(name) *)(uintptr_t)find(#name))(__VA_ARGS__))

/* An entry point starts by saving registers, as the real ones do, whatever the compiler's options.
 * It passes on two words from the stack. */
#define ENTRY(name, ...)                                                                        \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"    \
            ".cfi_startproc\npush %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"        \
            "mov %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"                                      \
            "push %r15\npush %r14\npush %r13\npush %r12\npush 24(%rbp)\npush 16(%rbp)\n"        \
            "call libcudart_static_" #name "\nleave\n.cfi_def_cfa %rsp, 8\nret\n.cfi_endproc\n" \
            ".fill 32, 1, 0xcc\n.size " #name ", . - " #name "\n.popsection");                  \
    static __attribute__((used)) cudaError_t libcudart_static_##name(__VA_ARGS__)

ENTRY(cudaSetDevice, int device)
{
    return device == 0 ? cudaSuccess : cudaErrorInvalidDevice;
}

ENTRY(cudaStreamQuery, cudaStream_t stream)
{
    return DRIVER(cuStreamQuery, stream) == cudaSuccess ? cudaErrorNotReady : cudaErrorUnknown;
}

ENTRY(cudaDeviceSynchronize, void)
{
    return DRIVER(cuCtxSynchronize, );
}

ENTRY(cudaMalloc, void **address, size_t bytes)
{
    return DRIVER(cuMemAlloc, (CUdeviceptr *)address, bytes);
}

ENTRY(cudaMemcpy, void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind)
{
    return kind > cudaMemcpyDefault ? cudaErrorInvalidMemcpyDirection
                                    : DRIVER(cuMemcpy, (uintptr_t)target, (uintptr_t)source, bytes);
}

/* An empty grid is refused here, and a block that is too large by the driver. */
ENTRY(cudaLaunchKernel, const void *name, dim3 grid, dim3 block, void **arguments,
      size_t shared_bytes, cudaStream_t stream)
{
    return grid.x == 0 ? cudaErrorInvalidConfiguration
                       : DRIVER(cuLaunchKernel, (CUfunction)name, grid.x, grid.y, grid.z, block.x,
                                block.y, block.z, (unsigned)shared_bytes, stream, arguments, NULL);
}
