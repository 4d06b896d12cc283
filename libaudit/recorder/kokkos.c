#include "kokkos.h"

#include "intern.h"
#include "library.h"
#include "paths.h"
#include "records.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char name[64];
} KokkosSpace;

typedef struct {
    bool requires_global_fencing;
} KokkosToolSettings;

AUDIT_EXPORT void kokkosp_request_tool_settings(uint32_t version, KokkosToolSettings *settings);
AUDIT_EXPORT void kokkosp_allocate_data(KokkosSpace space, const char *label, const void *address,
                                        uint64_t bytes);

static _Thread_local uint32_t pattern_label;

/* Kokkos aborts if its two variables for tools disagree, so ours yields to one set since. */
static __attribute__((constructor)) void yield_to_another_tool(void)
{
    const char *tool = getenv(ENV_KOKKOS_TOOL);
    if (tool != NULL && strstr(tool, "/libaudit-") != NULL && getenv(ENV_KOKKOS_OLD_TOOL) != NULL)
        unsetenv(ENV_KOKKOS_TOOL);
}

/* By default Kokkos waits for the device around each call of a tool. */
void kokkosp_request_tool_settings(uint32_t version, KokkosToolSettings *settings)
{
    (void)version;
    settings->requires_global_fencing = false;
}

void kokkosp_allocate_data(KokkosSpace space, const char *label, const void *address,
                           uint64_t bytes)
{
    if (strncmp(space.name, "Cuda", strlen("Cuda")) != 0 || bytes == 0 || label == NULL ||
        *label == '\0')
        return;
    LabelRecord record = {.address = (uintptr_t)address, .label = recorder_string(label)};
    recorder_append(RECORD_LABEL, &record, sizeof record);
}

#define PATTERN(name)                                                                         \
    AUDIT_EXPORT void kokkosp_begin_##name(const char *label, uint32_t device, uint64_t *id); \
    AUDIT_EXPORT void kokkosp_end_##name(uint64_t id);                                        \
    void kokkosp_begin_##name(const char *label, uint32_t device, uint64_t *id)               \
    {                                                                                         \
        (void)device;                                                                         \
        *id = pattern_label;                                                                  \
        pattern_label = recorder_string(label);                                               \
    }                                                                                         \
    void kokkosp_end_##name(uint64_t id)                                                      \
    {                                                                                         \
        pattern_label = (uint32_t)id;                                                         \
    }

PATTERN(parallel_for)
PATTERN(parallel_reduce)
PATTERN(parallel_scan)

static SELDOM void write_label(uint32_t kernel)
{
    LabelRecord record = {.label = pattern_label, .kernel = kernel};
    InternKey key = intern_key(&record, sizeof record, RECORD_LABEL);
    if (intern_find(RECORD_STRING, key) != 0)
        return;
    recorder_append(RECORD_LABEL, &record, sizeof record);
    intern_alias(RECORD_STRING, key, pattern_label);
}

void kokkos_label_kernel(uint32_t kernel)
{
    if (RARELY(pattern_label != 0) && kernel != 0)
        write_label(kernel);
}
