#include "attribution/via.h"
#include "findings/collectives.h"

#include <string.h>

/* Other collectives of a backward pass, such as tensor parallelism's, are needed each time. */
static bool matches(const Calls *calls)
{
    const Tally *tally = calls->tally;
    return calls_reach_other_ranks(calls) && tally->api != NULL &&
           strstr(tally->api, "Reduce") != NULL &&
           tally_has_mark(tally, "c10d::Reducer ddp_comm_hooks distributed/fsdp");
}

/* Without a known optimizer, nothing shows where a step ends. If no pass adds to the gradients that
 * the last one reduced, the program has used and cleared them. */
static bool accumulates_for_optimizer(const Report *report, const Tally *reduction)
{
    const char *adder = tally_has_mark(reduction, "distributed/fsdp")
                            ? "_accumulate_sharded_grad foreach_reduce"
                            : "AccumulateGrad";
    bool has_optimizer = false, adds = false;
    for (guint i = 0; i < report->tallies->len && !(has_optimizer && adds); i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->kind != KIND_LAUNCH || tally->stack == NULL)
            continue;
        has_optimizer = has_optimizer || stack_is_in_optimizer(tally->stack);
        adds = adds || (tally_has_mark(tally, adder) && tally_has_mark(tally, "add_"));
    }
    return has_optimizer && adds;
}

static void draft_finding(RuleContext *context, const CallGroup *group)
{
    Report *report = context->report;
    const FactCount *again = &group->facts[FACT_REDUCED_AGAIN];
    if (group_per_process(group, again->count) < LEAST_STEPS || again->bytes < group->bytes / 4 ||
        !accumulates_for_optimizer(report, group->most_called->tally))
        return;
    const double share = measure_ratio(again->bytes, group->bytes);
    /* PyTorch's idioms have the advice. */
    Draft *draft = draft_new(context, group);
    draft->finding.count = again->count;
    draft->finding.bytes = again->bytes;
    draft->finding.message =
        "the same gradients are reduced across ranks again before the optimizer's step";
    draft->finding.evidence =
        report_text(report,
                    "%s of the %s reduced here had been reduced by an earlier backward pass, with "
                    "no step between.",
                    show_bytes(again->bytes).text, show_bytes(group->bytes).text);
    const CallGroup kernels = collective_kernels(context, group);
    draft_change_all(draft, group, (Change){.gone = share});
    draft_change_kernels(context, draft, &kernels, (Change){.gone = share});
}

const Rule repeated_reduction_rule = {
    .name = "repeated-reduction",
    .summary = "Gradients that DDP or FSDP reduces several times for one optimizer step",
    .explanation =
        "A program that accumulates gradients needs them reduced only after its last backward "
        "pass. The rule fires if a quarter or more of a line's reduced bytes were reduced by an "
        "earlier pass too, with no step of any PyTorch optimizer between, and passes add to "
        "earlier gradients. It does not see into a communication hook of your own.",
    .since_spool = SPOOL_WITH_PREFETCHES,
    .searches = {{ONLY(KIND_COLLECTIVE), matches, .draft = draft_finding}},
};
