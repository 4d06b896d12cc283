#include "findings/collectives.h"

enum {
    SMALL_BYTES = 256 << 10,
    LEAST_IN_A_STEP = 8,
    LEAST_KERNELS = 32,
};

/* Each step needs a collective of its own, unless the loop does nothing else. */
static Measure batches_of(const Report *report, const Calls *calls)
{
    const Totals *totals = &calls->tally->device->process->totals;
    const Measure others =
        measure_add(measure_add(totals->launches, totals->syncs), totals->d2h.count);
    const Measure steps =
        report->loop != NULL && calls_are_in_loop(calls) ? report->loop->steps : 1;
    return MAX(MIN(steps, others), 1);
}

/* In tensor parallelism each layer needs the last one's collective. */
static bool matches(const Calls *calls)
{
    return calls_reach_other_ranks(calls) &&
           !tally_has_mark(calls->tally, "distributed/tensor/_redistribute.py");
}

static void draft_finding(RuleContext *context, const CallGroup *group)
{
    Report *report = context->report;
    const CallGroup kernels = collective_kernels(context, group);
    const Measure count = group_per_device(group, kernels.count);
    const Measure batches = batches_of(report, group->most_called);
    if (count < LEAST_KERNELS || count / LEAST_IN_A_STEP < batches ||
        group->bytes / kernels.count > SMALL_BYTES)
        return;
    Draft *draft = draft_new(context, group);
    draft->finding.saving_is_upper_bound = true;
    draft->finding.message = report_text(report, "%s collectives of %s each",
                                         show_count(group_per_device(group, group->count)).text,
                                         show_bytes(group->bytes / group->count).text);
    draft->finding.evidence = report_text(
        report,
        "Only %s on each rank, but the ranks meet for each of %s kernels, where %s might do.",
        show_bytes(group_per_device(group, group->bytes)).text, show_count(count).text,
        show_count(batches).text);
    draft->finding.advice = text_for("small-collectives", group);
    const Change fewer = {.gone = 1 - measure_ratio(batches, count)};
    /* In a dry run, the calls have the time of their bytes, which still have to move. */
    draft_change_all(draft, group, report->estimated ? (Change){0} : fewer);
    draft_change_kernels(context, draft, &kernels, fewer);
}

const Rule small_collectives_rule = {
    .name = "small-collectives",
    .summary = "Many small collectives from one line",
    .explanation =
        "Each collective costs a kernel and a meeting of the ranks, whatever its size. The rule "
        "fires on 8 or more in a step, and 32 in all, of at most 256 KiB on average. A group "
        "counts as one. The saving is an upper bound, since one may need another's result.",
    .since_spool = SPOOL_WITH_PREFETCHES,
    .searches = {{ONLY(KIND_COLLECTIVE), matches, .draft = draft_finding}},
};
