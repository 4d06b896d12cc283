/* Gathers what the rules need to know about the order and content of events. */
#include "analysis/evidence.h"

#include "analysis/pass.h"
#include "base/id_table.h"
#include "base/kinds.h"

typedef struct {
    PassContext *context;
    IdTable by_tally;
    GPtrArray *dossiers;
    Loops *loops;
    Contents *contents;
    const Dossier *queued_copy; /* the latest asynchronous one, if no launch or wait has followed */
    uint32_t queued_by, queued_on, launched_on;
} Evidence;

static void *begin(PassContext *context)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){
        .context = context,
        .by_tally = id_table_new(NULL),
        .dossiers = g_ptr_array_new_with_free_func(g_free),
        .loops = loops_new(),
        .contents = contents_new(),
    };
    return evidence;
}

static Dossier *dossier_of(Evidence *evidence, const Event *event)
{
    Dossier *dossier = id_table_get(&evidence->by_tally, event->tally->id);
    if (dossier == NULL) {
        dossier = g_new0(Dossier, 1);
        dossier->tally_id = event->tally->id;
        id_table_set(&evidence->by_tally, event->tally->id, dossier);
        g_ptr_array_add(evidence->dossiers, dossier);
    }
    return dossier;
}

static bool is_another_stream(uint32_t stream, uint32_t other)
{
    return stream != 0 && other != 0 && stream != other;
}

static void follow_waits(Evidence *evidence, const Event *event, Dossier *dossier)
{
    if (event->kind == KIND_LAUNCH)
        evidence->launched_on = event->stream;
    if (event->kind == KIND_SYNC && is_another_stream(event->stream, evidence->launched_on))
        dossier_note(dossier, FACT_LEAVES_WORK, 0, NULL);
    if (event->kind == KIND_SYNC && is_another_stream(event->stream, evidence->queued_on))
        return;
    if (call_kind_crosses_bus(event->kind) && (event->flags & CALL_ASYNC) != 0) {
        evidence->queued_copy = dossier;
        evidence->queued_by = event->thread;
        evidence->queued_on = event->stream;
    } else if (evidence->queued_copy != NULL && evidence->queued_by == event->thread) {
        if (event->kind == KIND_SYNC)
            dossier_note(dossier, FACT_AWAITS_COPY, 0, evidence->queued_copy);
        if (event->kind == KIND_SYNC || event->kind == KIND_LAUNCH)
            evidence->queued_copy = NULL;
    }
}

static void observe(void *state, const Event *event)
{
    Evidence *evidence = state;
    /* An upload is not to blame if the kernel that was to read it is refused. */
    if (event->kind == KIND_LAUNCH || event->kind == KIND_GRAPH_LAUNCH)
        contents_launch(evidence->contents, event);
    if (event->error != NULL || event->kind == KIND_GRAPH_LAUNCH)
        return;
    if (event->kind == KIND_LAUNCH) {
        loops_launch(evidence->loops, event);
        follow_waits(evidence, event, NULL);
        return;
    }
    Dossier *dossier = dossier_of(evidence, event);
    dossier_note(dossier, FACT_EVENT, event->bytes, NULL);
    if (event->kind <= KIND_D2D && event->bytes > TINY_BYTES)
        dossier_note(dossier, FACT_LARGE, event->bytes, NULL);
    loops_call(evidence->loops, event, dossier);
    contents_call(evidence->contents, event, dossier);
    follow_waits(evidence, event, dossier);
}

static void note(void *state, const Note *note)
{
    Evidence *evidence = state;
    if (note->type == RECORD_CONTENT)
        contents_arrive(evidence->contents, &note->content);
    else if (note->type == RECORD_RANGE)
        loops_range(evidence->loops, &note->range, note->text);
}

static void finish(void *state)
{
    Evidence *evidence = state;
    for (guint i = 0; i < evidence->dossiers->len; i++) {
        const Dossier *dossier = evidence->dossiers->pdata[i];
        for (Fact fact = 0; fact < FACT_END; fact++)
            if (dossier->facts[fact].count > 0)
                STORE_INSERT(evidence->context->run->store, "evidence",
                             INT_FIELD("tally_id", dossier->tally_id),
                             TEXT_FIELD("fact", fact_name(fact)),
                             INT_FIELD("count", dossier->facts[fact].count),
                             INT_FIELD("bytes", dossier->facts[fact].bytes),
                             ID_FIELD("other_tally_id", dossier->facts[fact].other_tally_id));
    }
    contents_free(evidence->contents);
    loops_free(evidence->loops);
    g_ptr_array_unref(evidence->dossiers);
    id_table_clear(&evidence->by_tally);
    g_free(evidence);
}

const Pass evidence_pass = {.begin = begin, .observe = observe, .note = note, .finish = finish};
