#include "findings/draft.h"

enum {
    LARGE_BYTES = 1 << 20,
    BLOCKING_BYTES =
        64 << 10, /* an asynchronous upload of at most this is staged without waiting */
};

static const Idioms advice = {
    [FRAMEWORK_NONE] =
        "Allocate the host buffer with cudaMallocHost, or pin it with cudaHostRegister.",
    [FRAMEWORK_THRUST] = "Give the host_vector a pinned allocator, such as "
                         "thrust::cuda::universal_host_pinned_memory_resource's.",
    [FRAMEWORK_OPENACC] =
        "Pin the array: -gpu=pinned with NVIDIA's compilers, or cudaHostRegister.",
    [FRAMEWORK_OPENMP] =
        "Allocate the array with an allocator that has the pinned trait, or pin it with "
        "cudaHostRegister.",
    [FRAMEWORK_PYTORCH] =
        "Use a host tensor made with pin_memory=True (DataLoader takes it too), and "
        "copy with non_blocking=True.",
    [FRAMEWORK_CUPY] =
        "Make the host array with cupyx.empty_pinned, and copy with .set() or .get(out=).",
    [FRAMEWORK_JAX] = "Keep the host copy in a sharding with memory_kind=\"pinned_host\".",
};

/* Frameworks use the asynchronous call for every copy, and then wait for it. */
static bool was_meant_to_overlap(const Witness *witness)
{
    const Tally *tally = witness->tally;
    return tally->is_async && tally->through == FRAMEWORK_NONE;
}

static bool picks(const Witness *witness)
{
    Measure each_bytes = witness_each_bytes(witness);
    return witness->tally->memory == MEMORY_PAGEABLE &&
           (each_bytes >= LARGE_BYTES ||
            (was_meant_to_overlap(witness) && each_bytes > BLOCKING_BYTES));
}

/* Staging is part of a pageable copy, and the device's own time can leave it out. */
static Measure duration_ns(const Witness *witness)
{
    return MAX(witness_cost_ns(witness), witness->tally->device_ns);
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Report *report = inquiry->report;
    const Tally *chief = suspect->chief->tally;
    double pinned_rate = inquiry_pinned_bytes_per_ns(inquiry, chief);
    Measure time_ns = NOT_MEASURED, copies = suspect_each(suspect, suspect->count);
    for (guint i = 0; i < suspect->witnesses->len; i++)
        time_ns = measure_add(time_ns, duration_ns(suspect->witnesses->pdata[i]));
    double rate = measure_ratio(suspect->bytes, time_ns);

    Draft *draft = draft_raise(inquiry, suspect);
    draft->finding.message = report_text(
        report, "%s is %s pageable memory%s", suspect_subject(report, suspect),
        chief->kind == KIND_H2D ? "uploaded from" : "downloaded to",
        was_meant_to_overlap(suspect->chief) ? ", so the asynchronous copy blocks" : "");
    draft->finding.evidence =
        report_text(report, "%s in %s %s, at %s%s GB/s; pinned memory would reach about %s.",
                    show_bytes(suspect->bytes).text, show_count(suspect->count).text,
                    suspect->count == 1 ? "copy" : "copies", report->estimated ? "an assumed " : "",
                    show_real(rate).text, show_real(pinned_rate).text);
    bool seldom = copies < LEAST_STEPS;
    draft->finding.minor = seldom && !was_meant_to_overlap(suspect->chief);
    draft->finding.advice =
        report_text(report, "%s%s%s", in_idiom(advice, suspect),
                    was_meant_to_overlap(suspect->chief) || chief->through == FRAMEWORK_PYTORCH
                        ? " The call will then return at once: wait for the copy before the host "
                          "touches that memory."
                        : "",
                    seldom ? " Pinning takes time too, which is not counted here: it pays for a "
                             "buffer that is used again."
                           : "");
    for (guint i = 0; i < suspect->witnesses->len; i++) {
        Witness *witness = suspect->witnesses->pdata[i];
        double own_rate = measure_ratio(witness->tally->bytes, duration_ns(witness));
        draft_claim_speedup(draft, witness, 1 - own_rate / pinned_rate);
    }
}

static void find(Inquiry *inquiry)
{
    inquiry_each_site(inquiry, KIND_H2D, picks, accuse);
    inquiry_each_site(inquiry, KIND_D2H, picks, accuse);
}

const Rule pageable_copy_rule = {
    .name = "pageable-copy",
    .summary = "Large copies of pageable memory, and asynchronous ones that block",
    .explanation =
        "The driver moves ordinary host memory through a staging buffer, at a fraction of the "
        "bus's "
        "rate, and holds the calling thread meanwhile even in cudaMemcpyAsync. The rule fires from "
        "1 MiB a copy, or above 64 KiB for an asynchronous one.\n\n"
        "The saving assumes the best rate that pinned copies reached in the same run, or else 80% "
        "of the link's. It leaves out the time taken to pin the memory, and the copies that other "
        "findings remove. Fewer than four blocking copies are folded away, since pinning would "
        "cost more than it saves.",
    .find = find,
};
