/* The baseline: CUPTI with copy and kernel activity on, and every record thrown away. The driver
 * loads this through CUDA_INJECTION64_PATH, and BARE_CUPTI names the libcupti to use. With
 * BARE_CALLBACKS set it also takes the callbacks of copies and launches and does nothing in them,
 * which is the least that any tool pays to learn their lines. */
#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_BYTES (1U << 20)
#define CALLBACK_IDS 2048
#define FIND(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void *cupti;
static atomic_size_t discarded_bytes;
static atomic_bool was_called_back;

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

static void CUPTIAPI ignore(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
    if (!was_called_back) /* a store each time would make threads fight over it */
        was_called_back = true;
}

static bool enable_callbacks(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain)
{
    for (CUpti_CallbackId id = 1; id < CALLBACK_IDS; id++) {
        const char *name = NULL;
        if (FIND(cupti, cuptiGetCallbackName)(domain, id, &name) == CUPTI_SUCCESS && name != NULL &&
            (strstr(name, "Memcpy") != NULL || strstr(name, "LaunchKernel") != NULL) &&
            FIND(cupti, cuptiEnableCallback)(1, subscriber, domain, id) != CUPTI_SUCCESS)
            return false;
    }
    return true;
}

static bool subscribe(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    return FIND(cupti, cuptiSubscribe)(&subscriber, ignore, NULL) == CUPTI_SUCCESS &&
           enable_callbacks(subscriber, CUPTI_CB_DOMAIN_DRIVER_API) &&
           enable_callbacks(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

/* Shows that the baseline really was tracing. */
static void print_discarded(void)
{
    FIND(cupti, cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("discarded_bytes: %zu\n", atomic_load(&discarded_bytes));
    printf("called_back: %s\n", was_called_back ? "yes" : "no");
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
    if (cupti == NULL || FIND(cupti, cuptiActivityRegisterCallbacks)(supply, discard) ||
        FIND(cupti, cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_MEMCPY) ||
        FIND(cupti, cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        (getenv("BARE_CALLBACKS") != NULL && !subscribe())) {
        fputs("bare CUPTI could not start: set BARE_CUPTI to a libcupti for this driver\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    atexit(print_discarded);
    return 1;
}
