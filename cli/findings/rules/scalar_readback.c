#include "findings/draft.h"

enum {
    LEAST_ELEMENTS = 16 /* With this many reads in a step, a loop may be going over an array. */
};

static bool matches(const Calls *calls)
{
    const Tally *tally = calls->tally;
    bool blocks =
        !tally->is_async || tally->memory == MEMORY_PAGEABLE || calls_are_awaited(calls) ||
        tally->through == FRAMEWORK_JAX; /* JAX waits on a thread of its own, by polling. */
    return blocks && calls_each_bytes(calls) <= SCALAR_BYTES && calls_are_per_step(calls);
}

static void draft_finding(RuleContext *context, const CallGroup *group)
{
    Report *report = context->report;
    Draft *draft = draft_new_for_waits(context, group, (Change){.gone = 1});
    const GPtrArray *waits = group->most_called->waits;
    draft_add_line(draft, waits != NULL ? waits->pdata[0] : NULL);
    draft->finding.message = report_text(report, "the host waits to read %s back %s",
                                         show_bytes(calls_each_bytes(group->most_called)).text,
                                         group_how_often(report, group));
    const bool is_inner =
        framework_is_python(draft->tally->through) && group_calls_per_step(group) >= LEAST_ELEMENTS;
    draft->finding.advice =
        is_inner ? text_for("scalar-readback/many", group) : text_for("scalar-readback", group);
}

const Rule scalar_readback_rule = {
    .name = "scalar-readback",
    .summary = "A few bytes read back on every step, which leaves the GPU idle",
    .explanation =
        "The host waits for a download of at most 256 bytes on each of at least four steps. The "
        "bytes cost nothing, but the host cannot queue the next step until it has them.\n\n"
        "The time spent waiting for earlier kernels is theirs, and is not counted. A dry run gives "
        "no saving.",
    .searches = {{ONLY(KIND_D2H), matches, .draft = draft_finding}},
};
