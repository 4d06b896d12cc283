// Work that reaches the driver without the program's runtime: the driver API itself, and cuBLAS.
#include "scenarios.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cupti.h>
#include <dlfcn.h>

namespace
{

constexpr size_t MIB = 1 << 20;
char host[8 * MIB];

CUdeviceptr set_up()
{
    CUcontext context;
    CUdeviceptr device;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&device, 3 * sizeof host));
    return device;
}

void driver()
{
    const CUdeviceptr device = set_up();
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ".version 7.0\n.target sm_75\n.address_size 64\n"
                                    ".visible .entry idle() { ret; }"));
    CHECK(cuModuleGetFunction(&kernel, module, "idle"));
    CHECK(cuMemcpyHtoD(device, host, 1000));                                        // @upload
    CHECK(cuMemsetD32(device, 7, 100));                                             // @memset
    CHECK(cuMemsetD2D16(device, 512, 7, 100, 3));                                   // @2d-memset
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, nullptr)); // @launch
    CHECK(cuMemcpy(reinterpret_cast<CUdeviceptr>(host), device, 2000));             // @download
    CHECK(cuMemcpyDtoD(device, device, 3000));                                      // @onto-itself
    CHECK(cuCtxSynchronize());                                                      // @wait
}

void mapped()
{
    set_up();
    CUmemAllocationProp where = {};
    where.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    where.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access = {where.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr range;
    CHECK(cuMemAddressReserve(&range, 4 * MIB, 0, 0, 0));
    for (size_t half = 0; half < 2; half++) {
        CUmemGenericAllocationHandle handle;
        CHECK(cuMemCreate(&handle, 2 * MIB, &where, 0));
        CHECK(cuMemMap(range + half * 2 * MIB, 2 * MIB, 0, handle, 0)); // @map
        CHECK(cuMemRelease(handle));
    }
    CHECK(cuMemSetAccess(range, 4 * MIB, &access, 1));
    CHECK(cuMemcpy(range, reinterpret_cast<CUdeviceptr>(host), 4 * MIB)); // @to-mapped
    CHECK(cuCtxSynchronize());                                            // @mapped-wait
    CHECK(cuMemUnmap(range, 4 * MIB));                                    // @unmap
}

// One product of two 2048 x 2048 matrices of bf16.
void cublas()
{
    const int n = 2048;
    char *a = reinterpret_cast<char *>(set_up());
    char *b = a + sizeof host;
    char *c = b + sizeof host;
    const float one = 1, zero = 0;
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    CHECK(cublasSetMatrix(n, n, 2, host, n, a, n));  // @set-matrix
    CHECK(cublasSetVector(n * n, 2, host, 1, b, 1)); // @set-vector
    CHECK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, CUDA_R_16BF, n, b,
                       CUDA_R_16BF, n, &zero, c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT));
    CHECK(cublasGetMatrix(n, n, 2, c, n, host, n)); // @get-matrix
    CHECK(cublasDestroy(handle));
}

// Takes CUPTI's only subscription before CUDA has started.
void rival()
{
    char name[32];
    (void)snprintf(name, sizeof name, "libcupti.so.%d", CUDA_VERSION / 1000);
    const auto subscribe = reinterpret_cast<decltype(&cuptiSubscribe)>(
        dlsym(dlopen(name, RTLD_NOW), "cuptiSubscribe"));
    CUpti_SubscriberHandle subscriber;
    CHECK(subscribe == nullptr ||
          subscribe(
              &subscriber, [](void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *) {},
              nullptr) == CUPTI_ERROR_UNKNOWN);
    CHECK(cuMemcpyHtoD(set_up(), host, 1000));
}

} // namespace

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {SCENARIO(driver), SCENARIO(mapped), SCENARIO(cublas),
                                         SCENARIO(rival)};
    return RUN_SCENARIO(scenarios, argc, argv);
}
