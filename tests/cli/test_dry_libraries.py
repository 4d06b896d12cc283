"""Dry runs of the driver API, NVML and NVIDIA's libraries."""

import subprocess
from pathlib import Path

import pytest
from support import WORKLOADS, audit, caveat_kinds, report
from support.building import build, line, run
from support.toolkit import NVCC

HEAD = """#include <assert.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <dlfcn.h>
#include <string.h>
#define OK(call) assert((call) == 0)
static float h[4096];
"""
CONTEXT = (
    "CUcontext c; OK(cuInit(0)); OK(cuDevicePrimaryCtxRetain(&c, 0)); OK(cuCtxPushCurrent(c));"
)


def dry(body, *libraries, options=()):
    flags = "-g", "-O1", "-w"
    build(f"int main(void) {{\n{body}\n}}", flags=flags, head=HEAD, libraries=libraries)
    return run(options=options)


def on_line(result, text):
    sites = [site for site in result["sites"] if site["line"] == line(text)]
    return {site["kind"]: (site["count"], site["bytes"]) for site in sites}


def refusals(result):
    caveats = result["run"]["caveats"]
    return [each["message"] for each in caveats if each["kind"] == "unsupported-call"]


def test_the_driver_api_moves_and_counts_as_the_runtime_does():
    result = dry(
        f"""{CONTEXT} CUdeviceptr d; CUstream s; CUgraph g; CUgraphExec e; size_t pitch;
        OK(cuMemAllocPitch(&d, &pitch, 100, 32, 4)); OK(cuStreamCreate(&s, 1));
        OK(cuMemsetD2D32(d, pitch, 0x3f800000, 25, 32));
        CUDA_MEMCPY2D rows = {{.srcMemoryType = 2, .srcDevice = d, .srcPitch = pitch,
                .dstMemoryType = 1,
            .dstHost = h, .dstPitch = 100, .WidthInBytes = 100, .Height = 32}};
        OK(cuMemcpy2D(&rows)); assert(h[799] == 1 && h[800] == 0);
        OK(cuStreamBeginCapture(s, 0));
        OK(cuMemcpyHtoDAsync(d, h, 64, s));
        OK(cuStreamEndCapture(s, &g)); OK(cuGraphInstantiate(&e, g, 0));
        for (int i = 0; i < 5; i++) OK(cuGraphLaunch(e, s));
        OK(cuStreamSynchronize(s));
        OK(cudaMemcpy(h, (void *)d, 8, cudaMemcpyDefault));
        assert(cuMemcpyHtoD(d, h, 1 << 20) == CUDA_ERROR_INVALID_VALUE);""",
        "-lcuda",
    )
    assert on_line(result, "cuMemsetD2D32") == {"memset": (1, 3200)}
    assert on_line(result, "cuMemcpy2D") == {"d2h": (1, 3200)}
    assert on_line(result, "cuMemcpyHtoDAsync") == {"h2d": (5, 320)}
    assert on_line(result, "cuStreamSynchronize")["sync"][0] == 1
    assert on_line(result, "cudaMemcpy") == {"d2h": (1, 8)}
    assert result["run"]["trusted"]


def test_a_copy_may_span_two_mappings():
    result = dry(
        f"""{CONTEXT} CUdeviceptr d; CUmemGenericAllocationHandle piece;
        CUmemAllocationProp p = {{1}};
        OK(cuMemAddressReserve(&d, 1ul << 37, 0, 0, 0));
        for (int i = 0; i < 2; i++) {{
            OK(cuMemCreate(&piece, 2 << 20, &p, 0));
            OK(cuMemMap(d + i * (2 << 20), 2 << 20, 0, piece, 0));
        }}
        OK(cuMemcpyHtoD(d + (2 << 20) - 8, h, 16));
        OK(cuMemUnmap(d, 4 << 20)); OK(cuMemAddressFree(d, 1ul << 37));""",
        "-lcuda",
    )
    assert on_line(result, "cuMemMap") == {"alloc": (2, 4 << 20)}
    assert on_line(result, "cuMemcpyHtoD") == {"h2d": (1, 16)}


@pytest.mark.parametrize("form", ["ptx", "cubin"])
def test_a_module_gives_its_kernels_and_the_sizes_of_its_variables(form):
    Path("k.cu").write_text(
        '__device__ double table[3][5]; extern "C" __global__ void k() { table[0][0]++; }'
    )
    subprocess.run([NVCC, f"-{form}", "k.cu", "-o", "module"], check=True)
    result = dry(
        f"""{CONTEXT} CUmodule m; CUfunction k; CUdeviceptr d; size_t bytes;
        OK(cuModuleLoad(&m, "module")); OK(cuModuleGetFunction(&k, m, "k"));
        OK(cuModuleGetGlobal(&d, &bytes, m, "table")); assert(bytes == 120);
        assert(cuModuleGetGlobal(&d, &bytes, m, "other") == CUDA_ERROR_NOT_FOUND);
        CUresult (*launch)(); OK(cuGetProcAddress("cuLaunchKernel", (void **)&launch, 12000, 0, 0));
        OK(launch(k, 7, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
        assert(launch(k, 7, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL) == CUDA_ERROR_INVALID_VALUE);""",
        "-lcuda",
    )
    assert [(each["name"], each["launches"]) for each in result["kernels"]] == [("k", 1)]


def test_nvml_sees_the_imagined_devices_and_starts_no_recording():
    result = dry(
        """void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW), *device; unsigned count;
        char name[96];
        #define NVML(name) ((int (*)())dlsym(nvml, #name))
        OK(NVML(nvmlInit_v2)()); OK(NVML(nvmlDeviceGetCount_v2)(&count)); assert(count == 3);
        OK(NVML(nvmlDeviceGetHandleByIndex_v2)(2, &device));
        OK(NVML(nvmlDeviceGetName)(device, name, 96)); assert(strcmp(name, "Tesla T4") == 0);""",
        options=("--devices", 3, "--device", "T4"),
    )
    assert caveat_kinds(result, blocking=True) == {"no-cuda"}


def test_cublas_moves_matrices_and_returns_scalars_as_results():
    result = dry(
        """cublasHandle_t b; float *d, dot, one = 1; OK(cublasCreate(&b));
        OK(cudaMalloc(&d, sizeof h));
        OK(cublasSetMatrix(8, 4, 4, h, 16, d, 8));
        OK(cublasGemmStridedBatchedEx(b, 0, 0, 2, 2, 2, &one, d, 0, 2, 4, d, 0, 2, 4, &one, d, 0,
                2, 4, 3, 68, -1));
        OK(cublasSdot(b, 8, d, 1, d, 1, &dot));
        OK(cublasSetPointerMode(b, CUBLAS_POINTER_MODE_DEVICE));
        OK(cublasSnrm2(b, 8, d, 1, d));
        OK(cublasDestroy(b)); assert(cublasDestroy(b) == CUBLAS_STATUS_NOT_INITIALIZED);""",
        "-lcublas",
    )
    assert on_line(result, "cublasSetMatrix") == {"h2d": (1, 128)}
    assert on_line(result, "cublasGemmStrided").keys() == {"launch"}
    assert on_line(result, "cublasSdot")["d2h"] == (1, 4)
    assert on_line(result, "cublasSnrm2").keys() == {"launch"}
    assert caveat_kinds(result, blocking=True) == {"result-dependent"}
    assert "library-work" in caveat_kinds(result)


def test_the_other_libraries_launch_and_fill_in_their_outputs():
    result = dry(
        """float *d; size_t bytes = -1; int count = -1; OK(cudaMalloc(&d, sizeof h));
        cufftHandle f; OK(cufftCreate(&f)); OK(cufftMakePlan1d(f, 64, CUFFT_C2C, 1, &bytes));
        assert(bytes == 0);
        OK(cufftExecC2C(f, d, d, CUFFT_FORWARD));
        curandGenerator_t g; OK(curandCreateGenerator(&g, 100));
        OK(curandGenerateNormal(g, d, 64, 0.5f, 2.f));
        OK(curandCreateGeneratorHost(&g, 100)); OK(curandGenerateUniform(g, h, 2));
        assert(h[1] > 0 && h[2] == 0);
        cusolverDnHandle_t s; OK(cusolverDnCreate(&s));
        OK(cusolverDnSpotrf_bufferSize(s, 0, 4, d, 4, &count));
        assert(count == 0); OK(cusolverDnSpotrf(s, 0, 4, d, 4, d, count, d));
        cusparseHandle_t p; OK(cusparseCreate(&p)); OK(cusparseXcoo2csr(p, d, 4, 4, d, 0));
        cudnnHandle_t n; cudnnTensorDescriptor_t t; OK(cudnnCreate(&n));
        OK(cudnnCreateTensorDescriptor(&t));
        OK(cudnnSetTensor4dDescriptor(t, 0, 0, 1, 2, 3, 4));
        OK(cudnnGetTensorSizeInBytes(t, &bytes));
        assert(bytes == 96); OK(cudnnScaleTensor(n, t, d, h));""",
        *("-lcufft", "-lcurand", "-lcusolver", "-lcusparse", "-lcudnn"),
    )
    assert {each["name"] for each in result["kernels"]} == {
        *("cufftExecC2C", "curandGenerateNormal", "cusolverDnSpotrf"),
        *("cusparseXcoo2csr", "cudnnScaleTensor"),
    }
    assert result["run"]["trusted"]


def test_what_has_no_stand_in_is_refused_by_name():
    result = dry(
        f"""{CONTEXT} char id[128]; void *handle; CUipcMemHandle shared; int version;
        void *nccl = dlopen("libnccl.so.2", RTLD_NOW);
        OK(((int (*)())dlsym(nccl, "ncclGetVersion"))(&version));
        assert(((int (*)())dlsym(nccl, "ncclGetUniqueId"))(id) != 0);
        assert(cublasXtCreate(&handle) != 0);
        assert(cuIpcGetMemHandle(&shared, 0) == CUDA_ERROR_NOT_SUPPORTED);""",
        *("-lcuda", "-lcublas", "-Wl,--disable-new-dtags"),
    )
    for name in "ncclGetUniqueId", "cublasXtCreate", "cuIpcGetMemHandle":
        assert any(name in message for message in refusals(result))


def test_jax_is_refused_by_name():
    Path("plugin.c").write_text("int cuInit(unsigned); int start(void) { return cuInit(0); }")
    subprocess.run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "xla_cuda_plugin.so"], check=True)
    result = dry("""int (*start)(void) = dlsym(dlopen("./xla_cuda_plugin.so", RTLD_NOW), "start");
        assert(start() == CUDA_ERROR_NO_DEVICE);""")
    [refusal] = refusals(result)
    assert "JAX" in refusal


def test_a_capture_must_be_joined_and_every_error_has_its_name():
    dry("""cudaStream_t a, b; cudaEvent_t e; cudaGraph_t g; float *d; int version;
        OK(cudaMalloc(&d, 64));
        OK(cudaStreamCreate(&a)); OK(cudaStreamCreate(&b)); OK(cudaEventCreate(&e));
        OK(cudaStreamBeginCapture(a, 0)); OK(cudaEventRecord(e, a));
        OK(cudaStreamWaitEvent(b, e, 0));
        OK(cudaMemsetAsync(d, 0, 64, b));
        assert(cudaStreamEndCapture(a, &g) == cudaErrorStreamCaptureUnjoined && g == NULL);
        assert(strcmp(cudaGetErrorName(701), "cudaErrorLaunchOutOfResources") == 0);
        OK(cudaRuntimeGetVersion(&version)); assert(version == CUDART_VERSION);""")


@pytest.mark.skipif(not (WORKLOADS / "heat_acc_fixed").exists(), reason="needs GCC's offloading")
def test_openacc_runs_dry():
    moved = {}
    for name in "broken", "fixed":
        audit("run", "--dry-run", WORKLOADS / f"heat_acc_{name}", "--size", 256, "--steps", 10)
        assert report()["run"]["trusted"]
        moved[name] = report()["totals"]["d2h"]["bytes"]
    assert moved == {"broken": 10 * 256 * 256 * 8, "fixed": 2 * 256 * 256 * 8}
