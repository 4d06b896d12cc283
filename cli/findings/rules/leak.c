#include "findings/draft.h"

enum {
    MINOR_BYTES = 1 << 20
};

static const Idioms advice = {
    [FRAMEWORK_NONE] = "Free it with cudaFree when it is no longer needed.",
    [FRAMEWORK_THRUST] = "Let the device_vector be destroyed, or call thrust::device_free.",
    [FRAMEWORK_VENDOR] = "Destroy the library's handle or plan when it is no longer needed.",
    [FRAMEWORK_OPENACC] = "Match each enter data with an exit data.",
    [FRAMEWORK_OPENMP] = "Match each target enter data with a target exit data.",
    [FRAMEWORK_PACKAGE] = "Drop the references to it, so that it can be freed.",
};

static bool holds_memory(const Witness *witness)
{
    for (guint i = 0; witness->touches != NULL && i < witness->touches->len; i++) {
        const Buffer *buffer = g_array_index(witness->touches, Touch, i).buffer;
        if (buffer->held > 0 && !buffer->is_pool)
            return true;
    }
    return false;
}

static bool picks_recurring(const Witness *witness)
{
    return witness->facts[FACT_ROUND].count >= LEAST_STEPS && holds_memory(witness);
}

static bool picks_others(const Witness *witness)
{
    return witness->facts[FACT_ROUND].count < LEAST_STEPS && holds_memory(witness);
}

/* Set-up may allocate in a loop too, but it has finished by the time the main loop begins. */
static bool is_growing(const Inquiry *inquiry, const Suspect *suspect, Measure held)
{
    const Witness *chief = suspect->chief;
    const Tally *busiest = g_hash_table_lookup(inquiry->busiest, chief->tally->device->process);
    return suspect_each(suspect, held) >= LEAST_STEPS &&
           chief->facts[FACT_ROUND].count >= LEAST_STEPS && busiest != NULL &&
           chief->tally->last_ns > busiest->first_ns;
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Report *report = inquiry->report;
    Measure held = 0, held_bytes = 0, leaked = NOT_MEASURED, leaked_bytes = NOT_MEASURED;
    for (guint i = 0; i < suspect->buffers->len; i++) {
        const Buffer *buffer = suspect->buffers->pdata[i];
        held = measure_add(held, buffer->held);
        held_bytes = measure_add(held_bytes, buffer->held_bytes);
        leaked = measure_add(leaked, buffer->leaked);
        leaked_bytes = measure_add(leaked_bytes, buffer->leaked_bytes);
    }
    /* A reset at the end does not excuse growth, and nor does dying of it. */
    bool pinned = suspect->chief->tally->memory == MEMORY_PINNED;
    bool growing =
        (is_measured(leaked) || inquiry->ran_out_of_memory) && is_growing(inquiry, suspect, held);
    if (!growing && (leaked <= 0 || pinned))
        return;

    Draft *draft = draft_raise(inquiry, suspect);
    Finding *finding = &draft->finding;
    finding->count = growing ? held : leaked;
    finding->bytes = growing ? held_bytes : leaked_bytes;
    finding->minor = !growing && finding->bytes < MINOR_BYTES;
    draft->urgency = growing ? URGENCY_GROWING : URGENCY_WASTE;
    finding->message =
        report_text(report, "%s is %s", suspect_subject(report, suspect),
                    growing ? "allocated again and again, and never freed" : "never freed");
    finding->evidence =
        report_text(report, "%s in %s allocation%s. %s", show_bytes(finding->bytes).text,
                    show_count(finding->count).text, plural(finding->count),
                    growing ? "It grows with the loop, so a longer run will exhaust the memory."
                            : "It does not grow, and the end of the process releases it.");
    finding->advice =
        pinned ? "Free it with cudaFreeHost, or allocate it once." : in_idiom(advice, suspect);
}

static void find(Inquiry *inquiry)
{
    /* One wrapper serves both set-up and the loop. */
    inquiry_each_site(inquiry, KIND_ALLOC, picks_recurring, accuse);
    inquiry_each_site(inquiry, KIND_ALLOC, picks_others, accuse);
}

const Rule leak_rule = {
    .name = "leak",
    .summary = "Memory that is never freed, growing leaks first",
    .explanation =
        "Device memory was still allocated when the process ended normally. A leak grows if its "
        "line kept allocating while the main loop ran; that is reported for pinned memory too, and "
        "even if cudaDeviceReset cleared up or the program ran out of memory. The finding gives "
        "bytes, and has no saving of time.\n\n"
        "The main loop is the one with the most frequent launch, so a set-up loop that launches "
        "more often is mistaken for it.\n\n"
        "What a caching allocator keeps, such as PyTorch's, CuPy's or JAX's, is never a leak. "
        "Leaks are not known for a window, a range or a run that was cut short.",
    .find = find,
};
