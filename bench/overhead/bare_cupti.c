/* The baselines: CUPTI with nothing of ours on top. The driver loads this through
 * CUDA_INJECTION64_PATH, and BARE_CUPTI names the libcupti to use. BARE_LAYERS holds any of these:
 *   records   copy and kernel activity is on, and every record is thrown away
 *   driver    the driver's copies, launches and waits call back, and nothing is done there
 *   runtime   the runtime's do */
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
static const char *layers;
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
            (strstr(name, "Memcpy") != NULL || strstr(name, "LaunchKernel") != NULL ||
             strstr(name, "Synchronize") != NULL) &&
            FIND(cupti, cuptiEnableCallback)(1, subscriber, domain, id) != CUPTI_SUCCESS)
            return false;
    }
    return true;
}

static bool has_layer(const char *name)
{
    return strstr(layers, name) != NULL;
}

static bool subscribe(void)
{
    CUpti_SubscriberHandle subscriber = NULL;
    return FIND(cupti, cuptiSubscribe)(&subscriber, ignore, NULL) == CUPTI_SUCCESS &&
           (!has_layer("driver") || enable_callbacks(subscriber, CUPTI_CB_DOMAIN_DRIVER_API)) &&
           (!has_layer("runtime") || enable_callbacks(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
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
    layers = getenv("BARE_LAYERS");
    if (cupti == NULL || layers == NULL || (has_layer("records") && !enable_records()) ||
        (strcmp(layers, "records") != 0 && !subscribe())) {
        fputs("bare CUPTI could not start: set BARE_LAYERS, and BARE_CUPTI to a libcupti\n",
              stderr);
        _Exit(EXIT_FAILURE);
    }
    atexit(print_discarded);
    return 1;
}
