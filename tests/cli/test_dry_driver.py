"""Dry runs of the driver API."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT
from support.dry_calls import CONTEXT, dry, on_line, refusals
from support.toolkit import NVCC


def test_every_row_of_the_table_of_calls_is_imagined_and_survives_null_arguments():
    table = (ROOT / "libaudit/calls/calls.def").read_text()
    rows = re.findall(r"^CALL\w*\((cu\w+)", table, re.MULTILINE)
    assert len(rows) > 120
    names = ", ".join(f'"{name}"' for name in [*rows, "cuIpcGetMemHandle"])
    result = dry(
        f"""{CONTEXT} const char *names[] = {{{names}}};
        for (int i = 0; i < sizeof names / sizeof *names; i++) {{
            int (*call)() = dlsym(0, names[i]);
            assert(call);
            call({", ".join(["0l"] * 11)});
        }}""",
        "-lcuda",
    )
    [refusal] = refusals(result)
    assert "cuIpcGetMemHandle" in refusal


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


def test_every_form_of_prefetch_counts_the_bytes_that_it_asks_for():
    result = dry(
        f"""{CONTEXT} char *m; CUstream s; OK(cudaMallocManaged(&m, 4096, 1));
        OK(cuStreamCreate(&s, 1)); void *both[] = {{m, m + 2048}};
        size_t sizes[] = {{100, 200}}, firsts[] = {{0, 1}};
        struct cudaMemLocation to[] =
            {{{{cudaMemLocationTypeDevice}}, {{cudaMemLocationTypeHost}}}};
        OK(cudaMemPrefetchAsync(m, 4096, to[0], 0, s));
        OK(cudaMemPrefetchBatchAsync(both, sizes, 2, to, firsts, 2, 0, s));
        OK(cuMemPrefetchAsync(m, 64, (CUmemLocation){{CU_MEM_LOCATION_TYPE_HOST}}, 0, s));
        OK(cuMemDiscardAndPrefetchBatchAsync(both, sizes, 2, to, firsts, 1, 0, s));
        CUresult (*old)(); OK(cuGetProcAddress("cuMemPrefetchAsync", &old, 12000, 0, 0));
        OK(old(m, 32ul, CU_DEVICE_CPU, s));
        assert(old(m, 4097ul, 0, s) == CUDA_ERROR_INVALID_VALUE);""",
        "-lcuda",
    )
    assert on_line(result, "cudaMemPrefetchAsync") == {"prefetch": (1, 4096)}
    assert on_line(result, "cudaMemPrefetchBatchAsync") == {"prefetch": (2, 300)}
    assert on_line(result, "cuMemPrefetchAsync(") == {"prefetch": (1, 64)}
    assert on_line(result, "cuMemDiscardAndPrefetchBatchAsync") == {"prefetch": (2, 300)}
    assert on_line(result, "OK(old(") == {"prefetch": (1, 32)}


def test_a_copy_may_span_two_mappings():
    result = dry(
        f"""{CONTEXT} CUdeviceptr d; CUmemGenericAllocationHandle piece;
        CUmemAllocationProp p = {{1, .location = {{1}}}};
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


def test_arrays_keep_what_is_copied_to_each_place_in_them():
    result = dry(
        f"""{CONTEXT} CUarray row, plane; CUmipmappedArray mipmap; CUstream s; CUtexObject texture;
        OK(cuStreamCreate(&s, 1)); h[0] = 5; h[1] = 7;
        OK(cuArrayCreate(&row, &(CUDA_ARRAY_DESCRIPTOR){{16, 0, CU_AD_FORMAT_FLOAT, 1}}));
        OK(cuMemcpyHtoA(row, 8, h, 8));
        OK(cuMemcpyAtoH(h + 2, row, 12, 4)); assert(h[2] == 7);
        assert(cuMemcpyAtoHAsync(h, row, 60, 8, s) == CUDA_ERROR_INVALID_VALUE);
        CUDA_ARRAY3D_DESCRIPTOR shape = {{8, 8, 0, CU_AD_FORMAT_HALF, 2}};
        OK(cuMipmappedArrayCreate(&mipmap, &shape, 2));
        OK(cuMipmappedArrayGetLevel(&plane, mipmap, 1));
        CUDA_MEMCPY2D in = {{.srcMemoryType = 1, .srcHost = h, .srcPitch = 8, .dstMemoryType = 3,
            .dstArray = plane, .dstXInBytes = 4, .dstY = 3, .WidthInBytes = 8, .Height = 1}};
        OK(cuMemcpy2D(&in));
        CUDA_MEMCPY3D_BATCH_OP out = {{.src = {{2, .op.array = {{plane, {{2, 3}}}}}},
            .dst = {{1, .op.ptr = {{h + 3}}}}, .extent = {{1, 1, 1}}}};
        OK(cuMemcpy3DBatchAsync(1, &out, 0, s)); assert(h[3] == 7);
        CUDA_RESOURCE_DESC view = {{CU_RESOURCE_TYPE_ARRAY, {{plane}}}};
        OK(cuTexObjectCreate(&texture, &view, &(CUDA_TEXTURE_DESC){{}}, NULL));
        OK(cuArrayDestroy(row)); OK(cuMipmappedArrayDestroy(mipmap));""",
        "-lcuda",
    )
    assert on_line(result, "cuArrayCreate") == {"alloc": (1, 16 * 4)}
    assert on_line(result, "cuMipmappedArrayCreate") == {"alloc": (1, (64 + 16) * 4)}
    assert on_line(result, "cuMemcpyHtoA") == {"h2d": (1, 8)}
    assert on_line(result, "cuMemcpy3DBatchAsync") == {"d2h": (1, 4)}
    assert result["run"]["trusted"]


def test_nodes_are_added_changed_and_switched_off():
    result = dry(
        f"""{CONTEXT} CUgraph g, clone; CUgraphExec e; CUgraphNode made, fill, copy, host, freed;
        OK(cuGraphCreate(&g, 0)); int calls = 0;
        void count(void *n) {{ ++*(int *)n; }}
        CUgraphNodeParams block = {{CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            .alloc = {{.poolProps = {{1, .location = {{1}}}}, .bytesize = 512}}}};
        OK(cuGraphAddNode(&made, g, NULL, NULL, 0, &block));
        CUDA_MEMSET_NODE_PARAMS ones = {{block.alloc.dptr, 0, 0x3f800000, 4, 128, 1}};
        OK(cuGraphAddMemsetNode(&fill, g, &made, 1, &ones, c));
        CUDA_MEMCPY3D down = {{.srcMemoryType = 2, .srcDevice = ones.dst, .dstMemoryType = 1,
            .dstHost = h, .WidthInBytes = 512, .Height = 1, .Depth = 1}};
        OK(cuGraphAddMemcpyNode(&copy, g, &fill, 1, &down, c));
        CUgraphNodeParams counter = {{CU_GRAPH_NODE_TYPE_HOST, .host = {{count, &calls}}}};
        OK(cuGraphAddNode(&host, g, &copy, NULL, 1, &counter));
        OK(cuGraphAddMemFreeNode(&freed, g, &host, 1, ones.dst));
        size_t roots; OK(cuGraphGetRootNodes(g, NULL, &roots)); assert(roots == 1);
        CUDA_GRAPH_INSTANTIATE_PARAMS options = {{.result_out = 9}};
        OK(cuGraphInstantiateWithParams(&e, g, &options)); assert(options.result_out == 0);
        OK(cuGraphLaunch(e, 0)); assert(h[127] == 1);
        down.WidthInBytes = 64; OK(cuGraphExecMemcpyNodeSetParams(e, copy, &down, c));
        OK(cuGraphNodeSetEnabled(e, fill, 0)); OK(cuGraphLaunch(e, 0));
        OK(cuCtxSynchronize()); assert(calls == 2);
        CUgraphExecUpdateResultInfo outcome; OK(cuGraphCreate(&clone, 0));
        assert(cuGraphExecUpdate(e, clone, &outcome) == CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
        assert(outcome.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);""",
        "-lcuda",
    )
    assert "cuGraphExecUpdate" not in str(result["findings"])
    assert on_line(result, "cuGraphAddMemsetNode") == {"memset": (1, 512)}
    assert on_line(result, "cuGraphAddMemcpyNode") == {"d2h": (2, 512 + 64)}


HOST_NUMA, DEVICE = "CU_MEM_LOCATION_TYPE_HOST_NUMA", "CU_MEM_LOCATION_TYPE_DEVICE"


@pytest.mark.parametrize(
    ("place", "up", "down"),
    [(HOST_NUMA, "h2d", "d2h"), (DEVICE, "d2d", "d2d"), (f"{DEVICE}, 1", "peer", "peer")],
)
@pytest.mark.parametrize(
    "allocation",
    [
        """CUmemGenericAllocationHandle piece;
        OK(cuMemCreate(&piece, 2 << 20, &(CUmemAllocationProp){1, .location = place}, 0));
        OK(cuMemAddressReserve(&other, 2 << 20, 0, 0, 0));
        OK(cuMemMap(other, 2 << 20, 0, piece, 0));""",
        """CUmemoryPool pool; OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){1, .location = place}));
        OK(cuMemAllocFromPoolAsync(&other, 2 << 20, pool, 0));""",
        """CUmemoryPool pool; OK(cudaMemGetDefaultMemPool(&pool, &place, 1));
        OK(cuMemAllocFromPoolAsync(&other, 2 << 20, pool, 0));""",
    ],
    ids=["mapped", "new pool", "default pool"],
)
def test_memory_lies_where_its_handle_says(allocation, place, up, down):
    result = dry(
        f"""{CONTEXT} CUdeviceptr d, other; CUmemLocation place = {{{place}}}; {allocation}
        OK(cuMemAlloc(&d, 64)); *(float *)other = 3;
        OK(cuMemcpy(d, other, 64)); // up
        OK(cuMemcpyDtoH(h, d, 4)); assert(h[0] == 3 || place.type == {DEVICE});
        OK(cuMemcpy(other, d, 32)); // down""",
        "-lcuda",
        options=("--devices", 2),
    )
    assert on_line(result, "// up") == {up: (1, 64)}
    assert on_line(result, "// down") == {down: (1, 32)}


def test_physical_memory_takes_room_until_it_is_both_released_and_unmapped():
    result = dry(
        f"""{CONTEXT} CUdeviceptr d; CUmemGenericAllocationHandle piece, host; size_t before, now;
        CUmemAllocationProp p = {{1, .location = {{{DEVICE}}}}}; size_t bytes = 50ul << 30;
        OK(cuMemGetInfo(&before, &now)); OK(cuMemAddressReserve(&d, 2 * bytes, 0, 0, 0));
        OK(cuMemCreate(&piece, bytes, &p, 0)); OK(cuMemMap(d, bytes, 0, piece, 0));
        OK(cuMemRelease(piece));
        assert(cuMemCreate(&piece, bytes, &p, 0) == CUDA_ERROR_OUT_OF_MEMORY);
        p.location.type = {HOST_NUMA}; OK(cuMemCreate(&host, bytes, &p, 0));
        assert(cuMemMap(d + bytes, bytes, 0, host, 0) == CUDA_ERROR_NOT_SUPPORTED);
        OK(cuMemUnmap(d, bytes)); OK(cuMemGetInfo(&now, &bytes)); assert(now == before);""",
        "-lcuda",
    )
    [refusal] = refusals(result)
    assert "host and device memory in one reserved range" in refusal


def test_the_last_release_of_a_context_frees_its_memory():
    dry(
        f"""{CONTEXT} CUdeviceptr d; OK(cuMemAlloc(&d, 64)); OK(cuDevicePrimaryCtxRetain(&c, 0));
        OK(cuDevicePrimaryCtxRelease(0)); OK(cuMemsetD8(d, 0, 64));
        OK(cuDevicePrimaryCtxRelease(0)); assert(cuMemsetD8(d, 0, 64) != 0);""",
        "-lcuda",
    )


def test_each_form_of_launch_has_its_shape_and_its_limits():
    Path("module").write_text(".version 8.0")
    result = dry(
        f"""{CONTEXT} CUmodule m; CUfunction k; CUstream s; OK(cuStreamCreate(&s, 1));
        OK(cuModuleLoad(&m, "module")); OK(cuModuleGetFunction(&k, m, "k"));
        OK(cuFuncSetBlockShape(k, 64, 1, 1));
        OK(cuLaunchGrid(k, 3, 2));
        CUDA_LAUNCH_PARAMS each[] =
            {{{{k, 1, 1, 1, 32, 1, 1, 0, s}}, {{k, 1, 1, 1, 32, 1, 1, 0, s}}}};
        OK(cuLaunchCooperativeKernelMultiDevice(each, 2, 0));
        CUlaunchAttribute together = {{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1}};
        CUlaunchConfig wide = {{1 << 20, 1, 1, 32, 1, 1, 0, s, &together, 0}};
        OK(cuLaunchKernelEx(&wide, k, NULL, NULL)); wide.numAttrs = 1;
        assert(cuLaunchKernelEx(&wide, k, 0, 0) == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);""",
        "-lcuda",
    )
    assert on_line(result, "cuLaunchGrid")["launch"][0] == 1
    assert on_line(result, "MultiDevice")["launch"][0] == 2
