#include "attributes.h"

#include "dry/model/answers.h"
#include "dry/model/profile.h"

#include <driver_types.h>
#include <string.h>

enum {
    ATTRIBUTE_MULTI_DEVICE_LAUNCH = 96, /* CUDA 13 has no name for this value. */
    LAST_ATTRIBUTE = 147,
};

static int saved_or(unsigned attribute, int otherwise)
{
    const SavedDevice *saved = answers_device();
    /* These differ from device to device, and only one was saved. */
    const bool is_ours =
        attribute == cudaDevAttrPciBusId || attribute == cudaDevAttrMultiGpuBoardGroupID;
    return saved && !is_ours && saved->attributes[attribute] != -1 ? saved->attributes[attribute]
                                                                   : otherwise;
}

size_t attributes_list(int device, Attribute list[MAX_ATTRIBUTES])
{
    const Profile *it = profile();
    const Attribute fields[] = {
        {cudaDevAttrMaxSharedMemoryPerBlock, DEFAULT_SHARED_BYTES, WIDE},
        {cudaDevAttrMaxRegistersPerBlock, 65536, PLAIN},
        {cudaDevAttrWarpSize, WARP_THREADS, PLAIN},
        {cudaDevAttrMaxPitch, INT32_MAX, WIDE},
        {cudaDevAttrMaxThreadsPerBlock, MAX_BLOCK_THREADS, PLAIN},
        {cudaDevAttrMaxBlockDimX, MAX_BLOCK_THREADS, PLAIN},
        {cudaDevAttrMaxBlockDimY, MAX_BLOCK_THREADS, PLAIN},
        {cudaDevAttrMaxBlockDimZ, MAX_BLOCK_Z, PLAIN},
        {cudaDevAttrMaxGridDimX, MAX_GRID_X, PLAIN},
        {cudaDevAttrMaxGridDimY, MAX_GRID_Y_Z, PLAIN},
        {cudaDevAttrMaxGridDimZ, MAX_GRID_Y_Z, PLAIN},
        {cudaDevAttrClockRate, it->clock_khz, CUDA_12_ONLY},
        {cudaDevAttrTotalConstantMemory, 65536, WIDE},
        {cudaDevAttrComputeCapabilityMajor, it->major, PLAIN},
        {cudaDevAttrComputeCapabilityMinor, it->minor, PLAIN},
        {cudaDevAttrTextureAlignment, PITCH_ALIGNMENT, WIDE},
        {cudaDevAttrTexturePitchAlignment, 32, WIDE},
        {cudaDevAttrGpuOverlap, 1, CUDA_12_ONLY},
        {cudaDevAttrMultiProcessorCount, it->multiprocessors, PLAIN},
        {cudaDevAttrKernelExecTimeout, 0, CUDA_12_ONLY},
        {cudaDevAttrIntegrated, 0, PLAIN},
        {cudaDevAttrCanMapHostMemory, 1, PLAIN},
        {cudaDevAttrComputeMode, 0, CUDA_12_ONLY},
        {cudaDevAttrMaxTexture1DWidth, 131072, PLAIN},
        {cudaDevAttrMaxTexture1DMipmappedWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture1DLinearWidth, 1 << 28, CUDA_12_ONLY},
        {cudaDevAttrMaxTexture2DWidth, 131072, PLAIN},
        {cudaDevAttrMaxTexture2DHeight, 65536, PLAIN},
        {cudaDevAttrMaxTexture2DMipmappedWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture2DMipmappedHeight, 32768, PLAIN},
        {cudaDevAttrMaxTexture2DLinearWidth, 131072, PLAIN},
        {cudaDevAttrMaxTexture2DLinearHeight, 65000, PLAIN},
        {cudaDevAttrMaxTexture2DLinearPitch, 2097120, PLAIN},
        {cudaDevAttrMaxTexture2DGatherWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture2DGatherHeight, 32768, PLAIN},
        {cudaDevAttrMaxTexture3DWidth, 16384, PLAIN},
        {cudaDevAttrMaxTexture3DHeight, 16384, PLAIN},
        {cudaDevAttrMaxTexture3DDepth, 16384, PLAIN},
        {cudaDevAttrMaxTexture3DWidthAlt, 8192, PLAIN},
        {cudaDevAttrMaxTexture3DHeightAlt, 8192, PLAIN},
        {cudaDevAttrMaxTexture3DDepthAlt, 32768, PLAIN},
        {cudaDevAttrMaxTextureCubemapWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture1DLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture1DLayeredLayers, 2048, PLAIN},
        {cudaDevAttrMaxTexture2DLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxTexture2DLayeredHeight, 32768, PLAIN},
        {cudaDevAttrMaxTexture2DLayeredLayers, 2048, PLAIN},
        {cudaDevAttrMaxTextureCubemapLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxTextureCubemapLayeredLayers, 2046, PLAIN},
        {cudaDevAttrMaxSurface1DWidth, 32768, PLAIN},
        {cudaDevAttrMaxSurface2DWidth, 131072, PLAIN},
        {cudaDevAttrMaxSurface2DHeight, 65536, PLAIN},
        {cudaDevAttrMaxSurface3DWidth, 16384, PLAIN},
        {cudaDevAttrMaxSurface3DHeight, 16384, PLAIN},
        {cudaDevAttrMaxSurface3DDepth, 16384, PLAIN},
        {cudaDevAttrMaxSurface1DLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxSurface1DLayeredLayers, 2048, PLAIN},
        {cudaDevAttrMaxSurface2DLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxSurface2DLayeredHeight, 32768, PLAIN},
        {cudaDevAttrMaxSurface2DLayeredLayers, 2048, PLAIN},
        {cudaDevAttrMaxSurfaceCubemapWidth, 32768, PLAIN},
        {cudaDevAttrMaxSurfaceCubemapLayeredWidth, 32768, PLAIN},
        {cudaDevAttrMaxSurfaceCubemapLayeredLayers, 2046, PLAIN},
        {cudaDevAttrSurfaceAlignment, PITCH_ALIGNMENT, WIDE},
        {cudaDevAttrConcurrentKernels, 1, PLAIN},
        {cudaDevAttrEccEnabled, 1, PLAIN},
        {cudaDevAttrPciBusId, device + 1, PLAIN},
        {cudaDevAttrPciDeviceId, 0, PLAIN},
        {cudaDevAttrPciDomainId, 0, PLAIN},
        {cudaDevAttrTccDriver, 0, PLAIN},
        {cudaDevAttrAsyncEngineCount, 3, PLAIN},
        {cudaDevAttrUnifiedAddressing, 1, PLAIN},
        {cudaDevAttrMemoryClockRate, it->memory_clock_khz, CUDA_12_ONLY},
        {cudaDevAttrGlobalMemoryBusWidth, it->memory_bus_bits, PLAIN},
        {cudaDevAttrL2CacheSize, it->l2_bytes, PLAIN},
        {cudaDevAttrMaxPersistingL2CacheSize, it->major >= 8 ? it->l2_bytes / 8 * 5 : 0, PLAIN},
        {cudaDevAttrMaxThreadsPerMultiProcessor, it->threads_per_multiprocessor, PLAIN},
        {cudaDevAttrStreamPrioritiesSupported, 1, PLAIN},
        {cudaDevAttrGlobalL1CacheSupported, 1, PLAIN},
        {cudaDevAttrLocalL1CacheSupported, 1, PLAIN},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, it->shared_bytes_per_multiprocessor, WIDE},
        {cudaDevAttrMaxRegistersPerMultiprocessor, 65536, PLAIN},
        {cudaDevAttrManagedMemory, 1, PLAIN},
        {cudaDevAttrIsMultiGpuBoard, 0, PLAIN},
        {cudaDevAttrMultiGpuBoardGroupID, device, PLAIN},
        {cudaDevAttrHostNativeAtomicSupported, 0, PLAIN},
        {cudaDevAttrSingleToDoublePrecisionPerfRatio, it->fp32_to_fp64_ratio, CUDA_12_ONLY},
        {cudaDevAttrPageableMemoryAccess, 0, PLAIN},
        {cudaDevAttrConcurrentManagedAccess, 1, PLAIN},
        {cudaDevAttrComputePreemptionSupported, 1, PLAIN},
        {cudaDevAttrCanUseHostPointerForRegisteredMem, 1, PLAIN},
        {cudaDevAttrCooperativeLaunch, 1, PLAIN},
        {ATTRIBUTE_MULTI_DEVICE_LAUNCH, 0, CUDA_12_ONLY},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, device_max_shared_bytes(), WIDE},
        {cudaDevAttrPageableMemoryAccessUsesHostPageTables, 0, PLAIN},
        {cudaDevAttrDirectManagedMemAccessFromHost, 0, PLAIN},
        {cudaDevAttrMaxBlocksPerMultiprocessor, it->blocks_per_multiprocessor, PLAIN},
        {cudaDevAttrMaxAccessPolicyWindowSize, it->major >= 8 ? (128 << 20) - 4096 : 0, PLAIN},
        {cudaDevAttrReservedSharedMemoryPerBlock, it->reserved_shared_bytes, WIDE},
        {cudaDevAttrHostRegisterSupported, 1, PLAIN},
        {cudaDevAttrSparseCudaArraySupported, 1, PLAIN},
        {cudaDevAttrHostRegisterReadOnlySupported, 1, PLAIN},
        {cudaDevAttrTimelineSemaphoreInteropSupported, 1, PLAIN},
        {cudaDevAttrMemoryPoolsSupported, 1, PLAIN},
        {cudaDevAttrGPUDirectRDMASupported, 1, PLAIN},
        {cudaDevAttrGPUDirectRDMAFlushWritesOptions, 1, PLAIN},
        {cudaDevAttrGPUDirectRDMAWritesOrdering, 0, PLAIN},
        {cudaDevAttrMemoryPoolSupportedHandleTypes, 1, PLAIN},
        {cudaDevAttrDeferredMappingCudaArraySupported, 1, PLAIN},
        {cudaDevAttrIpcEventSupport, 1, PLAIN},
        {cudaDevAttrClusterLaunch, it->major >= 9, PLAIN},
    };
    _Static_assert(COUNT_OF(fields) <= MAX_ATTRIBUTES, "the list holds every field");
    memcpy(list, fields, sizeof fields);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        list[i].value = saved_or((unsigned)list[i].attribute, list[i].value);
    return COUNT_OF(fields);
}

Status attributes_get(int *value, unsigned attribute, int device)
{
    if (!device_exists(device))
        return STATUS_INVALID_DEVICE;
    if (attribute < 1 || attribute > LAST_ATTRIBUTE)
        return STATUS_INVALID_VALUE;
    Attribute fields[MAX_ATTRIBUTES];
    size_t count = attributes_list(device, fields);
    for (size_t i = 0; i < count; i++)
        if (fields[i].attribute == (int)attribute)
            return GIVE(value, fields[i].value);
    return GIVE(value, saved_or(attribute, 0));
}
