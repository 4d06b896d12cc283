/* Counts the facts of store/facts.def, which tell the rules of the order and content of events. */
#include "analysis/contents.h"
#include "analysis/pass.h"
#include "base/kinds.h"

enum {
    MOST_BUSY_STREAMS = 16,
    MOST_REDUCTIONS = 1 << 14, /* in one optimizer step */
};

typedef struct {
    PassContext *context;
    Contents *contents;
    /* The tally of the latest asynchronous copy, if no launch or wait has followed. */
    const TallyRow *queued_copy;
    uint32_t copy_thread, copy_stream, launch_stream; /* Of that copy, and of the latest launch */
    uint64_t work_ends_ns; /* When the device finished all the work so far */
    /* Blocking streams with work that the host has not waited for */
    uint32_t busy_streams[MOST_BUSY_STREAMS];
    unsigned busy_count;
    /* For each collective of a backward pass since the last optimizer step, the first such pass */
    GHashTable *first_pass_of;
    guint ended_passes;
    bool is_in_backward;
} Evidence;

static void *begin(PassContext *context)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){context, .contents = contents_new(),
                           .first_pass_of = g_hash_table_new(NULL, NULL)};
    return evidence;
}

static bool is_another_stream(uint32_t stream, uint32_t other)
{
    return stream != 0 && other != 0 && stream != other;
}

/* A run on a GPU does not record which work a CUDA event follows, so only the times can show it. */
static bool may_await_older_event(const Evidence *evidence, const Event *wait)
{
    if (wait->flags & CALL_LEAVES_WORK)
        return true;
    const bool is_unknown = wait->host.end_ns != 0 && evidence->work_ends_ns == 0;
    return wait->stream == 0 && wait->api != NULL && strstr(wait->api, "Event") != NULL &&
           (is_unknown || evidence->work_ends_ns > wait->host.end_ns + CLOCK_ERROR_NS);
}

static void follow_waits(Evidence *evidence, const Event *event)
{
    evidence->work_ends_ns = MAX(evidence->work_ends_ns, event->device.end_ns);
    if (event->kind == KIND_SYNC && may_await_older_event(evidence, event)) {
        note_fact(event->tally, FACT_LEAVES_WORK, 0, NULL);
        return;
    }
    if (event->kind == KIND_LAUNCH)
        evidence->launch_stream = event->stream;
    if (event->kind == KIND_SYNC && is_another_stream(event->stream, evidence->launch_stream))
        note_fact(event->tally, FACT_LEAVES_WORK, 0, NULL);
    if (event->kind == KIND_SYNC && is_another_stream(event->stream, evidence->copy_stream))
        return;
    if (call_kind_crosses_bus(event->kind) && (event->flags & CALL_ASYNC) != 0) {
        evidence->queued_copy = event->tally;
        evidence->copy_thread = event->thread;
        evidence->copy_stream = event->stream;
    } else if (evidence->queued_copy != NULL && evidence->copy_thread == event->thread) {
        if (event->kind == KIND_SYNC)
            note_fact(event->tally, FACT_AWAITS_COPY, 0, evidence->queued_copy);
        if (event->kind == KIND_SYNC || event->kind == KIND_LAUNCH)
            evidence->queued_copy = NULL;
    }
}

static void follow_streams(Evidence *evidence, const Event *event)
{
    unsigned at = 0;
    while (at < evidence->busy_count && evidence->busy_streams[at] != event->stream)
        at++;
    if (event->kind == KIND_SYNC) {
        if (at < evidence->busy_count)
            evidence->busy_streams[at] = evidence->busy_streams[--evidence->busy_count];
        else if (event->stream == 0)
            evidence->busy_count = 0;
    } else if (!event_is_work(event)) {
        return;
    } else if ((event->flags & CALL_ON_BLOCKING_STREAM) && at == evidence->busy_count &&
               at < MOST_BUSY_STREAMS) {
        evidence->busy_streams[evidence->busy_count++] = event->stream;
    } else if (event->flags & CALL_ON_LEGACY_STREAM) {
        if (evidence->busy_count >= 2)
            note_fact(event->tally, FACT_STOPS_STREAMS, evidence->busy_count, NULL);
        /* A blocking copy across the bus is a wait for them too. */
        if (call_kind_crosses_bus(event->kind) && !(event->flags & CALL_ASYNC))
            evidence->busy_count = 0;
    }
}

/* DDP keeps a buffer for each bucket. Python code, such as FSDP or a hook, borrows its buffers, so
 * there the stack must do. */
static void *gradients_of(const Event *collective)
{
    const uint64_t buffer = collective->runs_no_script ? collective->collective.in_place : 0;
    const uint64_t place = buffer != 0 ? buffer : (uint64_t)collective->stack_id;
    return GSIZE_TO_POINTER(place * UINT64_C(0x9e3779b97f4a7c15) + collective->bytes);
}

static void follow_training(Evidence *evidence, const Event *event)
{
    GHashTable *first_pass_of = evidence->first_pass_of;
    if (event->kind == KIND_COLLECTIVE && event->on_worker) {
        void *pass = GUINT_TO_POINTER(evidence->ended_passes + 1);
        const void *first_pass = g_hash_table_lookup(first_pass_of, gradients_of(event));
        if (first_pass == NULL && g_hash_table_size(first_pass_of) < MOST_REDUCTIONS)
            g_hash_table_insert(first_pass_of, gradients_of(event), pass);
        if (first_pass != NULL && first_pass != pass)
            note_fact(event->tally, FACT_REDUCED_AGAIN, event->bytes, NULL);
        evidence->is_in_backward = true;
    } else if (event->kind == KIND_LAUNCH && !event->on_worker) {
        evidence->ended_passes += evidence->is_in_backward;
        evidence->is_in_backward = false;
        if (event->in_optimizer && g_hash_table_size(first_pass_of) > 0)
            g_hash_table_remove_all(first_pass_of);
    }
}

static void observe(void *state, const Event *event)
{
    Evidence *evidence = state;
    /* An upload is not to blame if the kernel that was to read it is refused. */
    if (event->kind == KIND_LAUNCH || event->kind == KIND_GRAPH_LAUNCH ||
        event->kind == KIND_COLLECTIVE)
        contents_launch(evidence->contents, event);
    if (event->error != NULL || event->kind == KIND_GRAPH_LAUNCH)
        return;
    follow_streams(evidence, event);
    follow_training(evidence, event);
    follow_waits(evidence, event);
    if (event->kind == KIND_LAUNCH)
        return;
    note_fact(event->tally, FACT_EVENT, event->bytes, NULL);
    if (event->kind <= KIND_D2D && event->bytes > TINY_COPY_BYTES)
        note_fact(event->tally, FACT_LARGE, event->bytes, NULL);
    if (event->is_whole)
        note_fact(event->tally, FACT_WHOLE, event->bytes, NULL);
    contents_call(evidence->contents, event);
}

static void note(void *state, const Note *note)
{
    Evidence *evidence = state;
    if (note->type == RECORD_CONTENT)
        contents_arrive(evidence->contents, &note->content);
}

static void write_facts(Store *store, TallyRow *tally)
{
    FactSum *facts = tally->facts;
    facts[FACT_ROUND].count = tally->rounds;
    facts[FACT_STEP].count = tally->steps > 0 ? tally->rounds - 1 : 0;
    for (Fact fact = 0; fact < FACT_END; fact++) {
        if (facts[fact].count > 0)
            STORE_INSERT(store, "evidence", INT_FIELD("tally_id", tally->id),
                         TEXT_FIELD("fact", fact_name(fact)), INT_FIELD("count", facts[fact].count),
                         INT_FIELD("bytes", facts[fact].bytes),
                         ID_FIELD("other_tally_id", facts[fact].other_tally_id));
    }
    g_clear_pointer(&tally->facts, g_free);
}

static void finish(void *state)
{
    Evidence *evidence = state;
    for (guint i = 0; i < evidence->context->tallies->len; i++) {
        TallyRow *tally = evidence->context->tallies->pdata[i];
        if (tally->facts != NULL)
            write_facts(evidence->context->run->store, tally);
    }
    g_hash_table_unref(evidence->first_pass_of);
    contents_free(evidence->contents);
    g_free(evidence);
}

const Pass evidence_pass = {.begin = begin, .observe = observe, .note = note, .finish = finish};
