#include "calls.h"

#include "code_set.h"
#include "cupti/counters.h"
#include "handlers.h"
#include "kernels.h"
#include "recorder/paths.h"
#include "recorder/quick_clock.h"
#include "recorder/recorder.h"
#include "runtimes.h"
#include "saving/saving.h"
#include "streams.h"
#include "timing.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    LONG_CALL_NS = 20000, /* A call of no other interest is recorded if it takes this long. */
};

static void on_get_loading_mode(DriverCall *call)
{
    runtimes_note_caller(call->caller);
}

static const struct {
    Handler *before, *after; /* `after` is called whether or not the function succeeded. */
} handlers[ACTION_END] = {
    [ACTION_COPY] = {NULL, on_copy},
    [ACTION_FILL] = {NULL, on_work},
    [ACTION_LAUNCH] = {before_launch, on_launch},
    [ACTION_LAUNCH_GRAPH] = {before_launch_graph, on_launch_graph},
    [ACTION_PREFETCH] = {NULL, on_prefetch},
    [ACTION_ALLOCATE] = {NULL, on_allocate},
    [ACTION_ALLOCATE_ARRAY] = {NULL, on_allocate_array},
    [ACTION_FREE] = {before_free, on_free},
    [ACTION_UNREGISTER] = {before_free, on_free},
    [ACTION_FREE_ARRAY] = {NULL, on_free_array},
    [ACTION_UNMAP] = {NULL, on_unmap},
    [ACTION_WAIT_FOR_CONTEXT] = {NULL, on_wait_for_context},
    [ACTION_WAIT_FOR_STREAM] = {NULL, on_wait_for_stream},
    [ACTION_WAIT_FOR_EVENT] = {NULL, on_wait_for_event},
    [ACTION_CREATE_PHYSICAL] = {NULL, on_create_physical},
    [ACTION_GET_POOL] = {NULL, on_get_pool},
    [ACTION_RELEASE] = {NULL, on_release},
    [ACTION_GET_KERNEL] = {NULL, on_get_kernel},
    [ACTION_UNLOAD] = {NULL, on_unload},
    [ACTION_QUERY_STREAM] = {NULL, on_query},
    [ACTION_QUERY_EVENT] = {NULL, on_query},
    [ACTION_HOST_FUNCTION] = {before_host_work, on_host_work},
    [ACTION_STREAM_CALLBACK] = {before_host_work, on_host_work},
    [ACTION_DESTROY_STREAM] = {before_destroy_stream, NULL},
    [ACTION_BEGIN_CAPTURE] = {before_begin_capture, on_begin_capture},
    [ACTION_END_CAPTURE] = {NULL, on_end_capture},
    [ACTION_ADD_NODE] = {NULL, on_add_node},
    [ACTION_SET_NODE] = {NULL, on_set_node},
    [ACTION_ENABLE_NODE] = {NULL, on_enable_node},
    [ACTION_DESTROY_NODE] = {before_destroy_node, NULL},
    [ACTION_CLONE_GRAPH] = {NULL, on_clone_graph},
    [ACTION_DESTROY_GRAPH] = {before_destroy_graph, NULL},
    [ACTION_INSTANTIATE] = {before_instantiate, on_instantiate},
    [ACTION_UPDATE_EXECUTABLE] = {NULL, on_update_executable},
    [ACTION_DESTROY_EXECUTABLE] = {before_destroy_executable, NULL},
    [ACTION_GET_LOADING_MODE] = {NULL, on_get_loading_mode},
    [ACTION_DESTROY_CONTEXT] = {before_context_end, on_context_end},
    [ACTION_RESET_DEVICE] = {before_context_end, on_context_end},
    [ACTION_RELEASE_DEVICE] = {before_context_end, on_context_end},
    [ACTION_RETAIN_DEVICE] = {NULL, on_retain_device},
    [ACTION_SWITCH_PROFILER] = {NULL, on_switch_profiler},
};

static atomic_bool is_following;
static HOT_DATA CodeSet ignored;
static _Thread_local struct {
    uintptr_t depth;  /* of the call that is under way, or 0 */
    int *errno_place; /* Finding it is a call into the C library. */
} own;

/* A child cannot use its parent's CUDA, and must touch neither CUPTI nor our locks. */
static void stop_in_child(void)
{
    is_following = false;
}

void calls_start(void)
{
    (void)pthread_atfork(NULL, NULL, stop_in_child);
    is_following = true;
}

bool calls_are_followed(void)
{
    return atomic_load_explicit(&is_following, memory_order_acquire);
}

void calls_note_module(AddressRange module, bool is_ignored)
{
    code_set_clear(&ignored, module);
    if (is_ignored)
        code_set_add(&ignored, module);
}

static bool has_handlers(Action action)
{
    return handlers[action].before != NULL || handlers[action].after != NULL;
}

bool calls_are_described(Action action, CallKind kind)
{
    return (kind != KIND_OTHER && kind != KIND_SLOW) || has_handlers(action);
}

static bool is_work(const DriverFunction *function, Action action)
{
    return action <= ACTION_LAUNCH_GRAPH || function->is_unknown_work;
}

/* Calls that share this number are likely to take about as long on the device. */
static uint64_t pattern_of(const DriverCall *call, Action action)
{
    const Work *work = &call->request->work;
    const uint64_t bytes = work->type == WORK_COPY ? extent_bytes(work->copy.extent) : 0;
    const uint64_t what = action == ACTION_LAUNCH ? (uintptr_t)work->launch.kernel
                                                  : (uint64_t)__builtin_clzll(bytes | 1) +
                                                        (uintptr_t)call->request->executable;
    return what + ((uint64_t)call->record.stack << 40);
}

static void describe(DriverCall *call)
{
    const DriverFunction *function = call->function;
    call->is_in_window = recorder_window_is_open();
    call->is_timed = call->is_counting = call->is_recorded = false;
    CUstream unnamed = function->per_thread_stream ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    CUstream named = call->request->stream;
    call->stream = named != NULL ? named : unnamed;
    /* Compilers clear anything longer than these halves with an instruction that is slow to start.
     */
    memset(&call->record, 0, offsetof(CallRecord, copy));
    call->record.launch = (LaunchDetail){0};
    call->record.kind = (uint16_t)function->kind;
    call->record.flags = function->form == FORM_ASYNC ? CALL_ASYNC : 0;
}

_Static_assert(offsetof(CallRecord, launch) + sizeof(LaunchDetail) == sizeof(CallRecord),
               "a launch's detail is the longest");

static void prepare(DriverCall *call, Action action)
{
    const int saved_errno = *own.errno_place;
    const DriverFunction *function = call->function;
    if (action == ACTION_LAUNCH)
        kernels_prefetch_slot(call->request->work.launch.kernel);
    describe(call);
    if (action == ACTION_UNLISTED && function->hides_streams)
        streams_note_unseen_work();
    /* The device may be busy meanwhile, and then the stack costs the program nothing. */
    if (USUALLY(call->is_in_window) && (is_work(function, action) || function->kind == KIND_SYNC))
        call_take_stack(call);
    if (is_work(function, action))
        call->is_timed = timing_enter_work(pattern_of(call, action), call->is_in_window);
    else
        timing_enter_other(action == ACTION_INSTANTIATE);
    if (action != ACTION_UNLISTED) {
        call->context = contexts_current();
        call->record.device = call->context.device;
        if (RARELY(counters_are_on) && function->kind != KIND_SYNC)
            counters_begin_call();
    }
    if (handlers[action].before != NULL)
        handlers[action].before(call);
    if (RARELY(saving_is_on))
        saving_begin_call(call);
    *own.errno_place = saved_errno;
}

static HOT_PATH __attribute__((noinline)) void prepare_any(DriverCall *call)
{
    prepare(call, call->function->action);
}

/* Such a call matters only if it fails or takes long, and libraries make several for each launch.
 */
static SELDOM CallWeight weigh(DriverFunction *function)
{
    const bool is_handled = function->action == ACTION_GET_KERNEL ? driver.cuFuncGetName == NULL
                                                                  : has_handlers(function->action);
    const bool is_minor = function->kind == KIND_OTHER && !is_handled &&
                          !function->is_unknown_work && !function->hides_streams && !saving_is_on &&
                          !counters_are_on;
    const CallWeight weight = is_minor ? WEIGHT_MINOR : WEIGHT_MAJOR;
    function->weight = weight;
    return weight;
}

static bool enter(DriverCall *call, DriverFunction *function, const Request *request,
                  const void *caller)
{
    /* The driver and CUPTI may call its functions themselves, from deeper in the stack. A call that
     * is no deeper comes after the program has jumped out of the earlier one. */
    if (RARELY(call->depth < own.depth || !calls_are_followed() ||
               code_set_holds(&ignored, (uintptr_t)caller)))
        return false;
    if (RARELY(own.depth != 0))
        timing_leave(false, 0);
    if (RARELY(own.errno_place == NULL))
        own.errno_place = &errno;
    own.depth = call->depth;
    call->function = function;
    call->request = request;
    call->caller = (uintptr_t)caller;
    call->is_minor = false;
    return true;
}

HOT_PATH bool call_begin(DriverCall *call, DriverFunction *function, const Request *request,
                         const void *caller)
{
    if (!enter(call, function, request, caller))
        return false;
    const CallWeight weight = function->weight;
    call->is_minor = (weight != WEIGHT_UNKNOWN ? weight : weigh(function)) == WEIGHT_MINOR;
    if (USUALLY(call->is_minor))
        timing_enter_other(false);
    else
        prepare_any(call);
    call->record.start_ns = quick_clock_ns();
    return true;
}

static bool begin_work(Action action, DriverCall *call, DriverFunction *function,
                       const Request *request, const void *caller)
{
    if (!enter(call, function, request, caller))
        return false;
    prepare(call, action);
    call->record.start_ns = quick_clock_ns();
    return true;
}

HOT_PATH bool call_begin_launch(DriverCall *call, DriverFunction *function, const Request *request,
                                const void *caller)
{
    return begin_work(ACTION_LAUNCH, call, function, request, caller);
}

HOT_PATH bool call_begin_copy(DriverCall *call, DriverFunction *function, const Request *request,
                              const void *caller)
{
    return begin_work(ACTION_COPY, call, function, request, caller);
}

static SELDOM void note_unknown_work(const DriverCall *call)
{
    if (call->is_in_window)
        recorder_caveat(CAVEAT_UNSUPPORTED_CALL, call->record.stack,
                        "this release does not know %s, so totals may lack its work; upgrade audit",
                        call->function->name);
}

/* Loading on a runtime's own account depends on which kernel happens to be launched first, so it is
 * not one of the program's slow calls. */
static __attribute__((noinline)) void record_time_in_call(DriverCall *call)
{
    CallRecord *record = &call->record;
    if (record->kind != KIND_SLOW || (call->function->is_loading && runtimes_hold(call->caller)))
        record->kind = KIND_OTHER;
    if (call_succeeded(call) && record->kind == KIND_OTHER &&
        record->end_ns < record->start_ns + LONG_CALL_NS)
        return;
    if (call->is_minor || call->function->action == ACTION_UNLISTED)
        record->device = contexts_current().device;
    record->bytes = 0;
    call_record(call);
}

static void conclude(DriverCall *call, Action action, uint64_t end_ns)
{
    const int saved_errno = *own.errno_place;
    const DriverFunction *function = call->function;
    call->record.end_ns = end_ns;
    if (is_work(function, action))
        call->record.correlation = timing_correlation();
    if (handlers[action].after != NULL)
        handlers[action].after(call);
    if (action == ACTION_UNLISTED && function->is_unknown_work && call_succeeded(call))
        note_unknown_work(call);
    else if (RARELY(!call->is_recorded))
        record_time_in_call(call);
    if (RARELY(saving_is_on))
        saving_end_call(call);
    if (RARELY(counters_are_on))
        counters_end_call();
    *own.errno_place = saved_errno;
}

static HOT_PATH __attribute__((noinline)) void conclude_any(DriverCall *call, uint64_t end_ns)
{
    if (RARELY(call->is_minor)) {
        const uint64_t start_ns = call->record.start_ns;
        describe(call);
        call->record.start_ns = start_ns;
    }
    conclude(call, call->function->action, end_ns);
}

static CUresult leave(const DriverCall *call, bool has_waited, uint64_t end_ns)
{
    if (USUALLY(own.depth == call->depth))
        timing_leave(has_waited, end_ns);
    own.depth = 0;
    return call->result;
}

HOT_PATH CUresult call_end(DriverCall *call, CUresult result)
{
    const uint64_t end_ns = quick_clock_ns();
    call->result = result;
    if (RARELY(!call->is_minor || result != CUDA_SUCCESS ||
               end_ns >= call->record.start_ns + LONG_CALL_NS))
        conclude_any(call, end_ns);
    return leave(call, call->function->kind == KIND_SYNC, end_ns);
}

static CUresult end_work(Action action, DriverCall *call, CUresult result)
{
    const uint64_t end_ns = quick_clock_ns();
    call->result = result;
    conclude(call, action, end_ns);
    return leave(call, action == ACTION_COPY && call->function->form == FORM_PLAIN, end_ns);
}

HOT_PATH CUresult call_end_launch(DriverCall *call, CUresult result)
{
    return end_work(ACTION_LAUNCH, call, result);
}

HOT_PATH CUresult call_end_copy(DriverCall *call, CUresult result)
{
    return end_work(ACTION_COPY, call, result);
}
