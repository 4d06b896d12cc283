#include "managed.h"

#include "library.h"
#include "recorder/recorder.h"

#include <stdatomic.h>

#define COUNTER(name) CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##name

static const struct {
    CUpti_ActivityUnifiedMemoryCounterKind counter;
    MigrationKind kind;
} counters[] = {
    {COUNTER(BYTES_TRANSFER_HTOD), MIGRATION_H2D},
    {COUNTER(BYTES_TRANSFER_DTOH), MIGRATION_D2H},
    {COUNTER(BYTES_TRANSFER_DTOD), MIGRATION_PEER},
    {COUNTER(CPU_PAGE_FAULT_COUNT), MIGRATION_CPU_FAULT},
    {COUNTER(GPU_PAGE_FAULT), MIGRATION_GPU_FAULT},
};

#define COUNTER_COUNT (sizeof counters / sizeof *counters)

static _Atomic CUptiResult status = CUPTI_ERROR_NOT_INITIALIZED;

void managed_enable(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig wanted[COUNTER_COUNT];
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        wanted[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = counters[i].counter,
            .enable = 1};
    CUptiResult result = cupti.cuptiActivityConfigureUnifiedMemoryCounter(wanted, COUNTER_COUNT);
    if (result == CUPTI_SUCCESS)
        result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    atomic_store(&status, result);
    if (result == CUPTI_SUCCESS) {
        MigrationRecord record = {.kind = MIGRATION_MEASURED};
        recorder_append(RECORD_MIGRATION, &record, sizeof record);
    }
}

void managed_note_use(bool counts_only)
{
    const CUptiResult result = atomic_load(&status);
    if (counts_only)
        recorder_caveat(CAVEAT_MANAGED_UNMEASURED, 0,
                        "the program uses managed memory, whose migrations --counts-only does not "
                        "measure; no total includes them");
    else if (result != CUPTI_SUCCESS)
        recorder_caveat(CAVEAT_MANAGED_UNMEASURED, 0,
                        "the program uses managed memory, whose migrations CUPTI cannot measure "
                        "here (%s); no total includes them",
                        library_result_name(result));
}

void managed_read(const void *activity)
{
    const CUpti_ActivityUnifiedMemoryCounter2 *event = activity;
    MigrationRecord record = {.address = event->address,
                              .amount = event->value,
                              .start_ns = event->start,
                              .end_ns = event->end};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters[i].counter == event->counterKind)
            record.kind = counters[i].kind;
    if (record.kind == 0 || !recorder_window_held(record.start_ns))
        return;

    if (record.kind == MIGRATION_CPU_FAULT) {
        record.amount = 1; /* Its value is the faulting instruction's address. */
        record.end_ns = record.start_ns;
    } else {
        record.device = record.kind == MIGRATION_H2D ? event->dstId : event->srcId;
    }
    record.prefetched = record.kind <= MIGRATION_PEER &&
                        event->flags == CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER;
    recorder_append(RECORD_MIGRATION, &record, sizeof record);
}
