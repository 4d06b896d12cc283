/* The baseline: CUPTI's copy and kernel records are on, and all are thrown away. The driver loads
 * this through CUDA_INJECTION64_PATH, and BARE_CUPTI names the libcupti to use. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES (1U << 20)
#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void *cupti;
static atomic_size_t discarded_bytes;

static void CUPTIAPI supply(uint8_t **buffer, size_t *bytes, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *max_records = 0;
}

static void CUPTIAPI discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
                             size_t valid_bytes)
{
    (void)context, (void)stream, (void)bytes;
    discarded_bytes += valid_bytes;
    free(buffer);
}

static bool enable_records(void)
{
    return FIND(cupti, cuptiActivityRegisterCallbacks)(supply, discard) == CUPTI_SUCCESS &&
           FIND(cupti, cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS &&
           FIND(cupti, cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS;
}

/* Shows that the baseline really was tracing. */
static void print_discarded(void)
{
    FIND(cupti, cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("discarded_bytes: %zu\n", atomic_load(&discarded_bytes));
}

/* A copy that the program has loaded comes first, as it does for audit. */
static void *open_cupti(const char *path)
{
    const char *slash = strrchr(path, '/');
    void *loaded = dlopen(slash != NULL ? slash + 1 : path, RTLD_NOW | RTLD_NOLOAD);
    return loaded != NULL ? loaded : dlopen(path, RTLD_NOW);
}

int InitializeInjection(void);

int InitializeInjection(void)
{
    const char *path = getenv("BARE_CUPTI");
    cupti = path != NULL ? open_cupti(path) : NULL;
    if (cupti == NULL || !enable_records()) {
        fputs("bare CUPTI could not start: set BARE_CUPTI to a libcupti\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    atexit(print_discarded);
    return 1;
}
