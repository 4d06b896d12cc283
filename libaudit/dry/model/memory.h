/* The allocations that CUDA would know about, and the host pages that stand in for them. */
#ifndef AUDIT_DRY_MEMORY_H
#define AUDIT_DRY_MEMORY_H

#include "call.h"

typedef enum {
    OWNER_PROGRAM,  /* allocated, to be freed by the matching call */
    OWNER_HOST,     /* the program's own pages, registered */
    OWNER_VARIABLE, /* a __device__ or __managed__ variable */
    OWNER_CONSTANT, /* a __constant__ variable, which no kernel can write */
    OWNER_GRAPH,    /* keeps its address from one replay to the next */
    OWNER_MIPMAP,   /* one level */
} Owner;

typedef struct Allocation {
    char *start;
    size_t bytes;
    MemoryKind kind;
    Owner owner;
    int device;
    unsigned flags;      /* as the program gave them */
    bool is_blank;       /* device memory that holds zeros and no pages */
    bool is_host_shared; /* managed or mapped: kernels' results arrive with no copy */
    bool is_dormant;     /* a graph's, between its free and its next allocation */
    cudaMemPool_t pool;
    struct cudaChannelFormatDesc format; /* arrays only */
    struct cudaExtent extent;
    /* The bytes that no kernel can have written, when there had been `launches`: see results.h. */
    struct {
        uint64_t launches;
        const char *start;
        const char *end;
    } known;
    struct Allocation *previous, *next;
} Allocation;

/* NULL if the device or the host is out of memory. These write no record. */
Allocation *memory_allocate(MemoryKind kind, Owner owner, int device, size_t bytes);
Allocation *memory_register(void *start, size_t bytes);
void memory_release(Allocation *allocation);
void memory_reset_device(int device);

/* The allocation that holds any of these bytes, or the one that starts here; NULL if none. */
Allocation *memory_overlapping(const void *start, size_t bytes);
Allocation *memory_starting_at(const void *start);
bool memory_holds(const Allocation *allocation, const void *start, size_t bytes);

bool memory_is_on_device(const Allocation *allocation); /* which may be NULL */
uint64_t memory_free_bytes(int device);
void memory_set_dormant(Allocation *allocation, bool is_dormant); /* it then takes no room */
void memory_share_with_host(Allocation *allocation);
bool memory_any_is_host_shared(void);

/* Writes the record of an allocation or a free, completing the one given. */
void memory_record(CallRecord *record, CallKind kind, const Allocation *allocation);

/* An allocating call: allocates on the current device, records it and stores the pointer. */
cudaError_t memory_allocate_for_call(void **pointer, MemoryKind kind, size_t bytes);
/* A freeing call, which waits for the device. A NULL allocation is an error. */
cudaError_t memory_free_for_call(Allocation *allocation);

#endif
