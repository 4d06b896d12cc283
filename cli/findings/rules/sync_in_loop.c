#include "findings/draft.h"

enum {
    /* No kernel starts this soon after a wait unless it was already queued. */
    LEAST_IDLE_NS = 1000
};

static const Idioms advice = {
    [FRAMEWORK_NONE] =
        "Wait once, after the loop: work on one stream already runs in order. To time a "
        "step, record events and read them afterwards.",
    [FRAMEWORK_THRUST] =
        "Thrust waits after each algorithm: pass thrust::cuda::par_nosync as its policy.",
    [FRAMEWORK_OPENACC] = "Add async to the directives in the loop, and one acc wait after it.",
    [FRAMEWORK_OPENMP] =
        "Add nowait, with depend, to the target regions in the loop, and one taskwait "
        "after it.",
    [FRAMEWORK_PYTORCH] = "Call torch.cuda.synchronize() once, after the loop. To time a step, use "
                          "torch.cuda.Event.",
    [FRAMEWORK_CUPY] =
        "Call synchronize() once, after the loop. To time a step, use cupy.cuda.Event.",
    [FRAMEWORK_JAX] = "Call block_until_ready() once, after the loop.",
};

static bool picks(const Witness *witness)
{
    const Tally *tally = witness->tally;
    bool gpu_stays_busy = is_measured(tally->idle_after_ns)
                              ? tally->idle_after_ns / tally->count < LEAST_IDLE_NS
                              : witness->facts[FACT_LEAVES_WORK].count >= tally->count - 1;
    return witness_is_per_step(witness) && !witness->completes_copy && !gpu_stays_busy;
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Draft *draft = draft_raise_wait(inquiry, suspect);
    draft->finding.bytes = NOT_MEASURED;
    draft->finding.message =
        report_text(inquiry->report, "the host waits for the GPU on each of %s steps",
                    show_count(suspect_steps(suspect)).text);
    draft->finding.advice = report_text(inquiry->report,
                                        "%s Keep the wait if the host, another stream or MPI then "
                                        "uses that step's results, or refills its buffers.",
                                        in_idiom(advice, suspect));
}

static void find(Inquiry *inquiry)
{
    inquiry_each_site(inquiry, KIND_SYNC, picks, accuse);
}

const Rule sync_in_loop_rule = {
    .name = "sync-in-loop",
    .summary = "A wait on every step that leaves the GPU idle",
    .explanation =
        "The host waits for the device, a stream or an event on each of at least four steps, and "
        "the GPU has nothing queued when the wait ends. A wait that only completes a download is "
        "reported with that download.\n\n"
        "The saving is the GPU's idle time from each wait to its next kernel. It is an upper "
        "bound: if the host is the slower side, the GPU will wait for it anyway. A dry run gives "
        "none, and passes over a wait for one stream while another has newer work.",
    .find = find,
};
