#include "work.h"

#include "collectives.h"
#include "cupti/counters.h"
#include "graphs/origins.h"
#include "handlers.h"
#include "kernels.h"
#include "recorder/calls.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "saving/saving.h"
#include "streams.h"
#include "timing.h"

static CopyEnd locate(Operand operand, size_t unit, bool was_accepted)
{
    const Endpoint place = {operand.place.start, operand.place.row_pitch * unit,
                            operand.place.slice_pitch * unit};
    if (was_accepted || operand.declared == MEMORY_UNKNOWN)
        return (CopyEnd){place, pointers_locate((uintptr_t)place.start, operand.declared)};
    return (CopyEnd){place, {.memory = operand.declared, .device = UNKNOWN_DEVICE}};
}

static size_t unit_bytes(const CopyRequest *copy)
{
    if (USUALLY(!copy->is_in_elements))
        return 1;
    const Operand *array = copy->to.declared == MEMORY_ARRAY ? &copy->to : &copy->from;
    const size_t bytes = pointers_handle((uintptr_t)array->place.start);
    return bytes != 0 ? bytes : 1;
}

static CopyFacts describe_copy(CallRecord *record, const CopyRequest *copy, bool was_accepted)
{
    const size_t unit = unit_bytes(copy);
    const CopyEnd to = locate(copy->to, unit, was_accepted);
    const CopyEnd from = locate(copy->from, unit, was_accepted);
    const Extent extent = {copy->extent.width * unit, copy->extent.height, copy->extent.depth};
    build_copy(record, to, from, extent);
    const bool host_is_readable =
        record->kind == KIND_H2D
            ? from.residence.readable
            : record->kind == KIND_D2H && to.residence.readable && !copy->may_be_late;
    return (CopyFacts){host_is_readable, to.place, extent};
}

static void describe_launch(CallRecord *record, const LaunchRequest *launch, bool was_accepted)
{
    Kernel *kernel = kernels_find(launch->kernel);
    record->kind = KIND_LAUNCH;
    record->launch = (LaunchDetail){.shape = kernels_shape(kernel, launch)};
    record->flags &= (uint16_t)~CALL_HANDED_PINNED;
    if (was_accepted && USUALLY(pointers_have_pinned()) &&
        RARELY(kernels_any_argument(kernel, launch, ARGUMENTS_SMALL, pointers_is_pinned)))
        record->flags |= CALL_HANDED_PINNED;
    if (was_accepted && RARELY(kernels_is_nccls(kernel)))
        collectives_note_kernel(record);
}

void work_describe(Description *description, const Work *work, bool was_accepted)
{
    description->copy.host_is_readable = false;
    if (work->type == WORK_COPY)
        description->copy = describe_copy(&description->record, &work->copy, was_accepted);
    else if (work->type == WORK_FILL)
        build_fill(&description->record, work->fill.to, work->fill.extent);
    else if (work->type == WORK_LAUNCH)
        describe_launch(&description->record, &work->launch, was_accepted);
}

void work_place(DriverCall *call)
{
    CallRecord *record = &call->record;
    const StreamFacts stream = streams_describe(call->stream, call->context);
    record->stream = stream.id;
    record->device = stream.device;
    record->flags |= stream.flag;
    if (RARELY(call->is_counting)) {
        record->flags |= CALL_COUNTED;
    } else if (RARELY(call->is_timed) && record->correlation != 0) {
        record->flags |= CALL_AWAITS_ACTIVITY;
    } else {
        record->flags |= CALL_UNTIMED;
        record->correlation = 0;
    }
}

/* A refused batch is one failure, and its lists are not read. */
static SELDOM void record_refusal(DriverCall *call)
{
    Description description = {.record = call->record};
    if (call->result != CUDA_ERROR_INVALID_HANDLE || call->request->work.type != WORK_LAUNCH)
        work_describe(&description, &call->request->work, false);
    call->record = description.record;
    call_record(call);
}

/* The parts of a batch share its time on the host. */
static void share_time(CallRecord *part, const CallRecord *whole, size_t index, size_t count)
{
    const uint64_t time_ns = whole->end_ns > whole->start_ns ? whole->end_ns - whole->start_ns : 0;
    part->start_ns = whole->start_ns + time_ns * index / count;
    part->end_ns = whole->start_ns + time_ns * (index + 1) / count;
}

static void record_part(DriverCall *call, Description *part, const Work *work)
{
    work_describe(part, work, true);
    if (part->record.kind != KIND_LAUNCH && part->record.bytes == 0)
        return;
    if (call->is_in_window)
        calls_write(&part->record, part->copy.host_is_readable, (uintptr_t)call->stream);
    if (saving_is_on)
        saving_note_work(call, part);
}

static void record_parts(DriverCall *call)
{
    for (size_t i = 0, count = request_parts(call->request); i < count; i++) {
        const Work work = request_part(call->request, i);
        Description part = {.record = call->record};
        share_time(&part.record, &call->record, i, count);
        record_part(call, &part, &work);
        if (call->request->batch.item == NULL)
            call->record = part.record; /* A launch's saved results go by its kernel's name. */
    }
}

void before_launch(DriverCall *call)
{
    const LaunchRequest *launch = &call->request->work.launch;
    kernels_prefetch(launch->kernel);
    if (USUALLY(!counters_are_on) || !call->is_in_window ||
        call->request->work.type != WORK_LAUNCH || call->context.id == 0)
        return;
    const LaunchShape shape = kernels_shape(kernels_find(launch->kernel), launch);
    call->is_counting = counters_before_launch(call->context.handle, call->context.device, &shape,
                                               kernels_name(launch->kernel));
    if (call->is_counting)
        timing_discard_work(); /* Its activity record would have no times. */
}

__attribute__((noinline)) void on_work(DriverCall *call)
{
    if (call->is_counting)
        counters_after_launch(call_succeeded(call));
    call->is_recorded = true;
    if (!call_succeeded(call)) {
        record_refusal(call);
    } else if (streams_is_capturing(call->stream)) {
        origins_note_captured(call);
    } else {
        work_place(call);
        record_parts(call);
    }
}

/* Nearly every launch and copy is one piece of work that simply runs, and is spared the rest. */
static bool simply_runs(DriverCall *call, WorkType type)
{
    if (RARELY(!call_succeeded(call) || !call->is_in_window || call->is_counting || saving_is_on ||
               streams_have_capture() || call->request->work.type != type)) {
        on_work(call);
        return false;
    }
    call->is_recorded = true;
    work_place(call);
    return true;
}

void on_launch(DriverCall *call)
{
    if (!simply_runs(call, WORK_LAUNCH))
        return;
    describe_launch(&call->record, &call->request->work.launch, true);
    recorder_call(&call->record);
}

void on_copy(DriverCall *call)
{
    if (!simply_runs(call, WORK_COPY))
        return;
    const CopyFacts copy = describe_copy(&call->record, &call->request->work.copy, true);
    if (USUALLY(call->record.bytes != 0))
        calls_write(&call->record, copy.host_is_readable, (uintptr_t)call->stream);
}

void on_prefetch(DriverCall *call)
{
    if (!call_succeeded(call)) {
        call_record(call);
        return;
    }
    call->record.stream = streams_describe(call->stream, call->context).id;
    const CallRecord whole = call->record;
    for (size_t i = 0, count = request_parts(call->request); i < count; i++) {
        const MemoryRequest pages = request_part(call->request, i).memory;
        call->record.device = whole.device;
        share_time(&call->record, &whole, i, count);
        build_prefetch(&call->record, pages.address, pages.bytes,
                       pages.memory == MEMORY_DEVICE ? pages.location.id : -1);
        call_record(call);
    }
}

/* With no name of its own, the call made a function out of a library's kernel. */
void on_get_kernel(DriverCall *call)
{
    const Request *request = call->request;
    if (call_succeeded(call) && driver.cuFuncGetName == NULL)
        kernels_note_name((CUfunction)(uintptr_t)call_made(call),
                          request->name != NULL
                              ? request->name
                              : kernels_name((CUfunction)(uintptr_t)request->handle));
}

void on_unload(DriverCall *call)
{
    (void)call;
    kernels_note_unloading();
}
