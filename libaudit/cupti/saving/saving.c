#include "saving.h"

#include "blocks.h"
#include "cupti/graphs.h"
#include "cupti/pointers.h"
#include "downloads.h"
#include "own_calls.h"
#include "recorder/identity.h"

bool saving_is_on;

static uint64_t limit_bytes;

void saving_configure(void)
{
    const int64_t limit = environment_number(ENV_SAVE_BYTES);
    saving_is_on = limit > 0;
    limit_bytes = (uint64_t)limit;
}

bool saving_made_this_call(void)
{
    return own_call_is_under_way();
}

static bool is_launch(const DriverCall *call)
{
    return call->function->kind == KIND_LAUNCH || call->function->kind == KIND_GRAPH_LAUNCH;
}

void saving_begin_call(const DriverCall *call, CUstream stream)
{
    if (is_launch(call))
        blocks_before_launch(call, stream);
    else if (call->function->kind == KIND_FREE)
        blocks_forget(argument_value(call, call->function->target));
}

/* The host reads a copy into managed memory as it would a download. */
static bool is_small_download(const CallRecord *record)
{
    if (record->bytes == 0 || record->bytes > limit_bytes)
        return false;
    return record->kind == KIND_D2H ||
           (record->kind == KIND_D2D && own_calls_can_read_managed() &&
            pointers_locate(record->copy.destination, MEMORY_DEVICE).memory == MEMORY_MANAGED);
}

static bool is_small_block(const DriverCall *call)
{
    const CallRecord *record = &call->record;
    if (record->kind != KIND_ALLOC || record->bytes == 0 || record->bytes > limit_bytes ||
        (record->flags & CALL_ASYNC) != 0)
        return false;
    return record->memory.memory == MEMORY_MANAGED
               ? own_calls_can_read_managed()
               : pointers_locate(record->memory.address, MEMORY_DEVICE).readable;
}

void saving_note_record(const DriverCall *call, CUstream stream)
{
    const CallRecord *record = &call->record;
    if (graphs_call_made_node())
        return;
    own_calls_describe_device(record->device);
    if (record->kind == KIND_H2D)
        blocks_note_upload(record->copy.source);
    if (is_small_block(call))
        blocks_watch(record, call->data->contextUid);
    if (!is_small_download(record))
        return;
    blocks_claim(record->copy.destination);
    const bool has_arrived = record->kind == KIND_D2H && (record->flags & CALL_ASYNC) == 0;
    if (has_arrived || own_calls_wait(stream))
        download_save(record, call->target_rows);
}

void saving_end_call(const DriverCall *call, CUstream stream)
{
    if (!is_launch(call))
        return;
    const bool ran = call->succeeded && !graphs_call_made_node();
    if (ran && call->function->kind == KIND_GRAPH_LAUNCH)
        downloads_save_of_graph(
            (CUgraphExec)(uintptr_t)argument_value(call, call->function->target), stream);
    blocks_after_launch(ran ? &call->record : NULL, stream);
}

void saving_note_definition(const DriverCall *call, const CallRecord *definition)
{
    if (is_small_download(definition))
        downloads_define_node(definition, call->target_rows);
}

void saving_forget_context(uint32_t context_id)
{
    blocks_forget_context(context_id);
}
