#include "findings/draft.h"

static bool matches(const Calls *calls)
{
    const Tally *tally = calls->tally;
    return calls_are_in_loop(calls) && tally->device_ns > 0 && tally->device_ns < tally->host_ns;
}

static void draft_finding(RuleContext *context, const CallGroup *group)
{
    Report *report = context->report;
    if (prices_launches_block(context->prices, group->most_called->tally->device->process))
        return;
    Draft *draft = draft_new(context, group);
    draft->finding.bytes = NOT_MEASURED;
    draft->finding.message =
        report_text(report, "%s kernels of %s each take longer to launch than to run",
                    show_count(group_per_process(group, group->count)).text,
                    show_ns(group->device_ns / group->count).text);
    draft->finding.evidence =
        report_text(report, "The launches took the host %s, and the kernels took the GPU %s.",
                    show_ns(group->host_ns).text, show_ns(group->device_ns).text);
    draft->finding.advice = text_for("short-launches", group);
    draft_change_all(draft, group, (Change){1, .flags = CHANGE_KEEPS_WORK});
}

const Rule short_launches_rule = {
    .name = "short-launches",
    .summary = "Kernels so short that launching them leaves the GPU idle",
    .explanation = "Kernels in the loop take the GPU less time than their launches take the host, "
                   "and that costs over 5% of a step. The saving is that of the launches. With a "
                   "framework it includes the operators' own time on the host.",
    .needs_device = true,
    .needs_cost = true,
    .is_general = true,
    .searches = {{ONLY(KIND_LAUNCH), matches, draft_finding, line_key}},
};
