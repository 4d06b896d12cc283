"""A stack that starts inside a real CUDA runtime gives the line and the name that were written."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import caveat_kinds
from support.spool import UNDER_RUNTIME, Spool
from support.toolkit import NVCC, library_folders

SOURCE = """__global__ void fill(int *p) { *p = 1; }
int main() {
    int *d, h;
    cudaMalloc((void **)&d, 4);
    fill<<<1, 1>>>(d);
    return cudaMemcpy(&h, d, 4, cudaMemcpyDeviceToHost);
}"""
COPY_LINE = 6


class Program:
    """Built for per-thread streams, so that the entry points' symbols have suffixes."""

    def __init__(self, folder):
        self.path, self.stripped = folder / "p", folder / "stripped"
        (folder / "p.cu").write_text(SOURCE)
        flags = ["-g", "--default-stream", "per-thread"]
        subprocess.run([NVCC, *flags, "p.cu", "-o", "p"], check=True, cwd=folder)
        subprocess.run(["strip", self.path, "-o", self.stripped], check=True)
        listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", self.path])
        self.functions = dict(re.findall(r"<(\S+)>:\n(.*?\n)\n", listing.decode(), re.DOTALL))

    def calls(self, function):
        """Each function that this one calls, with the return address."""
        found = re.findall(r"call +\w+ <([^>+]+)>\n *(\w+):", self.functions[function])
        return {name: int(address, 16) for name, address in found}

    def inside(self, function):
        return int(self.functions[function].split(":")[0], 16) + 1

    def path_to_driver(self, entry):
        """Return addresses from the runtime's insides out to the entry point."""
        inner = [name for name in self.calls(entry) if "cudart" in name]
        return [*(self.inside(name) for name in inner[:2]), self.calls(entry)[inner[0]]]

    def download(self):
        entry = "cudaMemcpy_ptds"
        return [*self.path_to_driver(entry), self.calls("main")[entry]]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program(tmp_path_factory.mktemp("runtime"))


def download_site(stack, api="cuMemcpyDtoH"):
    spool = Spool()
    spool.process().copy("d2h", 4, stack=stack, stack_flags=UNDER_RUNTIME, api=api)
    result = spool.report()
    [site] = result["sites"]
    return site, result


def test_a_static_runtimes_call_has_its_written_name_and_line(program):
    site, _ = download_site([(program.path, address) for address in program.download()])
    assert (site["api"], site["function"], site["line"]) == ("cudaMemcpy", "main", COPY_LINE)


def test_a_shared_runtime_is_known_by_its_exported_symbols(program):
    [found, *_] = [file for each in library_folders() for file in each.glob("libcudart.so.*")]
    symbols = subprocess.check_output(["nm", "-D", found], text=True)
    entry = int(re.search(r"(\w+) T cudaMemcpyFromSymbol\b", symbols)[1], 16)
    stack = [(found, 64), (found, 32), (found, entry + 1), (program.path, program.download()[-1])]
    site, _ = download_site(stack)
    assert (site["api"], site["line"]) == ("cudaMemcpyFromSymbol", COPY_LINE)


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_file_with_no_symbols_has_its_site_at_the_programs_own_address(program, rebuilt):
    shutil.copy(program.stripped, "app")
    spool = Spool()
    stack = [("app", address) for address in program.download()]
    spool.process().copy("d2h", 4, stack=stack, stack_flags=UNDER_RUNTIME, api="cuMemcpyDtoH")
    if rebuilt:
        Path("app").write_text("another build")
    result = spool.report()
    [site] = result["sites"]
    assert site["offset"] == program.download()[-1]
    assert site["api"] == "cudaMemcpy"
    assert ("binary-changed" in caveat_kinds(result)) == rebuilt


def test_a_call_through_a_pointer_to_the_driver_keeps_its_frame_and_name(program):
    site, _ = download_site([(program.path, program.download()[-1])])
    assert (site["api"], site["line"]) == ("cuMemcpyDtoH", COPY_LINE)


def test_code_that_the_runtime_loads_unasked_is_no_slow_call(program):
    def rules(stack):
        spool = Spool()
        process = spool.process()
        stack = [(program.path, address) for address in stack]
        for step in range(100):
            at = step * 10**6
            load = {"stack": stack, "stack_flags": UNDER_RUNTIME, "api": "cuLibraryLoadData"}
            process.call("slow", at=at, host_ns=900_000, **load)
            process.launch(at=at + 900_000, device_ns=1000)
        return {each["rule"] for each in spool.report()["findings"]}

    assert "slow-call" in rules(program.download()[-1:])
    assert "slow-call" not in rules(program.download())
