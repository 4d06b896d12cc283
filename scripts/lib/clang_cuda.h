/* As much of the CUDA language as clang-tidy needs to parse our sources. Nothing is built with it.
 */
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>
#include <math.h>

#define __CUDACC__
#undef __global__
#undef __device__
#undef __host__
#undef __shared__
#undef __constant__
#undef __managed__
#undef __launch_bounds__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

/* What <<<...>>> calls, by clang's idea of the toolkit's age. */
extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, void * = nullptr);
extern "C" int __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);

template <typename T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, T *);
__device__ long long clock64();
__device__ void __trap();
__device__ void cudaGraphSetConditional(unsigned long long, unsigned);
__device__ void __nanosleep(unsigned);
template <typename T> __device__ T atomicAdd(T *, T);
template <typename T> __device__ T atomicMax(T *, T);
template <typename T> cudaError_t cudaFuncSetCacheConfig(T *, cudaFuncCache);
__device__ int __float_as_int(float);
__device__ float fabsf(float);
