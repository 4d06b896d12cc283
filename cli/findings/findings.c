#include "findings/findings.h"

#include "findings/alike.h"
#include "findings/causes.h"
#include "findings/idioms.h"
#include "findings/savings.h"
#include "report/site_parts.h"

#include <string.h>

extern const Rule repeated_reduction_rule, small_collectives_rule, exposed_collective_rule;
extern const Rule failed_call_rule, constant_upload_rule, unused_upload_rule, repeated_upload_rule,
    per_step_copy_rule, round_trip_rule, scalar_readback_rule, tiny_copies_rule,
    managed_thrash_rule, sync_in_loop_rule, pageable_copy_rule, alloc_churn_rule, leak_rule,
    strided_copy_rule, default_stream_rule, device_copy_rule, repeated_download_rule,
    slow_call_rule, blocking_copy_rule, blocking_launch_rule, short_launches_rule, costly_line_rule,
    slow_loader_rule, host_work_rule;

const Rule *const rules[] = {
    &failed_call_rule,
    &unused_upload_rule,
    &constant_upload_rule,
    &repeated_upload_rule,
    &repeated_download_rule,
    &strided_copy_rule,
    &per_step_copy_rule,
    &round_trip_rule,
    &alloc_churn_rule,
    &scalar_readback_rule,
    &tiny_copies_rule,
    &repeated_reduction_rule,
    &small_collectives_rule,
    &exposed_collective_rule,
    &device_copy_rule,
    &managed_thrash_rule,
    &default_stream_rule,
    &slow_call_rule,
    &sync_in_loop_rule,
    &pageable_copy_rule,
    &blocking_copy_rule,
    &blocking_launch_rule,
    &short_launches_rule,
    &costly_line_rule,
    &slow_loader_rule,
    &host_work_rule,
    &leak_rule,
    NULL,
};

/* A run is not limited by its kernels if fixes would make it this many times as fast. */
static const double MOST_SPEEDUP_IF_KERNEL_BOUND = 1.25;
/* Transfers are called avoidable once this share of the bytes on the bus need not cross. */
static const double AVOIDABLE_FROM = 0.25;

const Rule *rule_named(const char *name)
{
    const Rule *const *rule = rules;
    while (*rule != NULL && strcmp((*rule)->name, name) != 0)
        rule++;
    return *rule;
}

/* A draft that yields comes just after the rule that it yields to. */
static guint rule_order(const Draft *draft)
{
    const Rule *rule =
        draft->yields_to != NULL ? rule_named(draft->yields_to) : draft->finding.rule;
    guint index = 0;
    while (rules[index] != rule)
        index++;
    return 2 * index + (draft->yields_to != NULL);
}

static int by_rule_order(const void *a, const void *b)
{
    return (int)rule_order(*(Draft *const *)a) - (int)rule_order(*(Draft *const *)b);
}

/* Returns the saving by which a draft is ranked. An upper bound counts for less than its figure. */
static double worth_ns(const Draft *draft)
{
    const Finding *finding = &draft->finding;
    const double low_ns = (double)finding->saving_low_ns, high_ns = (double)finding->saving_high_ns;
    const double saving_ns = !finding->saving_is_upper_bound ? (double)finding->saving_ns
                             : low_ns > 0                    ? sqrt(low_ns * high_ns)
                                                             : high_ns / 2;
    const double own_ns =
        finding->rule->is_general && !draft->knows_cause ? saving_ns / FAR_MORE : saving_ns;
    return draft->most_worth_ns > 0 ? fmin(own_ns, draft->most_worth_ns) : own_ns;
}

/* A fix with a known cause may well remove the host's work on its own lines, or between its calls,
 * as when data comes down to be changed and goes back. Its saving must have room for that. */
static bool explains_host_work(const Draft *cause, const Draft *work)
{
    return !cause->finding.rule->is_general && !cause->finding.minor && !cause->is_packages &&
           cause->finding.saving_high_ns >= work->finding.saving_ns / 2 &&
           (finding_has_frame(&cause->finding, &work->finding.frame) ||
            (g_hash_table_contains(cause->most, work->gap->after) &&
             g_hash_table_contains(cause->most, work->gap->before)));
}

static void put_host_work_after_its_cause(const GPtrArray *drafts)
{
    for (guint i = 0; i < drafts->len; i++) {
        Draft *work = drafts->pdata[i];
        for (guint j = 0; work->gap != NULL && !work->knows_cause && j < drafts->len; j++)
            if (explains_host_work(drafts->pdata[j], work))
                work->most_worth_ns = fmax(work->most_worth_ns, worth_ns(drafts->pdata[j]) - 1);
    }
}

static int most_important_first(const void *left, const void *right, void *report)
{
    const Draft *a = *(Draft *const *)left, *b = *(Draft *const *)right;
    if (a->finding.minor != b->finding.minor)
        return a->finding.minor ? 1 : -1;
    if (a->urgency != b->urgency)
        return a->urgency > b->urgency ? 1 : -1;
    const bool a_leads = a->is_in_loop || draft_is_most_of_run(report, a);
    if (a_leads != (b->is_in_loop || draft_is_most_of_run(report, b)))
        return a_leads ? -1 : 1;
    if (worth_ns(a) != worth_ns(b))
        return worth_ns(a) < worth_ns(b) ? 1 : -1;
    return (a->finding.bytes < b->finding.bytes) - (a->finding.bytes > b->finding.bytes);
}

static bool is_avoidable(const RuleContext *context)
{
    g_autoptr(GHashTable) again = edit_new(NULL);
    for (guint i = 0; i < context->drafts->len; i++) {
        const Draft *draft = context->drafts->pdata[i];
        if (draft->crosses_again)
            edit_add_all(again, draft->most);
    }
    double again_bytes = 0;
    for (EditEntry it = edit_entries(again); edit_next(&it);)
        if (call_kind_crosses_bus(it.tally->kind))
            again_bytes += it.change->gone * (double)it.tally->bytes;
    const Totals *totals = &context->report->totals;
    double bus_bytes =
        (double)measure_or_zero(totals->h2d.bytes) + (double)measure_or_zero(totals->d2h.bytes);
    return again_bytes > 0 && again_bytes >= bus_bytes * AVOIDABLE_FROM;
}

/* A dry run's phases have no times, but its calls do. */
static Measure loop_start_ns(const RuleContext *context)
{
    Measure start_ns = INT64_MAX;
    for (guint i = 0; i < context->report->tallies->len; i++)
        if (calls_are_in_loop(&context->all_calls[i]))
            start_ns = MIN(start_ns, context->all_calls[i].tally->first_ns);
    return start_ns;
}

static void finish_draft(Report *report, Draft *draft, Measure loop_start_ns)
{
    const Tally *tally = draft->tally;
    const char *advice = tally != NULL ? idiom_advice(draft->finding.rule_name, tally) : NULL;
    draft->is_packages = advice == NULL && tally != NULL && !draft->finding.rule->is_general &&
                         draft->urgency == URGENCY_WASTE && tally_has_mark(tally, "(package)");
    if (advice != NULL)
        draft->finding.advice = advice;
    else if (draft->is_packages)
        draft->finding.advice =
            report_text(report,
                        "An installed package makes these calls, so replace it, or change what you "
                        "pass it or its settings. Inside it: %s",
                        draft->finding.advice);
    if (report->phases->len > 0)
        draft->finding.phase =
            phase_name(draft->is_in_loop                                  ? PHASE_LOOP
                       : tally != NULL && tally->first_ns > loop_start_ns ? PHASE_WRAP_UP
                                                                          : PHASE_SETUP);
}

/* An edit may take in other lines' calls too, but the finding is about those of its own. */
static void name_operations(Report *report, Draft *draft)
{
    if (draft->tally == NULL)
        return;
    g_autoptr(GPtrArray) tallies = g_ptr_array_new();
    g_ptr_array_add(tallies, (void *)draft->tally);
    for (EditEntry it = edit_entries(draft->most); edit_next(&it);)
        if (it.tally != draft->tally && it.tally->kind == draft->tally->kind &&
            it.tally->site == draft->tally->site)
            g_ptr_array_add(tallies, it.tally);
    draft->finding.operations = operations_of(report, tallies);
}

/* A verdict with an assumption stays: its processes share a GPU, and a replay cannot tell where one
 * only waits for another. */
static void agree_with_findings(Verdict *verdict)
{
    if (verdict->bound == BOUND_KERNEL && verdict->assumption == NULL &&
        verdict->joint_speedup >= MOST_SPEEDUP_IF_KERNEL_BOUND)
        verdict->bound =
            verdict->transfer_ns > verdict_counted_idle_ns(verdict) ? BOUND_TRANSFER : BOUND_HOST;
}

static void run_rule(RuleContext *context, const Rule *rule)
{
    context->rule = rule;
    for (size_t i = 0; i < G_N_ELEMENTS(rule->searches) && rule->searches[i].draft != NULL; i++)
        run_search(context, &rule->searches[i]);
    if (rule->find != NULL)
        rule->find(context);
}

bool findings_build(Report *report, GError **error)
{
    RuleContext *context = rule_context_new(report);
    for (const Rule *const *rule = rules; *rule != NULL; rule++)
        if (report->timed || !(*rule)->needs_cost)
            run_rule(context, *rule);
    report->verdict.avoidable = is_avoidable(context);
    const Measure start_ns = loop_start_ns(context);
    for (guint i = 0; i < context->drafts->len; i++)
        finish_draft(report, context->drafts->pdata[i], start_ns);
    g_ptr_array_sort(context->drafts, by_rule_order);
    drafts_join_causes(context);
    drafts_join_alike(context);
    drafts_price(context);
    put_host_work_after_its_cause(context->drafts);
    g_ptr_array_sort_with_data(context->drafts, most_important_first, report);
    drafts_price_together(context);
    agree_with_findings(&report->verdict);
    report->findings = report_array(report);
    for (guint i = 0; i < context->drafts->len; i++) {
        name_operations(report, context->drafts->pdata[i]);
        g_ptr_array_add(report->findings, &((Draft *)context->drafts->pdata[i])->finding);
    }
    return capture_check(report->capture, error);
}
