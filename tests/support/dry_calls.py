"""Dry runs of a few lines of C that call the driver or NVIDIA's libraries."""

from support.building import build, line, run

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
