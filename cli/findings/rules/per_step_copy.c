#include "findings/draft.h"

enum {
    /* A step must move at least this fraction of a buffer: less is a halo or a slice. An offload
     * runtime puts all of a region's arrays in one allocation. */
    PARTS = 4,
    OFFLOAD_PARTS = 32,
    HIDDEN_PARTS = 10, /* a copy is hidden if less than this fraction of it is exposed */
    CHECKPOINT_PERIOD = 10,
};

static const Idioms keep_advice = {
    [FRAMEWORK_NONE] = "Copy it in once before the loop and out once after it",
    [FRAMEWORK_THRUST] =
        "Keep it in a device_vector through the loop, and assign it to a host_vector "
        "once after it",
    [FRAMEWORK_OPENACC] =
        "Put one data region around the loop (acc data copy), and use present on the "
        "directives inside it",
    [FRAMEWORK_OPENMP] = "Put one target data region around the loop (map(tofrom:))",
    [FRAMEWORK_PYTORCH] =
        "Keep the tensor on the device through the loop, and call .cpu() once after it",
    [FRAMEWORK_CUPY] = "Keep it as a CuPy array through the loop, and call .get() once after it",
    [FRAMEWORK_JAX] = "Keep it as a jax.Array through the loop, or use jax.lax.scan, and call "
                      "jax.device_get once after it",
};

static const Idioms upload_advice = {
    [FRAMEWORK_NONE] =
        "If the device could make this data, make it there. If not, hide the copy behind "
        "the previous step: pinned memory, cudaMemcpyAsync and a second stream.",
    [FRAMEWORK_THRUST] =
        "If the device could make this data, use thrust::transform or thrust::tabulate "
        "on the device_vector instead of assigning it from the host.",
    [FRAMEWORK_OPENACC] =
        "Put one data region around the loop (acc data copyin), and send only what "
        "changes, with update device async.",
    [FRAMEWORK_OPENMP] =
        "Put one target data region around the loop, and send only what changes, with "
        "target update to nowait.",
    [FRAMEWORK_PYTORCH] =
        "If the device could make this tensor, pass device=\"cuda\" where it is made. "
        "If it is a batch, use pin_memory=True and .to(device, non_blocking=True).",
    [FRAMEWORK_CUPY] =
        "If the device could make this array, make it with CuPy, not NumPy. If not, fill "
        "a cupyx.empty_pinned array and .set() it on a second stream.",
    [FRAMEWORK_JAX] =
        "If the device could make this array, make it inside the jitted function. If not, "
        "call jax.device_put a step ahead.",
};

static const Idioms resident_advice = {
    [FRAMEWORK_NONE] =
        "If they fit, give each host array a device buffer of its own, and upload it once.",
    [FRAMEWORK_THRUST] =
        "If they fit, keep a device_vector for each host array, and assign it once.",
    [FRAMEWORK_OPENACC] =
        "Put these arrays in the copyin clause of one data region around the loop.",
    [FRAMEWORK_OPENMP] = "Map these arrays once, with target enter data map(to:).",
    [FRAMEWORK_PYTORCH] = "If they fit, call .to(device) on each tensor once, before the loop.",
    [FRAMEWORK_CUPY] = "If they fit, call cupy.asarray on each array once, before the loop.",
    [FRAMEWORK_JAX] = "If they fit, call jax.device_put on each array once, before the loop.",
};

static const Idioms download_advice = {
    [FRAMEWORK_NONE] =
        "Download it once after the loop, or every so many steps; or reduce it on the "
        "device and download only the result.",
    [FRAMEWORK_THRUST] = "Work on the device_vector with Thrust's algorithms, and assign it to a "
                         "host_vector once after the loop.",
    [FRAMEWORK_OPENACC] =
        "Put one data region around the loop (acc data copyout), and use update self "
        "only on the steps that need it.",
    [FRAMEWORK_OPENMP] =
        "Put one target data region around the loop, and use target update from only "
        "on the steps that need it.",
    [FRAMEWORK_PYTORCH] =
        "Do this work with torch on the device, and call .cpu() once after the loop.",
    [FRAMEWORK_CUPY] = "Do this work with CuPy, not NumPy, and call .get() once after the loop.",
    [FRAMEWORK_JAX] = "Do this work with jax.numpy, and call jax.device_get once after the loop.",
};

/* Not different chunks of a buffer, nor a different buffer each time, nor a sliver. */
static bool moves_a_buffer_again(const Witness *witness)
{
    const Tally *tally = witness->tally;
    double buffers_moved = 0, distinct_bytes = 0;
    for (guint i = 0; witness->touches != NULL && i < witness->touches->len; i++) {
        const Touch *touch = &g_array_index(witness->touches, Touch, i);
        if (touch->buffer->is_pool)
            continue;
        buffers_moved += measure_ratio(touch->use->bytes, touch->buffer->bytes);
        distinct_bytes += (double)touch->buffer->bytes * (double)touch->buffer->most_live;
    }
    if (distinct_bytes == 0)
        return tally->kind == KIND_D2H || witness->facts[FACT_REVISIT].count >= tally->count / 2;
    double parts = witness_is_offloaded(witness) ? OFFLOAD_PARTS : PARTS;
    return buffers_moved * parts >= (double)witness->facts[FACT_ROUND].count &&
           (double)tally->bytes > distinct_bytes * (witness_is_offloaded(witness) ? 0.5 : 1.5);
}

static bool is_hidden(const Witness *witness)
{
    const Tally *tally = witness->tally;
    return tally->is_async && is_measured(tally->exposed_ns) && tally->device_ns > 0 &&
           tally->exposed_ns < tally->device_ns / HIDDEN_PARTS;
}

static bool is_large_and_recurs(const Witness *witness)
{
    return witness->facts[FACT_ROUND].count >= LEAST_STEPS &&
           witness_each_bytes(witness) > SCALAR_BYTES && !witness_is_bookkeeping(witness) &&
           !is_hidden(witness) && moves_a_buffer_again(witness);
}

/* The recurring download whose host memory this upload sends back, or NULL. */
static Witness *partner_of(const Witness *upload)
{
    const Testimony *resent = &upload->facts[FACT_RESENT];
    bool enough = resent->bytes >= upload->tally->bytes / PARTS;
    return enough && resent->other != NULL && is_large_and_recurs(resent->other) ? resent->other
                                                                                 : NULL;
}

typedef struct {
    Measure first_ns, last_ns;
} Period;

static char *rhythm_of(const Witness *witness, CallKind kind)
{
    return g_strdup_printf("%p %d %" G_GINT64_FORMAT, (void *)witness->tally->device, kind,
                           witness->facts[FACT_ROUND].count);
}

/* Finds the copies in and out around an inner loop of launches. A checkpoint only goes out. */
static void mark_exchanges(Inquiry *inquiry)
{
    g_autoptr(GHashTable) periods = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) recurring = g_ptr_array_new();
    for (guint i = 0; i < inquiry->report->tallies->len; i++) {
        Witness *witness = &inquiry->witnesses[i];
        const Tally *tally = witness->tally;
        if (!call_kind_crosses_bus(tally->kind) || !is_large_and_recurs(witness))
            continue;
        Period period = {tally->first_ns, tally->last_ns};
        g_hash_table_insert(periods, rhythm_of(witness, tally->kind),
                            g_memdup2(&period, sizeof period));
        g_ptr_array_add(recurring, witness);
    }
    for (guint i = 0; i < recurring->len; i++) {
        Witness *witness = recurring->pdata[i];
        const Tally *tally = witness->tally;
        g_autofree char *key = rhythm_of(witness, tally->kind == KIND_H2D ? KIND_D2H : KIND_H2D);
        const Period *other = g_hash_table_lookup(periods, key);
        witness->exchanged =
            other != NULL && other->first_ns < tally->last_ns && tally->first_ns < other->last_ns;
    }
}

/* A checkpoint with a kernel of its own on each side looks like a step, and its loop like an inner
 * one. Python is left out, because a model's layers all launch from one line. */
static void mark_checkpoints(Inquiry *inquiry)
{
    for (guint i = 0; i < inquiry->report->tallies->len; i++) {
        Witness *witness = &inquiry->witnesses[i];
        const Tally *tally = witness->tally;
        const Tally *busiest = g_hash_table_lookup(inquiry->busiest, tally->device->process);
        witness->is_periodic =
            tally->kind == KIND_D2H && !framework_is_python(tally->through) && busiest != NULL &&
            witness->facts[FACT_MARKED_STEP].count <= witness->facts[FACT_STEP].count / 2 &&
            busiest->count / CHECKPOINT_PERIOD >= witness->facts[FACT_ROUND].count &&
            busiest->first_ns < tally->last_ns && tally->first_ns < busiest->last_ns;
    }
}

/* What goes both ways is no checkpoint, however many launches lie between two trips. */
static bool picks(const Witness *witness)
{
    return is_large_and_recurs(witness) &&
           ((witness_is_per_step(witness) && !witness->is_periodic) || witness->exchanged ||
            partner_of(witness) != NULL);
}

static bool mostly(const Testimony *facts, Fact found, Fact checked)
{
    return facts[found].count > 0 && facts[found].bytes > facts[checked].bytes / 2;
}

static bool sends_old_data(const Witness *upload)
{
    return mostly(upload->facts, FACT_SOURCE_SAME, FACT_SOURCE_COMPARED);
}

static bool sends_new_data(const Witness *upload)
{
    return (upload->facts[FACT_COMPARED].count > 0 || upload->facts[FACT_VARIED].count > 0) &&
           !sends_old_data(upload) && !mostly(upload->facts, FACT_REPEAT, FACT_COMPARED) &&
           partner_of(upload) == NULL;
}

static void claim_all_but_one(Draft *draft, Witness *witness)
{
    draft_claim(draft, witness, 1 - measure_ratio(1, witness->facts[FACT_ROUND].count));
}

static void word_both_ways(Report *report, Draft *draft, const Suspect *suspect, Measure steps)
{
    const Testimony *facts = suspect->facts;
    Measure checked = facts[FACT_RESENT_COMPARED].count;
    bool unchanged = checked > 0 && facts[FACT_RETURN].count == checked;
    draft->crosses_again = true;
    draft->finding.saving_is_upper_bound = !unchanged;
    draft->finding.message = report_text(
        report, "%s goes to the host and back%s on each of %s steps",
        suspect_subject(report, suspect), unchanged ? " unchanged" : "", show_count(steps).text);
    draft->finding.evidence = report_text(
        report, "%s goes up in all; %s.%s", show_bytes(suspect->bytes).text,
        checked == 0 ? "its content was not checked"
                     : report_text(report, "%s of the %s round trip%s checked came back unchanged",
                                   show_count(facts[FACT_RETURN].count).text,
                                   show_count(checked).text, plural(checked)),
        unchanged ? sampling_caution(checked, facts[FACT_RESENT].count) : "");
    draft->finding.advice =
        report_text(report, "%s: 2 crossings, not %s.%s%s", in_idiom(keep_advice, suspect),
                    show_count(measure_add(steps, steps)).text,
                    unchanged ? " If the host reads it in between, keep those downloads."
                              : " Whatever the host does to it in between must move to the device; "
                                "if it brings new data, overlap the copies instead.",
                    restore_caution(suspect));
}

static void word_one_way(Report *report, Draft *draft, const Suspect *suspect, Measure steps)
{
    bool up = suspect->chief->tally->kind == KIND_H2D, fresh = sends_new_data(suspect->chief);
    bool old = sends_old_data(suspect->chief);
    const char *content = old ? " with data that was sent before" : "";
    draft->crosses_again = !fresh;
    /* New data may have to cross, but it can surely cross faster. */
    draft->yields_to = fresh ? "pageable-copy" : NULL;
    draft->finding.saving_is_upper_bound = true;
    draft->finding.message =
        report_text(report, "%s is %s%s on each of %s steps", suspect_subject(report, suspect),
                    up ? "uploaded" : "downloaded", fresh ? " with different content" : content,
                    show_count(steps).text);
    draft->finding.evidence = report_text(
        report, "%s copies, %s in all.%s", show_count(suspect->count).text,
        show_bytes(suspect->bytes).text,
        old ? report_text(report,
                          " %s of the %s checked came from host memory that had not changed.",
                          show_count(suspect->facts[FACT_SOURCE_SAME].count).text,
                          show_count(suspect->facts[FACT_SOURCE_COMPARED].count).text)
            : "");
    draft->finding.advice = up ? in_idiom(old ? resident_advice : upload_advice, suspect)
                               : report_text(report,
                                             "%s If the host needs all of it each time, overlap "
                                             "the copy with the next kernels.",
                                             in_idiom(download_advice, suspect));
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Draft *draft = draft_raise(inquiry, suspect);
    const Witness *download = NULL;
    for (guint i = 0; i < suspect->witnesses->len; i++) {
        Witness *witness = suspect->witnesses->pdata[i], *partner = partner_of(witness);
        claim_all_but_one(draft, witness);
        if (partner == NULL)
            continue;
        download = partner;
        partner->sent_back = true;
        claim_all_but_one(draft, partner);
        draft_name(draft, partner);
        /* Data that starts on the device need not cross at all, which is round-trip's advice. */
        if (partner->tally->first_ns < witness->tally->first_ns)
            draft->yields_to = "round-trip";
    }
    Measure steps = suspect_steps(suspect);
    if (download != NULL)
        word_both_ways(inquiry->report, draft, suspect, steps);
    else
        word_one_way(inquiry->report, draft, suspect, steps);
}

/* With no times, an asynchronous copy of pinned memory that nothing waits for may well be hidden.
 */
static bool may_be_pipelined(const Witness *witness)
{
    const Tally *tally = witness->tally;
    const Witness *partner = partner_of(witness);
    bool refilled = partner != NULL && partner->tally->is_async && partner->waits == NULL &&
                    witness->facts[FACT_RESENT_COMPARED].count > 0 &&
                    witness->facts[FACT_RETURN].count == 0;
    return tally->is_async && tally->memory == MEMORY_PINNED && !is_measured(tally->exposed_ns) &&
           witness->waits == NULL &&
           (tally->kind == KIND_D2H || refilled || sends_new_data(witness));
}

static bool picks_unpaired(const Witness *witness)
{
    return !witness->sent_back && picks(witness) && !may_be_pipelined(witness);
}

static void find(Inquiry *inquiry)
{
    mark_exchanges(inquiry);
    mark_checkpoints(inquiry);
    inquiry_each_site(inquiry, KIND_H2D, picks_unpaired, accuse);
    guint first_download = inquiry->drafts->len;
    inquiry_each_site(inquiry, KIND_D2H, picks_unpaired, accuse);

    /* Where new data goes in on every step, what comes out is new too. */
    bool streaming = false;
    for (guint i = 0; i < inquiry->report->tallies->len && !streaming; i++)
        streaming = sends_new_data(&inquiry->witnesses[i]) && picks(&inquiry->witnesses[i]);
    for (guint i = first_download; streaming && i < inquiry->drafts->len; i++)
        ((Draft *)inquiry->drafts->pdata[i])->crosses_again = false;
}

const Rule per_step_copy_rule = {
    .name = "per-step-copy",
    .summary = "A buffer that crosses the bus on every step of a loop",
    .explanation =
        "A quarter or more of a buffer is copied on each of at least four steps. Set-up and output "
        "copies, checkpoints, halos of a larger buffer, successive chunks of one buffer and copies "
        "hidden behind kernels do not count. An upload and the download that it sends back make "
        "one finding, however many launches a step has. The finding says whether uploads bring new "
        "data, or the same host arrays again.\n\n"
        "If the data comes back unchanged, the saving is the time of all but one copy each way. "
        "Otherwise the host may need the data, and the saving is an upper bound.",
    .find = find,
};
