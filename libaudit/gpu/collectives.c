#include "collectives.h"

#include "calls.h"
#include "communicators.h"
#include "recorder/intern.h"
#include "recorder/key_map.h"
#include "recorder/paths.h"
#include "recorder/quick_clock.h"
#include "recorder/recorder.h"
#include "streams.h"
#include "timing.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    DEVICE_SLOTS = 64
};

struct CapturedCollectives {
    KeyRange key; /* This is the graph during the capture, and then a hash of the records. */
    size_t count;
    CallRecord *records;
};

/* One kernel serves a whole group, and goes to the line of the largest collective in it. */
typedef struct {
    uint32_t api, stack;
    uint64_t bytes;
    bool has_run;
} Group;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Group groups[DEVICE_SLOTS];
static KeyMap capturing = {.value_bytes = sizeof(CapturedCollectives)};
static KeyMap captured = {.value_bytes = sizeof(CapturedCollectives)};
static atomic_bool has_unwatched;
static AddressRange library;
static _Thread_local CollectiveCall *under_way;

void collectives_note_unwatched(void)
{
    has_unwatched = true;
}

void collectives_note_library(AddressRange code)
{
    library = code;
}

bool collectives_made_call(uintptr_t caller)
{
    return range_holds(library, caller);
}

static void place_on_stream(CollectiveCall *call)
{
    CUstream stream = call->asked.stream != NULL ? call->asked.stream : CU_STREAM_LEGACY;
    timing_enter_other(false);
    call->graph = streams_is_capturing(stream) ? streams_capture_of(stream).graph : NULL;
    const StreamFacts facts = streams_describe(stream, contexts_current());
    timing_leave(false, quick_clock_ns());
    if (call->graph == NULL) {
        call->record.stream = facts.id;
        call->record.flags |= facts.flag;
    }
}

HOT_PATH bool collectives_begin(CollectiveCall *call, uint32_t api, Membership member)
{
    if (under_way != NULL || !calls_are_followed())
        return false;
    const int saved_errno = errno;
    under_way = call;
    call->record = (CallRecord){.flags = CALL_ASYNC, .api = api, .stack = recorder_stack(0)};
    build_collective(&call->record, &call->asked, member);
    if (member.size > 0)
        place_on_stream(call);
    call->record.start_ns = quick_clock_ns();
    errno = saved_errno;
    return true;
}

static void join_group(const CallRecord *record)
{
    pthread_mutex_lock(&lock);
    Group *group = &groups[record->device % DEVICE_SLOTS];
    if (group->api == 0 || group->has_run || record->bytes > group->bytes)
        *group = (Group){record->api, record->stack, record->bytes, false};
    pthread_mutex_unlock(&lock);
}

static SELDOM void keep_for_graph(CUgraph graph, CallRecord record)
{
    record.start_ns = 0;
    pthread_mutex_lock(&lock);
    CapturedCollectives *list = key_map_obtain(&capturing, single_key((uintptr_t)graph));
    CallRecord *longer =
        list != NULL ? realloc(list->records, (list->count + 1) * sizeof record) : NULL;
    if (longer != NULL) {
        longer[list->count++] = record;
        list->records = longer;
    }
    pthread_mutex_unlock(&lock);
    if (longer == NULL)
        recorder_caveat(CAVEAT_RECORDS_LOST, record.stack,
                        "memory ran out, so a graph's collectives are in no total");
}

static void finish(CollectiveCall *call, int error)
{
    CallRecord *record = &call->record;
    call->is_finished = true;
    if (error == 0 && record->collective.ranks == 0)
        recorder_caveat(CAVEAT_NCCL, record->stack,
                        "NCCL did not give a communicator's size, so the bytes of its gathers and "
                        "scatters are in no total; link NCCL as a shared library");
    if (error == 0 && record->collective.ranks != 1)
        join_group(record);
    if (error == 0 && call->graph != NULL) {
        keep_for_graph(call->graph, *record);
        return;
    }
    record->end_ns = quick_clock_ns();
    record->error = error != 0 ? recorder_string(nccl_error_name(error)) : 0;
    record->collective.match = error == 0 ? communicators_next_match(&call->asked) : 0;
    record->collective.is_pairwise = flow_is_pairwise(call->asked.flow);
    if (recorder_window_is_open())
        recorder_call(record);
}

HOT_PATH void collectives_end(CollectiveCall *call, int error)
{
    const int saved_errno = errno;
    under_way = NULL;
    if (!call->is_finished)
        finish(call, error);
    errno = saved_errno;
}

__attribute__((noinline)) void collectives_note_kernel(CallRecord *launch)
{
    if (under_way != NULL && !under_way->is_finished)
        finish(under_way, 0);
    pthread_mutex_lock(&lock);
    Group *latest = &groups[launch->device % DEVICE_SLOTS];
    const Group group = *latest;
    latest->has_run = true;
    pthread_mutex_unlock(&lock);
    const bool is_explained = group.api != 0 && !(has_unwatched && group.has_run);
    launch->api = is_explained ? group.api : recorder_string(UNSEEN_COLLECTIVE_API);
    launch->stack = is_explained ? group.stack : recorder_stack(0);
    if (!is_explained || has_unwatched)
        recorder_caveat(CAVEAT_NCCL, 0,
                        "NCCL ran, but audit could not watch all its calls, so what its kernels "
                        "moved may be in no total; link NCCL as a shared library");
}

static void drop_list(CapturedCollectives *list)
{
    free(list->records);
    key_map_remove(&capturing, list->key);
}

const CapturedCollectives *collectives_take_captured(CUgraph graph)
{
    pthread_mutex_lock(&lock);
    CapturedCollectives *list = key_map_find(&capturing, single_key((uintptr_t)graph));
    CapturedCollectives *kept = NULL;
    if (list != NULL) {
        const InternKey hash = intern_key(list->records, list->count * sizeof(CallRecord), 0);
        kept = key_map_obtain(&captured, single_key(hash.low));
        if (kept != NULL && kept->records == NULL) {
            *kept = (CapturedCollectives){kept->key, list->count, list->records};
            list->records = NULL;
        }
        drop_list(list);
    }
    while (graph == NULL && !streams_have_capture() &&
           (list = key_map_first_from(&capturing, 0)) != NULL)
        drop_list(list);
    pthread_mutex_unlock(&lock);
    return kept;
}

void collectives_replay(const CapturedCollectives *list, const CallRecord *graph_launch)
{
    for (size_t i = 0; i < list->count; i++) {
        CallRecord record = list->records[i];
        record.flags |= CALL_FROM_GRAPH | (graph_launch->flags & CALL_STREAM_FLAGS);
        record.stream = graph_launch->stream;
        record.start_ns = graph_launch->start_ns;
        recorder_call(&record);
    }
}
