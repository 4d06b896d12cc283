#include "findings/findings.h"

#include "findings/alike.h"
#include "findings/draft.h"
#include "findings/idioms.h"

#include <string.h>

extern const Rule failed_call_rule, constant_upload_rule, unused_upload_rule, repeated_upload_rule,
    per_step_copy_rule, round_trip_rule, scalar_readback_rule, tiny_copies_rule,
    managed_thrash_rule, sync_in_loop_rule, pageable_copy_rule, alloc_churn_rule, leak_rule,
    strided_copy_rule, default_stream_rule, device_copy_rule, repeated_download_rule,
    slow_call_rule;

const Rule *const rules[] = {
    &failed_call_rule,
    &unused_upload_rule,
    &constant_upload_rule,
    &repeated_upload_rule,
    &repeated_download_rule,
    &strided_copy_rule,
    &per_step_copy_rule,
    &round_trip_rule,
    &scalar_readback_rule,
    &tiny_copies_rule,
    &device_copy_rule,
    &managed_thrash_rule,
    &default_stream_rule,
    &slow_call_rule,
    &sync_in_loop_rule,
    &pageable_copy_rule,
    &alloc_churn_rule,
    &leak_rule,
    NULL,
};

/* A finding is minor if it saves no more than this share of the time from a device's first copy or
 * kernel to its last. */
static const double MINOR_BELOW = 0.01;
/* Transfers are called avoidable once this share of the bytes on the bus need not cross. */
static const double AVOIDABLE_FROM = 0.25;

const Rule *rule_named(const char *name)
{
    const Rule *const *rule = rules;
    while (*rule != NULL && strcmp((*rule)->name, name) != 0)
        rule++;
    return *rule;
}

/* Drafts claim in the order of their rules. One that yields comes just after the rule it yields
 * to. */
static guint claim_order(const Draft *draft)
{
    const Rule *rule =
        draft->yields_to != NULL ? rule_named(draft->yields_to) : draft->finding.rule;
    guint index = 0;
    while (rules[index] != rule)
        index++;
    return 2 * index + (draft->yields_to != NULL);
}

static int by_claim_order(const void *a, const void *b)
{
    return (int)claim_order(*(Draft *const *)a) - (int)claim_order(*(Draft *const *)b);
}

static double active_ns(const Report *report)
{
    const Verdict *verdict = &report->verdict;
    Measure sum_ns = measure_add(measure_add(verdict->kernel_ns, verdict->transfer_ns),
                                 measure_or_zero(verdict_counted_idle_ns(verdict)));
    return (double)sum_ns / MAX(report->active_processes->len, 1);
}

/* A short trial run may be mostly start-up, so a loop is also judged against its own length. */
static bool is_too_small(const Report *report, const Draft *draft)
{
    double whole_ns = active_ns(report);
    if (draft->loop_ns > 0)
        whole_ns = fmin(whole_ns, fmax((double)draft->loop_ns, whole_ns / 10));
    return is_measured(draft->finding.saving_ns) &&
           (double)draft->finding.saving_ns <= whole_ns * MINOR_BELOW;
}

static void word_saving(Report *report, Finding *finding)
{
    if (!is_measured(finding->saving_ns))
        return;
    finding->saving_basis = report->estimated ? "estimated" : "measured";
    finding->saving_text = report_text(
        report, "saves %s %s%s%s%s", finding->saving_is_upper_bound ? "at most" : "about",
        show_ns(finding->saving_ns).text,
        finding->saving_ns < finding->saving_alone_ns ? " more" : "",
        finding->processes > 1 ? " a process" : "", report->estimated ? " (estimated)" : "");
}

static int most_important_first(const void *left, const void *right)
{
    const Draft *a = *(Draft *const *)left, *b = *(Draft *const *)right;
    if (a->finding.minor != b->finding.minor)
        return a->finding.minor ? 1 : -1;
    if (a->urgency != b->urgency)
        return a->urgency > b->urgency ? 1 : -1;
    if (a->finding.saving_ns != b->finding.saving_ns)
        return a->finding.saving_ns < b->finding.saving_ns ? 1 : -1;
    return (a->finding.bytes < b->finding.bytes) - (a->finding.bytes > b->finding.bytes);
}

static bool is_avoidable(const Report *report, double again_bytes)
{
    const Totals *totals = &report->totals;
    double bus_bytes =
        (double)measure_or_zero(totals->h2d.bytes) + (double)measure_or_zero(totals->d2h.bytes);
    return again_bytes > 0 && again_bytes >= bus_bytes * AVOIDABLE_FROM;
}

void findings_build(Report *report)
{
    RuleContext *context = rule_context_new(report);
    for (const Rule *const *rule = rules; *rule != NULL; rule++) {
        context->rule = *rule;
        (*rule)->find(context);
    }
    g_ptr_array_sort(context->drafts, by_claim_order);
    report->verdict.avoidable = is_avoidable(report, drafts_settle(context));
    for (guint i = 0; i < context->drafts->len; i++) {
        Draft *draft = context->drafts->pdata[i];
        const char *advice =
            draft->tally != NULL ? idiom_advice(draft->finding.rule_name, draft->tally) : NULL;
        if (advice != NULL)
            draft->finding.advice = advice;
    }
    drafts_join_alike(context);

    for (guint i = 0; i < context->drafts->len; i++) {
        Draft *draft = context->drafts->pdata[i];
        Finding *finding = &draft->finding;
        word_saving(report, finding);
        if (finding->covered_by != NULL || is_too_small(report, draft))
            finding->minor = true;
    }
    g_ptr_array_sort(context->drafts, most_important_first);
    report->findings = report_array(report);
    for (guint i = 0; i < context->drafts->len; i++)
        g_ptr_array_add(report->findings, &((Draft *)context->drafts->pdata[i])->finding);
}
