#include "findings/draft.h"

static const Idioms advice = {
    [FRAMEWORK_NONE] =
        "Remove the upload: cudaMalloc alone is enough for memory that the device fills.",
    [FRAMEWORK_THRUST] = "Construct the device_vector from a size, not from host data.",
    [FRAMEWORK_OPENACC] = "Use create or copyout for this array, not copy or copyin.",
    [FRAMEWORK_OPENMP] =
        "Use map(alloc:) or map(from:) for this array, not map(to:) or map(tofrom:).",
    [FRAMEWORK_PYTORCH] =
        "Make the tensor with torch.empty(..., device=\"cuda\") instead of moving it.",
    [FRAMEWORK_CUPY] = "Make the array with cupy.empty instead of cupy.asarray.",
    [FRAMEWORK_JAX] = "Remove the jax.device_put whose result nothing uses.",
};

/* The last pass of a loop often prepares for a step that never comes. */
static bool picks(const Witness *witness)
{
    Measure unused = witness->facts[FACT_UNUSED].count;
    return (unused > 1 || (unused == 1 && witness->facts[FACT_ROUND].count < LEAST_STEPS)) &&
           !witness_is_bookkeeping(witness);
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Report *report = inquiry->report;
    const Testimony *unused = &suspect->facts[FACT_UNUSED];
    bool freed = unused->other != NULL && unused->other->tally->kind == KIND_FREE;
    Draft *draft = draft_raise(inquiry, suspect);
    draft_name(draft, unused->other);
    draft->finding.count = unused->count;
    draft->finding.bytes = unused->bytes;
    draft->finding.message =
        report_text(report, "%s is uploaded, then %s before any kernel runs",
                    suspect_subject(report, suspect), freed ? "freed" : "overwritten");
    draft->finding.evidence =
        report_text(report, "No launch or copy could have read %s of %s upload%s, %s in all.",
                    show_count(unused->count).text, show_count(suspect->count).text,
                    plural(suspect->count), show_bytes(unused->bytes).text);
    draft->finding.advice = unused->count > suspect->count / 2
                                ? in_idiom(advice, suspect)
                                : "Upload it only when a kernel is about to need it.";
    for (guint i = 0; i < suspect->witnesses->len; i++) {
        Witness *witness = suspect->witnesses->pdata[i];
        draft_claim(draft, witness, witness_share(witness, FACT_UNUSED, FACT_EVENT, FACT_EVENT));
    }
}

static void find(Inquiry *inquiry)
{
    inquiry_each_site(inquiry, KIND_H2D, picks, accuse);
}

const Rule unused_upload_rule = {
    .name = "unused-upload",
    .summary = "An upload that is overwritten or freed before any kernel could read it",
    .explanation =
        "Between the upload and the copies, memsets or free that destroyed all of it, no kernel "
        "was launched and no copy read it. Any launch is taken to read every live allocation. The "
        "finding names both lines.\n\n"
        "A reader outside the process cannot be seen: another process through IPC, or a network "
        "card under CUDA-aware MPI.",
    .find = find,
};
