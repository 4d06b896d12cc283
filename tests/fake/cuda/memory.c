/* Allocations, and the migration of managed memory. */
#include "driver.h"

#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#define ARENA_BYTES ((size_t)32 << 30)
#define PAGE_BYTES ((size_t)4096)

typedef struct Block {
    struct Block *next;
    CUdeviceptr address;
    size_t bytes;
    CUpti_ActivityMemoryKind kind;
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static CUdeviceptr arena; /* device addresses; their bytes lie ARENA_BYTES further on */
static size_t arena_used;
static Block *host_blocks;

static void reserve_arena(void)
{
    char *start =
        mmap(NULL, 2 * ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED || mprotect(start + ARENA_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE))
        abort();
    arena = (uintptr_t)start;
}

static bool is_on_device(CUdeviceptr address)
{
    (void)pthread_once(&once, reserve_arena);
    return address - arena < ARENA_BYTES;
}

void *memory_behind(CUdeviceptr address)
{
    return (void *)(uintptr_t)(is_on_device(address) ? address + ARENA_BYTES : address);
}

CUpti_ActivityMemoryKind memory_kind(CUdeviceptr address)
{
    if (is_on_device(address))
        return CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    CUpti_ActivityMemoryKind kind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    pthread_mutex_lock(&lock);
    for (const Block *block = host_blocks; block != NULL; block = block->next)
        if (address - block->address < block->bytes)
            kind = block->kind;
    pthread_mutex_unlock(&lock);
    return kind;
}

/* Addresses are never used twice. */
static CUresult allocate_on_device(CUdeviceptr *address, size_t bytes)
{
    (void)pthread_once(&once, reserve_arena);
    pthread_mutex_lock(&lock);
    const bool fits = bytes < ARENA_BYTES - PAGE_BYTES - arena_used;
    if (fits) {
        *address = arena + PAGE_BYTES + arena_used;
        arena_used += (bytes + 255) & ~(size_t)255;
    }
    pthread_mutex_unlock(&lock);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult free_on_device(CUdeviceptr address)
{
    return address == 0 || is_on_device(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult add_block(void *address, size_t bytes, CUpti_ActivityMemoryKind kind)
{
    Block *block = malloc(sizeof *block);
    if (block == NULL)
        return CUDA_ERROR_OUT_OF_MEMORY;
    pthread_mutex_lock(&lock);
    *block = (Block){host_blocks, (uintptr_t)address, bytes, kind};
    host_blocks = block;
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

static CUresult allocate_on_host(void **address, size_t bytes, CUpti_ActivityMemoryKind kind)
{
    *address = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *address == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : add_block(*address, bytes, kind);
}

static CUresult remove_block(void *address, bool unmap)
{
    pthread_mutex_lock(&lock);
    Block **link = &host_blocks;
    while (*link != NULL && (*link)->address != (uintptr_t)address)
        link = &(*link)->next;
    Block *block = *link;
    if (block != NULL)
        *link = block->next;
    pthread_mutex_unlock(&lock);
    if (block == NULL)
        return CUDA_ERROR_INVALID_VALUE;
    if (unmap)
        (void)munmap(address, block->bytes);
    free(block);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    TRACED(cuMemAlloc_v2, allocate_on_device(address, bytes), address, bytes);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream)
{
    TRACED(cuMemAllocAsync, allocate_on_device(address, bytes), address, bytes, stream);
}

CUresult cuMemFree(CUdeviceptr address)
{
    const bool managed = memory_kind(address) == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
    TRACED(cuMemFree_v2,
           managed ? remove_block(memory_behind(address), true) : free_on_device(address), address);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    TRACED(cuMemFreeAsync, free_on_device(address), address, stream);
}

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags)
{
    TRACED(cuMemHostAlloc, allocate_on_host(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED),
           address, bytes, flags);
}

CUresult cuMemAllocHost(void **address, size_t bytes)
{
    TRACED(cuMemAllocHost_v2, allocate_on_host(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED),
           address, bytes);
}

CUresult cuMemFreeHost(void *address)
{
    TRACED(cuMemFreeHost, remove_block(address, true), address);
}

CUresult cuMemHostRegister(void *address, size_t bytes, unsigned flags)
{
    TRACED(cuMemHostRegister_v2, add_block(address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED),
           address, bytes, flags);
}

CUresult cuMemHostUnregister(void *address)
{
    TRACED(cuMemHostUnregister, remove_block(address, false), address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags)
{
    TRACED(cuMemAllocManaged,
           allocate_on_host((void **)address, bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED), address,
           bytes, flags);
}

/* The variable is a new one each time, in memory that no allocation call announced. */
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name)
{
    (void)module;
    (void)name;
    *bytes = PAGE_BYTES;
    return allocate_on_device(address, *bytes);
}

/* Stands for a fault and the migration that it causes. Test programs declare it themselves. */
void fake_cuda_migrate(CUdeviceptr address, size_t bytes, int to_device);

void fake_cuda_migrate(CUdeviceptr address, size_t bytes, int to_device)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
    CUpti_ActivityUnifiedMemoryCounter2 event = {
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT
                                 : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
        .value = to_device ? 1 : (uintptr_t)__builtin_return_address(0),
        .start = now_ns,
        .end = now_ns + 1,
        .address = address,
    };
    report_activity(&event, sizeof event);
    event.counterKind = to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                  : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
    event.value = bytes;
    event.flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE;
    report_activity(&event, sizeof event);
}

/* Stands for a kernel's write. */
void fake_cuda_store(CUdeviceptr address, int value);
void fake_cuda_store(CUdeviceptr address, int value)
{
    *(int *)memory_behind(address) = value;
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation to, unsigned flags,
                               CUstream stream)
{
    (void)address, (void)bytes, (void)to, (void)flags, (void)stream;
    return CUDA_SUCCESS;
}

/* It takes 1 ms, and says whether every argument arrived. */
CUresult cuSlowOfTheFuture(long a, long b, long c, long d, long e, long f, long g, long h, float x);
CUresult cuSlowOfTheFuture(long a, long b, long c, long d, long e, long f, long g, long h, float x)
{
    (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    const bool arrived =
        a == 1 && b == 2 && c == 3 && d == 4 && e == 5 && f == 6 && g == 7 && h == 8 && x == 9;
    return arrived ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
