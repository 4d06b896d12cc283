#include "saving.h"

#include "blocks.h"
#include "collectives.h"
#include "cupti/managed.h"
#include "downloads.h"
#include "kernels.h"
#include "own_calls.h"
#include "recorder/identity.h"
#include "recorder/paths.h"
#include "streams.h"

bool saving_is_on;

static uint64_t limit_bytes;

void saving_configure(void)
{
    const int64_t limit = environment_number(ENV_SAVE_BYTES);
    saving_is_on = limit > 0;
    limit_bytes = (uint64_t)limit;
    const int64_t more = environment_number(ENV_SAVE_MORE);
    downloads_configure(limit_bytes, more > 0 ? (uint64_t)more : 0);
}

/* NCCL's kernel is not waited for: it may need the one that this thread launches next. */
static bool is_launch(const DriverCall *call)
{
    const Work *work = &call->request->work;
    const char *kernel = work->type == WORK_LAUNCH ? kernels_name(work->launch.kernel) : NULL;
    return call->function->kind == KIND_GRAPH_LAUNCH ||
           (call->function->kind == KIND_LAUNCH && (kernel == NULL || !nccl_owns_kernel(kernel)));
}

SELDOM void saving_begin_call(const DriverCall *call)
{
    if (is_launch(call))
        blocks_before_launch(call);
    else if (call->function->kind == KIND_FREE)
        blocks_forget(call->request->work.memory.address);
}

/* The host reads a copy into managed memory as it would a download. */
static bool is_small_download(const CallRecord *record)
{
    if (!downloads_include(record->bytes))
        return false;
    return record->kind == KIND_D2H ||
           (record->kind == KIND_D2D && record->bytes <= limit_bytes &&
            own_calls_can_read_managed() &&
            pointers_locate(record->copy.destination, MEMORY_DEVICE).memory == MEMORY_MANAGED);
}

static bool is_small_block(const CallRecord *record)
{
    if (record->bytes == 0 || record->bytes > limit_bytes || (record->flags & CALL_ASYNC) != 0)
        return false;
    return record->memory.memory == MEMORY_MANAGED
               ? own_calls_can_read_managed()
               : pointers_locate(record->memory.address, MEMORY_DEVICE).readable;
}

void saving_note_allocation(const DriverCall *call)
{
    own_calls_describe_device(call->record.device);
    if (!is_small_block(&call->record) || collectives_made_call(call->caller))
        return;
    if (call->record.memory.memory == MEMORY_MANAGED)
        managed_disown_migrations();
    blocks_watch(&call->record, call->context.id);
}

SELDOM void saving_note_work(const DriverCall *call, const Description *work)
{
    const CallRecord *record = &work->record;
    own_calls_describe_device(record->device);
    if (record->kind == KIND_H2D)
        blocks_note_upload(record->copy.source);
    if (!is_small_download(record) || collectives_made_call(call->caller))
        return;
    if (record->kind == KIND_D2D)
        managed_disown_migrations();
    blocks_claim(record->copy.destination);
    const bool has_arrived = record->kind == KIND_D2H && (record->flags & CALL_ASYNC) == 0;
    if (has_arrived || own_calls_wait(call->stream))
        download_save(work);
}

SELDOM void saving_end_call(const DriverCall *call)
{
    if (!is_launch(call))
        return;
    const bool ran = call_succeeded(call) && !streams_is_capturing(call->stream);
    if (ran && call->function->kind == KIND_GRAPH_LAUNCH)
        downloads_save_of_graph(call->request->executable, call->stream);
    blocks_after_launch(ran ? &call->record : NULL, call->stream);
}

void saving_note_definition(const Description *definition)
{
    if (is_small_download(&definition->record))
        downloads_define_node(definition);
}

void saving_forget_context(uint32_t context_id)
{
    blocks_forget_context(context_id);
}
