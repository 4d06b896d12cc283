"""A tiny framework with a caching allocator, on the fake driver. Tests install it under the names
of real ones, and call it from scripts of their own."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

driver = ctypes.CDLL("libcuda.so.1")
driver.cuInit(0)
kernel = c_void_p()
driver.cuModuleGetFunction(byref(kernel), None, b"work")


def block(size, managed=False):
    address = c_uint64()
    if managed:
        driver.cuMemAllocManaged(byref(address), c_size_t(size), 1)
    else:
        driver.cuMemAlloc_v2(byref(address), c_size_t(size))
    return address.value


def release(address):
    driver.cuMemFree_v2(c_uint64(address))


def launch():
    driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)


def make_streams(count):
    for _ in range(count):
        driver.cuStreamCreate(byref(c_void_p()), 0)


def wait():
    driver.cuStreamSynchronize(None)


def upload(address, data):
    driver.cuMemcpyHtoDAsync_v2(c_uint64(address), data, c_size_t(len(data)), None)
    wait()


def download(address, size):
    data = ctypes.create_string_buffer(size)
    driver.cuMemcpyDtoHAsync_v2(data, c_uint64(address), c_size_t(size), None)
    wait()
    return data


def migrate(address, size, to_device):
    driver.fake_cuda_migrate(c_uint64(address), c_size_t(size), to_device)


def pinned(size):
    address = c_void_p()
    driver.cuMemAllocHost_v2(byref(address), c_size_t(size))
    return (ctypes.c_char * size).from_address(address.value)
