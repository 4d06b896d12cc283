"""NCCL's collectives: dry with the real library, and through the shim with a fake one."""

import subprocess
from pathlib import Path

import pytest
from support import KIB, ROOT, audit, caveat_kinds, fake, line_of, profile, report
from support.building import build, line, run
from support.collectives import HALO, HALO_STEPS, build_halo, collectives, halo_collectives
from support.dry import run_dry
from support.gating import OVER, checks, gate
from support.toolkit import host_flags

UNTRUSTED = 3


@pytest.fixture(scope="module")
def halo(tmp_path_factory):
    return build_halo(tmp_path_factory.mktemp("halo") / "halo")


def test_a_dry_halo_exchange_has_its_sources_payloads_and_its_ranks_talk(halo, tmp_path):
    (tmp_path / "tmp").mkdir()
    result, output = run_dry(halo, 3, "graph", env={"TMPDIR": str(tmp_path / "tmp")})
    assert collectives(result) == halo_collectives(3)
    count, size = map(sum, zip(*halo_collectives(3).values(), strict=True))
    assert result["totals"]["collective"] == {"count": count, "bytes": size}
    assert result["totals"]["h2d"]["bytes"] == 3 * 4
    assert output.splitlines() == ["the ranks add up to 6"] * 3
    assert result["run"]["trusted"]
    [send] = [site for site in result["sites"] if site["api"] == "ncclSend"]
    assert {(each["ranks"], each["peer"]) for each in send["collectives"]} == {
        (3, peer) for peer in range(3)
    }
    assert list((tmp_path / "tmp").iterdir()) == []


def test_the_report_says_what_each_rank_moved_through_nccl(halo):
    run_dry(halo, 2)
    each = (HALO_STEPS * (2 * 4096 * 4 + 8) + 4) / KIB**2
    text = " ".join(audit("report", "dry.db").stdout.split())
    assert "Every rank moved 8 B across the bus." in text
    assert f"Every rank moved {each:.1f} MiB through NCCL." in text


def test_the_other_ranks_go_on_when_one_crashes(halo):
    result, output = run_dry(halo, 3, "fail", status=1, timeout=20)
    assert len(output.splitlines()) == 2
    assert "missing-rank" in caveat_kinds(result, blocking=True)


def test_a_planted_all_reduce_fails_the_gate_on_its_line(halo):
    size = run_dry(halo, 2)[0]["totals"]["collective"]["bytes"]
    gate("dry.db", "--baseline", "b.json", "--update")
    gate("dry.db", "--baseline", "b.json", "--max-collective-bytes", size)
    run_dry(halo, 2, "extra")
    [failure] = checks(gate("dry.db", "--baseline", "b.json", status=OVER), "fail")
    assert (failure["line"], failure["bytes"]) == (line_of(HALO, "256"), 2 * HALO_STEPS * KIB)
    [failure] = gate("dry.db", "--max-collective-bytes", size, status=OVER)["checks"]
    assert failure["value"] == size + 2 * HALO_STEPS * KIB


def test_many_small_collectives_in_a_step_are_found_and_a_halo_exchange_is_not(halo):
    assert {each["rule"] for each in run_dry(halo, 2)[0]["findings"]} == {"sync-in-loop"}
    found = run_dry(halo, 2, "small")[0]["findings"][0]
    assert (found["rule"], found["line"]) == ("small-collectives", line_of(HALO, "ncclMin"))
    assert found["count"] == 2 * 40 * HALO_STEPS
    assert found["saving_ns"] == pytest.approx(39 * HALO_STEPS * 7500, rel=0.01)


@pytest.mark.parametrize(("groups", "counts"), [(3, []), (9, ["180 collectives of 4 B each"])])
def test_small_collectives_are_counted_for_each_device_of_a_process(groups, counts):
    build(
        """#include <nccl.h>
        int main(void) {
            ncclComm_t c[4]; float *p[4];
            ncclCommInitAll(c, 4, NULL);
            for (int r = 0; r < 4; r++) { cudaSetDevice(r); cudaMalloc((void **)&p[r], 4); }
            for (int step = 0; step < 20; step++) {
                for (int i = 0; i < GROUPS; i++) {
                    ncclGroupStart();
                    for (int r = 0; r < 4; r++)
                        ncclAllReduce(p[r], p[r], 1, ncclFloat, ncclSum, c[r], 0);
                    ncclGroupEnd();
                }
                cudaDeviceSynchronize();
            }
        }""".replace("GROUPS", str(groups)),
        libraries=["-l:libnccl.so.2"],
    )
    found = run(options=("--devices", 4), timeout=20)["findings"]
    assert [each["message"] for each in found if each["rule"] == "small-collectives"] == counts


@pytest.mark.parametrize("threads", [0, 1])
def test_one_rank_of_a_process_may_get_far_ahead_of_another(threads):
    build(
        """#include <nccl.h>
        #include <pthread.h>
        #include <unistd.h>
        static ncclComm_t c[2]; static char *p[2];
        static void *reduce(void *rank) {
            long r = (long)rank;
            cudaSetDevice(r);
            for (int i = 0; i < 1100; i++)
                ncclAllReduce(p[r] + i, p[r] + i, 1, ncclChar, ncclSum, c[r], 0);
            return NULL;
        }
        int main(void) {
            pthread_t first;
            ncclCommInitAll(c, 2, NULL);
            for (int r = 0; r < 2; r++) { cudaSetDevice(r); cudaMalloc((void **)&p[r], 1100); }
            if (THREADS) {
                pthread_create(&first, NULL, reduce, NULL); usleep(100000);
                reduce((void *)1); pthread_join(first, NULL);
            } else {
                ncclGroupStart(); reduce(NULL); reduce((void *)1); ncclGroupEnd();
            }
            return cudaDeviceSynchronize();
        }""".replace("THREADS", str(threads)),
        libraries=["-l:libnccl.so.2"],
    )
    result = run(options=("--devices", 2), timeout=20)
    assert (result["totals"]["collective"]["count"], result["run"]["trusted"]) == (2200, True)


def test_one_thread_drives_several_devices_and_each_operation_delivers_its_data():
    build(
        """#include <assert.h>
        #include <nccl.h>
        #include <string.h>
        #define OK(call) assert((call) == 0)
        #define ALL(call) do { OK(ncclGroupStart()); for (int r = 0; r < 4; r++) OK(call); \\
                               OK(ncclGroupEnd()); } while (0)
        static int *in[4], *out[4];
        static void has(int rank, int count, const int *wanted) {
            OK(cudaMemcpy(h, out[rank], 4 * count, cudaMemcpyDefault));
            OK(memcmp(h, wanted, 4 * count));
        }
        int main(void) {
            ncclComm_t c[4], half[4]; int n;
            OK(ncclCommInitAll(c, 4, NULL));
            for (int r = 0; r < 4; r++) {
                int own[] = {10 * r, 10 * r + 1, 10 * r + 2, 10 * r + 3};
                OK(cudaSetDevice(r)); OK(cudaMalloc((void **)&in[r], 16));
                OK(ncclMemAlloc((void **)&out[r], 16));
                OK(cudaMemcpy(in[r], own, 16, cudaMemcpyDefault));
            }
            ALL(ncclAllGather(in[r], out[r], 1, ncclInt, c[r], 0));
            has(2, 4, (int[]){0, 10, 20, 30});
            ALL(ncclReduceScatter(in[r], out[r], 1, ncclInt, ncclSum, c[r], 0));
            has(2, 1, (int[]){68});
            ALL(ncclReduce(in[r], out[r], 2, ncclInt, ncclAvg, 1, c[r], 0));
            has(1, 2, (int[]){15, 16});
            ALL(ncclBroadcast(in[r], out[r], 2, ncclInt, 3, c[r], 0));
            has(0, 2, (int[]){30, 31});
            ALL(ncclRecv(out[r], 1, ncclInt, (r + 1) % 4, c[r], 0) ||
                ncclSend(in[r], 1, ncclInt, (r + 3) % 4, c[r], 0));
            has(1, 1, (int[]){20});
            ALL(ncclCommSplit(c[r], r % 2, -r, &half[r], NULL));
            OK(ncclCommUserRank(half[1], &n)); assert(n == 1);
            ALL(ncclAllReduce(in[r], out[r], 3, ncclInt, ncclMax, half[r], 0));
            has(0, 3, (int[]){20, 21, 22});
            assert(ncclBcast(in[0], 5, ncclInt, 0, c[0], 0) == ncclInvalidArgument);
            assert(ncclSend(in[0], 1, ncclInt, 4, c[0], 0) == ncclInvalidArgument);
            ALL(ncclCommDestroy(c[r]) || ncclCommDestroy(half[r]));
        }""",
        libraries=["-l:libnccl.so.2"],
    )
    result = run(options=("--devices", 4), timeout=20)
    moved = collectives(result)
    texts = "ncclAllGather", "ncclReduceScatter", "ncclAvg", "ncclBroadcast", "ncclMax"
    assert [moved[line(text)] for text in texts] == [(4, 64), (4, 64), (4, 32), (4, 32), (4, 48)]
    assert (result["totals"]["failed_calls"], result["run"]["trusted"]) == (2, True)


PROGRAM = """#include <assert.h>
#include <cuda.h>
#include <nccl.h>
#include <stdlib.h>
#define OK(call) assert((call) == 0)
static int run(char **words) {
    CUcontext context; CUstream s; CUfunction k; CUgraph graph, clone; CUgraphExec replay;
    ncclComm_t c; ncclUniqueId id = {.internal[127] = 7};
    int size = atoi(words[1]), rank = atoi(getenv("RANK") ?: "0");
    OK(cuInit(0)); OK(cuStreamCreate(&s, 0)); OK(cuModuleGetFunction(&k, NULL, "compute"));
    OK(cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 0, s, NULL, NULL));
    if (size == 0) return 0;
    OK(ncclCommInitRank(&c, size, id, rank));
    for (int i = 0; i < 10; i++) {
        if (getenv("COMPUTES")) OK(cuLaunchKernel(k, 3, 1, 1, 1, 1, 1, 0, s, NULL, NULL));
        OK(ncclAllReduce(0, 0, 100, ncclFloat, ncclSum, c, s));
        OK(ncclGroupStart());
        OK(ncclSend(0, 10, ncclDouble, (rank + 1) % size, c, s));
        OK(ncclRecv(0, 20, ncclDouble, (rank + size - 1) % size, c, s));
        OK(ncclGroupEnd());
        OK(cuStreamSynchronize(s));
    }
    assert(ncclAllReduce(0, 0, 1, 99, ncclMax, c, s) == ncclInvalidArgument);
    OK(cuStreamBeginCapture(s, 0));
    OK(cuLaunchKernel(k, 2, 1, 1, 1, 1, 1, 0, s, NULL, NULL));
    OK(ncclAllGather(0, 0, 8, ncclHalf, c, s));
    OK(cuStreamEndCapture(s, &graph)); OK(cuGraphInstantiate(&replay, graph, 0));
    for (int i = 0; i < 3; i++) OK(cuGraphLaunch(replay, s));
    return cuStreamSynchronize(s);
}
int main(int count, char **words) {
    for (int i = 1; i < count; i++)
        OK(run(words));
}"""


def build_on_fake(linking):
    Path("p.c").write_text(PROGRAM)
    compiler = ["cc", "-g", "-O1", "-w", *host_flags()]
    nccl = ROOT / "tests/programs/nccl/fake_nccl.c"
    if linking == "shared":
        flags = "-shared", "-fPIC", "-Wl,-soname,libnccl.so.2", "-o", "libnccl.so.2"
        subprocess.run([*compiler, nccl, fake.DRIVER, *flags], check=True)
        nccl = "./libnccl.so.2"
    flags = ["-s"] if linking == "stripped" else ["-Wl,-z,now", "-Wl,-rpath,$ORIGIN"]
    subprocess.run([*compiler, "p.c", nccl, fake.DRIVER, "-o", "p", *flags], check=True)


def on_fake(size, *options):
    return profile("./p", size, options=options, env=fake.environment())


@pytest.mark.parametrize(
    ("linking", "size", "options"),
    [("shared", 4, ()), ("shared", 1, ()), ("static", 4, ("--counts-only",))],
)
def test_the_shim_counts_calls_groups_and_replays_on_their_lines(linking, size, options):
    build_on_fake(linking)
    result = on_fake(size, *options)
    assert collectives(result) == {
        line("ncclSum"): (10, 4000),
        line("ncclSend"): (10, 800),
        line("ncclRecv"): (10, 1600),
        line("ncclMax"): (0, None),
        line("ncclAllGather"): (3, 3 * 16 * size),
    }
    assert (result["totals"]["launches"], result["totals"]["failed_calls"]) == (4, 1)
    assert result["run"]["trusted"]
    assert "nccl" not in caveat_kinds(result)
    [loop] = [phase for phase in result["phases"] if phase["name"] == "loop"]
    assert (loop["steps"] + result["phases"][0]["steps"], loop["inner"]) == (10, [])


def test_nccl_has_a_caveat_only_if_it_ran_unseen_and_then_no_limit_passes():
    build_on_fake("stripped")
    assert "nccl" not in caveat_kinds(on_fake(0))
    result = on_fake(2)
    assert "nccl" in caveat_kinds(result)
    assert result["totals"]["collective"] == {"count": None, "bytes": None}
    gate("--max-collective-bytes", "1 GiB", status=UNTRUSTED)


@pytest.mark.parametrize(("lengths", "slowest"), [((900, 100, 800), 1), ((101, 100, 102), None)])
def test_nccls_kernels_are_transfers_and_the_rank_that_the_others_wait_for_is_named(
    lengths, slowest
):
    build_on_fake("shared")
    files = [f"audit.{rank}.db" for rank in range(3)]
    for rank, length in enumerate(lengths):
        place = {"RANK": str(rank), "WORLD_SIZE": "3", "FAKE_NCCL_KERNEL_NS": f"{length}000"}
        audit("run", "./p", 3, env=fake.environment() | place)
    result = report(*files)
    assert result["verdict"]["kernel_ns"] == 3 * 4 * 1000
    assert result["verdict"]["transfer_ns"] == 1000 * (20 * sum(lengths) + 3 * 3)
    sites = {site["line"]: site for site in result["sites"] if site["kind"] == "collective"}
    waiting = 10 * 1000 * (sum(lengths) - 3 * 100)
    for text in "ncclSum", "ncclRecv":
        site = sites[line(text)]
        assert (site["time_ns"], site["waiting_ns"]) == (10 * 1000 * sum(lengths), waiting)
    assert sites[line("ncclSend")]["time_ns"] is None
    assert result["matched_collectives"]["slowest_rank"] == slowest
    assert ("slowest is rank 1" in audit("report", *files).stdout) == (slowest is not None)
    assert report(*files[:1])["matched_collectives"] is None


def test_a_collective_that_overlaps_nothing_is_found_where_there_is_compute_to_hide_it():
    build_on_fake("shared")
    env = fake.environment(cuda_kernel_ns=20_000_000) | {"FAKE_NCCL_KERNEL_NS": "5000000"}
    assert "exposed-collective" not in {
        each["rule"] for each in profile("./p", 2, env=env)["findings"]
    }
    found = profile("./p", 2, env=env | {"COMPUTES": "1"})["findings"][1]
    assert found["rule"] == "exposed-collective"
    assert {each["line"] for each in found["lines"]} == {line("ncclSum"), line("ncclRecv")}
    assert found["saving_ns"] == pytest.approx(20 * 5_000_000, rel=0.2)
