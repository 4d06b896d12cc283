#include "findings/draft.h"

static const Idioms advice = {
    [FRAMEWORK_NONE] = "Allocate once, before the loop, and reuse it; or use cudaMallocAsync and "
                       "cudaFreeAsync, which keep a pool.",
    [FRAMEWORK_THRUST] =
        "Keep vectors outside the loop, and give algorithms a caching allocator for "
        "their scratch memory: thrust::cuda::par(allocator).",
    [FRAMEWORK_VENDOR] = "Make the library's handle or plan once, before the loop, and give it a "
                         "workspace of its own.",
    [FRAMEWORK_OPENACC] = "Put the arrays in one data region around the loop.",
    [FRAMEWORK_OPENMP] = "Map the arrays in one target data region around the loop.",
    [FRAMEWORK_PYTORCH] =
        "Do not call torch.cuda.empty_cache() in the loop: it defeats the allocator.",
    [FRAMEWORK_CUPY] = "Leave the memory pool on, and do not call free_all_blocks() in the loop.",
    [FRAMEWORK_JAX] = "Unset XLA_PYTHON_CLIENT_ALLOCATOR, so that JAX keeps its memory.",
};

/* A pool's Buffer holds the blocks of every stack, so this goes by the tally's own count. */
static bool churns(const Touch *touch)
{
    const Buffer *buffer = touch->buffer;
    return touch->use->count / MAX(buffer->most_live, 1) >= LEAST_STEPS &&
           buffer->frees >= touch->use->count / 2;
}

static bool picks(const Witness *witness)
{
    if (witness->tally->memory == MEMORY_POOLED)
        return false;
    for (guint i = 0; witness->touches != NULL && i < witness->touches->len; i++)
        if (churns(&g_array_index(witness->touches, Touch, i)))
            return true;
    return false;
}

static void claim_frees(Inquiry *inquiry, Draft *draft, const Buffer *buffer, double share)
{
    for (guint i = 0; i < buffer->uses->len; i++) {
        const BufferUse *use = buffer->uses->pdata[i];
        if (use->tally->kind != KIND_FREE)
            continue;
        Witness *release = inquiry_witness(inquiry, use->tally);
        draft_name(draft, release);
        draft_claim_part(draft, release, share * measure_ratio(use->count, use->tally->count));
    }
}

static const char *advice_for(const Suspect *suspect, const Buffer *buffer)
{
    if (witness_is_bookkeeping(suspect->chief))
        return "A block this small is usually the runtime's own, for a kernel's arguments, and no "
               "data clause removes it. Do more work in each offloaded region, so that there are "
               "fewer.";
    if (buffer->memory == MEMORY_PINNED && !buffer->is_pool)
        return "Pin the host memory once, before the loop, and reuse it.";
    return in_idiom(advice, suspect);
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Report *report = inquiry->report;
    const Buffer *buffer = suspect->buffers->pdata[0];
    Measure times = suspect_each(suspect, suspect->count);
    Draft *draft = draft_raise(inquiry, suspect);
    draft->finding.message =
        witness_is_per_step(suspect->chief)
            ? report_text(report, "%s is allocated and freed on each of %s steps",
                          suspect_subject(report, suspect), show_count(suspect_steps(suspect)).text)
            : report_text(report, "%s is allocated and freed %s times",
                          suspect_subject(report, suspect), show_count(times).text);
    draft->finding.evidence =
        report_text(report,
                    "%s allocations, with at most %s live at once. A free also waits for "
                    "the device.",
                    show_count(suspect->count).text, show_count(buffer->most_live).text);
    draft->finding.advice = advice_for(suspect, buffer);
    double share = 1 - measure_ratio(buffer->most_live, times);
    draft_claim_all(draft, suspect, share);
    for (guint i = 0; i < suspect->buffers->len; i++)
        claim_frees(inquiry, draft, suspect->buffers->pdata[i], share);
}

static void find(Inquiry *inquiry)
{
    inquiry_each_site(inquiry, KIND_ALLOC, picks, accuse);
}

const Rule alloc_churn_rule = {
    .name = "alloc-churn",
    .summary = "Memory that is allocated and freed on every step",
    .explanation =
        "One line allocates at least four times as often as it ever has allocations live. Both "
        "calls are slow, and cudaFree waits for the device. The finding is on the allocating line "
        "and names the freeing one. Stream-ordered allocations come from a pool, and do not "
        "count.\n\n"
        "The saving is the time in those calls while no kernel ran.",
    .find = find,
};
