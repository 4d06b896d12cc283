#include "findings/draft.h"

enum {
    LEAST_COPIES = 100,
    LEAST_IN_A_ROW = 8,
};

static const Idioms batch_advice = {
    [FRAMEWORK_NONE] =
        "Gather them on one side and copy once. For evenly spaced rows use cudaMemcpy2D, "
        "and for scattered ones cudaMemcpyBatchAsync.",
    [FRAMEWORK_THRUST] =
        "Each access to an element of a device_vector is a copy. Work on a host_vector, "
        "and assign it whole.",
    [FRAMEWORK_OPENACC] =
        "Move one contiguous section with one update directive, outside the loop.",
    [FRAMEWORK_OPENMP] = "Move one contiguous section with one target update, outside the loop.",
    [FRAMEWORK_PYTORCH] =
        "Move one tensor instead of its elements: torch.stack or torch.tensor, then "
        "one .to(device) or .tolist().",
    [FRAMEWORK_CUPY] = "Move one array instead of its elements, with one cupy.asarray or .get().",
    [FRAMEWORK_JAX] = "Stack them, and move them with one jax.device_put or jax.device_get.",
};

static const Idioms argument_advice = {
    [FRAMEWORK_NONE] =
        "Pass the values as kernel arguments, or upload those of every step at once.",
    [FRAMEWORK_PYTORCH] =
        "Pass a Python number instead of making a tensor of it, or upload the values "
        "of every step at once.",
    [FRAMEWORK_CUPY] =
        "Pass a Python number instead of making an array of it, or upload the values of "
        "every step at once.",
    [FRAMEWORK_JAX] = "Keep the value in the jitted function's state, or use jax.lax.scan over the "
                      "values of every step.",
};

static const char *const nouns[] = {
    [KIND_H2D] = "uploads", [KIND_D2H] = "downloads", [KIND_D2D] = "copies within the device"};

static bool comes_in_a_row(const Witness *witness)
{
    return witness->tally->count / MAX(witness->facts[FACT_ROUND].count, 1) >= LEAST_IN_A_ROW;
}

/* A few large copies from the same line must not hide the rest. */
static bool is_mostly_tiny(const Witness *witness)
{
    Measure large = witness->facts[FACT_LARGE].count;
    return large > 0 && large <= witness->tally->count / LEAST_IN_A_ROW;
}

/* A small download between kernels is scalar-readback's, and a batch is already the fix. */
static bool picks(const Witness *witness)
{
    const Tally *tally = witness->tally;
    if (tally->api != NULL && g_strrstr(tally->api, "Batch") != NULL)
        return false;
    if (comes_in_a_row(witness))
        return witness_each_bytes(witness) <= TINY_BYTES || is_mostly_tiny(witness);
    return tally->kind == KIND_H2D && witness_each_bytes(witness) <= SCALAR_BYTES &&
           !witness_is_offloaded(witness);
}

static void claim_batching(const Inquiry *inquiry, Draft *draft, Witness *witness)
{
    const Tally *tally = witness->tally;
    double kept = measure_ratio(witness->facts[FACT_ROUND].count, tally->count);
    if (witness_cost_ns(witness) > 0 && call_kind_crosses_bus(tally->kind))
        kept += (double)tally->bytes / inquiry_pinned_bytes_per_ns(inquiry, tally) /
                (double)witness_cost_ns(witness);
    draft_claim(draft, witness, 1 - kept);
}

static void accuse(Inquiry *inquiry, const Suspect *suspect)
{
    Report *report = inquiry->report;
    const Testimony *large = &suspect->facts[FACT_LARGE];
    Measure count = suspect->count - large->count, bytes = suspect->bytes - large->bytes;
    Measure copies = suspect_each(suspect, count);
    if (copies < LEAST_COPIES)
        return;
    bool in_a_row = comes_in_a_row(suspect->chief);
    Measure runs = suspect_each(suspect, suspect->facts[FACT_ROUND].count);
    Draft *draft = draft_raise(inquiry, suspect);
    draft->finding.saving_is_upper_bound = !in_a_row || large->count > 0;
    draft->finding.count = count;
    draft->finding.bytes = bytes;
    draft->finding.message =
        report_text(report, "%s %s of %s each", show_count(copies).text,
                    nouns[suspect->chief->tally->kind], show_bytes(bytes / count).text);
    draft->finding.evidence = report_text(
        report, "Only %s in all, but each copy has a fixed cost.%s", show_bytes(bytes).text,
        in_a_row
            ? report_text(report, " %s would do.", runs == 1 ? "One copy" : show_count(runs).text)
            : "");
    draft->finding.advice = in_idiom(in_a_row ? batch_advice : argument_advice, suspect);
    for (guint i = 0; i < suspect->witnesses->len; i++) {
        Witness *witness = suspect->witnesses->pdata[i];
        if (comes_in_a_row(witness))
            claim_batching(inquiry, draft, witness);
        else
            draft_claim(draft, witness, 1);
    }
}

static void find(Inquiry *inquiry)
{
    for (CallKind kind = KIND_H2D; kind <= KIND_D2D; kind++)
        inquiry_each_site(inquiry, kind, picks, accuse);
}

const Rule tiny_copies_rule = {
    .name = "tiny-copies",
    .summary = "Many small copies from one line, in set-up too",
    .explanation =
        "A copy costs microseconds however little it moves, so a budget on bytes never notices "
        "these. The rule fires on 100 or more copies from one line, if they are of at most 16 KiB "
        "and come eight or more in a row with no launch between, or are uploads of at most 256 "
        "bytes.\n\n"
        "The saving is their time, less that of one copy for each such run. If the line makes a "
        "few large copies too, that is an upper bound.",
    .find = find,
};
