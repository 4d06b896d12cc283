#include "activity.h"

#include "buffers.h"
#include "expected.h"
#include "managed.h"
#include "nodes.h"
#include "recorder/recorder.h"

#include <string.h>

/* Later versions of each record only add fields at the end, so the oldest layouts read them all. */
typedef CUpti_ActivityMemcpy5 CopyActivity;
typedef CUpti_ActivityMemcpyPtoP4 PeerActivity;
typedef CUpti_ActivityMemset4 MemsetActivity;
typedef CUpti_ActivityKernel9 KernelActivity;

enum {
    FIRST_VERSION_WITH_COPY_COUNT = 26,
    BATCH_RECORDS = 32,
};

/* Written together, so that the program's threads seldom find the spool's lock taken. */
typedef struct {
    size_t count;
    ActivityRecord records[BATCH_RECORDS];
} Batch;

static void write_batch(Batch *batch)
{
    recorder_append_all(RECORD_ACTIVITY, batch->records, sizeof *batch->records, batch->count);
    batch->count = 0;
}

static void write_activity(Batch *batch, ActivityRecord *record, uint64_t node_id)
{
    if (!expected_takes(record, node_id != 0))
        return;
    if (node_id != 0)
        record->node = nodes_get(node_id, record->correlation).id;
    batch->records[batch->count++] = *record;
    if (batch->count == BATCH_RECORDS)
        write_batch(batch);
}

#define COMMON_FIELDS(activity)                                                 \
    .correlation = (activity)->correlationId, .device = (activity)->deviceId,   \
    .stream = (activity)->streamId, .copies = 1, .start_ns = (activity)->start, \
    .end_ns = (activity)->end

static MemoryKind host_memory(uint8_t kind)
{
    static const MemoryKind kinds[] = {
        [CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE] = MEMORY_PAGEABLE,
        [CUPTI_ACTIVITY_MEMORY_KIND_PINNED] = MEMORY_PINNED,
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED] = MEMORY_MANAGED,
        [CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC] = MEMORY_MANAGED,
    };
    return kind < sizeof kinds / sizeof *kinds ? kinds[kind] : MEMORY_UNKNOWN;
}

static void read_copy(const void *activity, Batch *batch)
{
    static const CallKind kinds[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = KIND_H2D, [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = KIND_H2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = KIND_D2H, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = KIND_D2H,
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = KIND_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = KIND_D2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = KIND_D2D, [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = KIND_D2D,
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = KIND_H2H, [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = KIND_PEER,
    };
    const CopyActivity *copy = activity;
    if (copy->copyKind >= sizeof kinds / sizeof *kinds || kinds[copy->copyKind] == 0) {
        recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                        "%s reported a copy of unknown direction (%u), which no total includes; "
                        "upgrade audit",
                        cupti.description, copy->copyKind);
        return;
    }
    ActivityRecord record = {COMMON_FIELDS(copy), .kind = (uint16_t)kinds[copy->copyKind],
                             .bytes = copy->bytes};
    if (record.kind == KIND_H2D || record.kind == KIND_D2H)
        record.host_memory =
            (uint16_t)host_memory(record.kind == KIND_H2D ? copy->srcKind : copy->dstKind);
    if (cupti.version >= FIRST_VERSION_WITH_COPY_COUNT) {
        const uint64_t copies = *(const uint64_t *)(copy + 1);
        record.copies = copies > 1 ? (uint32_t)copies : 1;
    }
    write_activity(batch, &record, copy->graphNodeId);
}

static void read_peer_copy(const void *activity, Batch *batch)
{
    const PeerActivity *copy = activity;
    write_activity(batch,
                   &(ActivityRecord){COMMON_FIELDS(copy), .kind = KIND_PEER, .bytes = copy->bytes},
                   copy->graphNodeId);
}

static void read_memset(const void *activity, Batch *batch)
{
    const MemsetActivity *fill = activity;
    write_activity(
        batch, &(ActivityRecord){COMMON_FIELDS(fill), .kind = KIND_MEMSET, .bytes = fill->bytes},
        fill->graphNodeId);
}

static bool is_drivers_own(const char *kernel)
{
    return kernel != NULL &&
           (strncmp(kernel, "memcpy", 6) == 0 || strncmp(kernel, "memset", 6) == 0);
}

static void read_kernel(const void *activity, Batch *batch)
{
    const KernelActivity *kernel = activity;
    ActivityRecord record = {COMMON_FIELDS(kernel), .kind = KIND_LAUNCH};
    const NodeDefinition node = kernel->graphNodeId == 0
                                    ? (NodeDefinition){.kind = KIND_LAUNCH}
                                    : nodes_get(kernel->graphNodeId, kernel->correlationId);
    if (node.kind == KIND_LAUNCH || !is_drivers_own(kernel->name)) {
        record.shape = (LaunchShape){
            recorder_string(kernel->name),
            (uint32_t)kernel->dynamicSharedMemory,
            {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY, (uint32_t)kernel->gridZ},
            {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY, (uint32_t)kernel->blockZ},
        };
    } else if (node.bytes != 0) {
        /* The driver runs the copies and memsets of some graphs as kernels of its own. */
        record.kind = (uint16_t)node.kind;
        record.bytes = node.bytes;
        record.host_memory = (uint16_t)node.host_memory;
    } else {
        if (expected_takes(&record, kernel->graphNodeId != 0))
            recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                            "the driver ran a graph's copy or memset as the kernel %s, whose size "
                            "is not known; move it out of the conditional node to count it",
                            kernel->name);
        return;
    }
    write_activity(batch, &record, kernel->graphNodeId);
}

static void read_migration(const void *activity, Batch *batch)
{
    (void)batch;
    managed_read(activity);
}

static const struct {
    CUpti_ActivityKind kind;
    bool is_switched;
    void (*read)(const void *activity, Batch *batch);
} readers[] = {
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, true, read_kernel},
    {CUPTI_ACTIVITY_KIND_MEMCPY, true, read_copy},
    {CUPTI_ACTIVITY_KIND_MEMSET, true, read_memset},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, true, read_peer_copy},
    {CUPTI_ACTIVITY_KIND_KERNEL, false, read_kernel}, /* Another client may turn it on. */
    {CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, false, read_migration},
};

#define READER_COUNT (sizeof readers / sizeof *readers)

static void check_for_drops(CUcontext context, uint32_t stream)
{
    size_t dropped = 0;
    const CUptiResult result = cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (result != CUPTI_SUCCESS)
        recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                        "CUPTI could not say whether it dropped records (%s), so totals may be too "
                        "low; run again with no other profiler",
                        library_result_name(result));
    else if (dropped > 0)
        recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                        "CUPTI dropped %zu records for lack of memory, so totals may be too low; "
                        "leave more memory free and run again",
                        dropped);
}

static void read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t valid_bytes)
{
    (void)size;
    Batch batch = {0};
    CUpti_Activity *activity = NULL;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    while (valid_bytes > 0 && (result = cupti.cuptiActivityGetNextRecord(
                                   buffer, valid_bytes, &activity)) == CUPTI_SUCCESS)
        for (size_t i = 0; i < READER_COUNT; i++)
            if (readers[i].kind == activity->kind)
                readers[i].read(activity, &batch);
    write_batch(&batch);

    /* An unfinished record ends a forced flush; import notices any call left without one. */
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED && result != CUPTI_ERROR_INVALID_KIND)
        recorder_caveat(CAVEAT_RECORDS_LOST, 0,
                        "a buffer of CUPTI's records could not be read (%s); run again with no "
                        "other profiler",
                        library_result_name(result));
    buffers_take_back(buffer);
    check_for_drops(context, stream);
}

CUptiResult activity_register(void)
{
    expected_note_attached();
    return cupti.cuptiActivityRegisterCallbacks(buffers_lend, read_buffer);
}

CUptiResult activity_switch(bool on)
{
    if (!on)
        expected_note_paused();
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < READER_COUNT && result == CUPTI_SUCCESS; i++)
        if (readers[i].is_switched)
            result = (on ? cupti.cuptiActivityEnable : cupti.cuptiActivityDisable)(readers[i].kind);
    return result;
}

void activity_flush(bool final)
{
    /* Whatever a failed flush holds back shows at import, as calls without activity. */
    (void)cupti.cuptiActivityFlushAll(final ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    if (final)
        check_for_drops(NULL, 0);
}
