"""Dry runs of a program that hands device memory to MPI."""

import os
from pathlib import Path

import pytest
from support import audit, report
from support.building import build
from support.dry_calls import on_line

STEPS = 7
PROGRAM = f"""
    #include <assert.h>
    #include <mpi.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {{
        int rank, size = atoi(argv[1]);
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        cudaMalloc((void **)&d, 2 * size);
        cudaMemset(d, 1 + rank, size);
        cudaDeviceSynchronize();
        MPI_Comm all = MPI_COMM_WORLD; MPI_Status got; int to = 1 - rank;
        for (int step = 0; step < {STEPS}; step++)
            MPI_Sendrecv(d, size, MPI_BYTE, to, 0, d + size, size, MPI_BYTE, to, 0, all, &got);
        cudaMemcpy(h, d + size, size, cudaMemcpyDeviceToHost);
        assert(h[0] == 1 + to && h[size - 1] == 1 + to);
        cudaFree(d);
        return MPI_Finalize();
    }}"""


@pytest.mark.parametrize("size", [64, 1 << 20])
@pytest.mark.parametrize("network", ["", "ucx", "ofi"])
def test_each_message_crosses_the_bus_once_each_way_at_its_mpi_call(network, size):
    if "AUDIT_MPI" not in os.environ:
        pytest.skip("no CUDA-aware MPICH: set AUDIT_MPI to the folder that it is installed in")
    mpi = Path(os.environ["AUDIT_MPI"])
    link = f"-L{mpi}/lib", f"-Wl,-rpath,{mpi}/lib", "-Wl,--allow-shlib-undefined", "-lmpi"
    build(PROGRAM, flags=("-g", "-O1", f"-I{mpi}/include"), libraries=link)
    settings = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": network} if network else {}
    ranks = mpi / "bin/mpiexec", "-n", "2", "./p", str(size)
    assert audit("run", "--dry-run", *ranks, env=settings).stdout == ""
    result = report()
    assert result["run"]["trusted"]
    sites = on_line(result, "MPI_Sendrecv")
    assert sites["d2h"][1] == sites["h2d"][1] == 2 * STEPS * size
