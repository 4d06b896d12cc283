/* Both rules about the host's own time between calls: a loader's, and any other line's. */
#include "findings/draft.h"
#include "findings/idioms.h"
#include "report/host.h"

extern const Rule short_launches_rule;

static const double LEAST_SHARE = 0.01;
/* A loader's worker passes each tensor of a batch through a socket, which takes the script about
 * this long however small the tensor is. docs/how-it-works/savings.md has the measurement. */
static const double WORKER_COST_NS = 500000;
/* A framework takes up to this long to reach each launch. */
static const double LONGEST_DISPATCH_NS = 50000, LONGEST_JAX_DISPATCH_NS = 200000;

static bool is_own_recurring_time(const HostStack *stack)
{
    const bool is_outlier = stack->gaps == 1 && gap_has_outlier(stack->gap) &&
                            stack->longest_ns == stack->gap->longest_ns;
    return stack->state < HOST_IN_CALL && stack->before != NULL && !is_outlier;
}

/* A line that was seen only in gaps with no other of their size, such as a late compilation, came
 * once. */
static bool recurs(const HostLine *line)
{
    for (guint i = 0; i < line->stacks->len; i++)
        if (((const HostStack *)line->stacks->pdata[i])->gaps > 1)
            return true;
    return false;
}

static GPtrArray *recurring_stacks(const Report *report)
{
    GPtrArray *stacks = g_ptr_array_new();
    for (guint i = 0; i < report->gaps->len; i++) {
        const Gap *gap = report->gaps->pdata[i];
        for (guint j = 0; gap->recurs && gap->host != NULL && j < gap->host->len; j++) {
            const GPtrArray *of_line = ((const HostLine *)gap->host->pdata[j])->stacks;
            for (guint k = 0; k < of_line->len; k++)
                if (is_own_recurring_time(of_line->pdata[k]))
                    g_ptr_array_add(stacks, of_line->pdata[k]);
        }
    }
    return stacks;
}

static const char *topic_of(const HostStack *stack)
{
    static const char *const topics[HOST_STATE_END] = {[HOST_UNKNOWN] = "host-work",
                                                       [HOST_COMPUTING] = "host-work",
                                                       [HOST_ON_FILE] = "host-work/file"};
    return host_stack_is_in_mpi(stack)    ? "host-work/mpi"
           : topics[stack->state] != NULL ? topics[stack->state]
                                          : "host-work/wait";
}

static const char *idiom_of(const RuleContext *context, const HostStack *stack)
{
    /* What compiled code waits for says more than the function that it waits in. */
    if (stack->frame->module != NULL && stack->state > HOST_COMPUTING)
        return NULL;
    return idiom_advice(context->rule->name,
                        &(Tally){.stack = stack->stack, .depth = stack->depth});
}

/* A batch has about as many tensors as are uploaded by the line that next uses the GPU. */
static double tensors_in_a_batch(const Report *report, const HostStack *stack)
{
    Measure uploads = 0;
    for (guint i = 0; i < report->tallies->len; i++) {
        const Tally *tally = report->tallies->pdata[i];
        if (tally->kind == KIND_H2D && frame_equal(tally->frame, stack->before->frame))
            measure_add_to(&uploads, tally->loop_count);
    }
    return fmax(measure_ratio(uploads, stack->gap->count), 1);
}

/* Workers take the loading away and add the handover. Where that leaves under half of the saving,
 * they may as well slow the program down, so the advice is to do without the loader. */
static void weigh_workers(RuleContext *context, Draft *draft, const HostStack *main)
{
    const Change handover = {.host.cost_ns =
                                 WORKER_COST_NS * tensors_in_a_batch(context->report, main)};
    for (EditEntry it = edit_entries(draft->most); edit_next(&it);)
        edit_add(draft->least, it.tally, handover);
    if (prices_saving_ns(context->prices, draft->least, PACE_RECORDED) >=
        prices_saving_ns(context->prices, draft->most, PACE_RECORDED) / 2)
        return;
    draft->least = edit_new(context->report);
    edit_add_all(draft->least, draft->most);
    draft->finding.advice = framework_text("slow-loader/no-workers", FRAMEWORK_NONE);
}

/* `before_ns` has, for each tally, all the host's own time that the GPU waited for before it. */
static void remove_line(Draft *draft, const HostLine *line, const double *before_ns)
{
    for (guint i = 0; i < line->stacks->len; i++) {
        const HostStack *stack = line->stacks->pdata[i];
        const double idle_ns = (double)stack->idle_ns;
        const Change change = {.host = {idle_ns / fmax(before_ns[stack->before->id], 1),
                                        (double)stack->longest_ns, .idle_ns = idle_ns}};
        if (idle_ns <= 0)
            continue;
        edit_add(draft->least, stack->before, change);
        edit_add(draft->most, stack->before, change);
    }
}

/* Where a framework's line launches short kernels, its time on the host is mostly the dispatch of
 * those operators, and has the same fix. Returns that draft, or NULL. */
static Draft *launches_behind(const RuleContext *context, const HostLine *line, const char *idiom)
{
    const HostStack *main = line->main;
    if (main->state > HOST_COMPUTING)
        return NULL;
    Draft *largest = NULL;
    double most_ns = 0;
    for (guint i = 0; i < context->drafts->len; i++) {
        Draft *draft = context->drafts->pdata[i];
        if (draft->finding.rule != &short_launches_rule ||
            !framework_is_python(draft->tally->through) ||
            !finding_has_frame(&draft->finding, main->frame) ||
            (idiom != NULL && idiom_advice(context->rule->name, draft->tally) != idiom))
            continue;
        most_ns += (double)draft->finding.count * (draft->tally->through == FRAMEWORK_JAX
                                                       ? LONGEST_JAX_DISPATCH_NS
                                                       : LONGEST_DISPATCH_NS);
        if (largest == NULL || draft->finding.count > largest->finding.count)
            largest = draft;
    }
    return (double)line->idle_ns <= most_ns ? largest : NULL;
}

static void draft_finding(RuleContext *context, const HostLine *line, const char *idiom,
                          const double *before_ns)
{
    Report *report = context->report;
    const HostStack *main = line->main;
    Draft *draft = draft_new_at(context, main->frame, main->frame);
    remove_line(draft, line, before_ns);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < line->stacks->len; i++)
        g_hash_table_add(processes,
                         ((const HostStack *)line->stacks->pdata[i])->before->device->process);
    draft->gap = context->rule->is_general ? main->gap : NULL;
    draft->is_in_loop = report->loop != NULL;
    Finding *finding = &draft->finding;
    finding->saving_is_upper_bound = true;
    finding->count = main->gap->count;
    finding->bytes = NOT_MEASURED;
    finding->processes = g_hash_table_size(processes);
    finding->message = report_text(report, "the GPU sits idle while the host is %s", line->doing);
    finding->evidence = report_text(
        report, "The host was on this line in %s samples, for about %s of the GPU's idle time.",
        show_count(line->samples).text, show_ns(line->idle_ns).text);
    draft->knows_cause =
        idiom != NULL || main->state > HOST_COMPUTING || host_stack_is_in_mpi(main);
    finding->advice = idiom != NULL ? idiom : framework_text(topic_of(main), main->before->through);
    if (host_stack_is_in_loader(main))
        weigh_workers(context, draft, main);
}

/* A line, or the part of one that has the same advice. */
typedef struct {
    const HostLine *line;
    const char *idiom;
} Part;

/* One line, such as a trainer's, can do several things that each have a fix of their own. It stays
 * whole if one of them takes far more than the rest. */
static void add_parts(const RuleContext *context, const HostLine *line, GArray *parts)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) idioms = g_ptr_array_new();
    for (guint i = 0; i < line->stacks->len; i++) {
        HostStack *stack = line->stacks->pdata[i];
        const char *idiom = idiom_of(context, stack);
        guint group = idioms->len;
        if (!g_ptr_array_find(idioms, idiom, &group)) {
            g_ptr_array_add(idioms, (void *)idiom);
            g_ptr_array_add(groups, g_ptr_array_new());
        }
        g_ptr_array_add(groups->pdata[group], stack);
    }
    const guint first = parts->len;
    for (guint i = 0; i < groups->len; i++) {
        const Part part = {host_lines(context->report, groups->pdata[i])->pdata[0],
                           idioms->pdata[i]};
        if (part.idiom != NULL &&
            part.line->idle_ns / FAR_MORE > line->idle_ns - part.line->idle_ns) {
            g_array_append_vals(g_array_set_size(parts, first), &(Part){line, part.idiom}, 1);
            return;
        }
        g_array_append_val(parts, part);
    }
}

static bool is_worth_a_draft(const HostLine *line, double all_ns)
{
    return line->samples >= LEAST_HOST_SAMPLES && recurs(line) &&
           (double)line->idle_ns >= all_ns * LEAST_SHARE;
}

static void find_lines(RuleContext *context, bool in_loader)
{
    Report *report = context->report;
    g_autoptr(GPtrArray) stacks = recurring_stacks(report);
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    g_autofree double *before_ns = g_new0(double, report->tallies->len + 1);
    double all_ns = 0;
    for (guint i = 0; i < stacks->len; i++) {
        HostStack *stack = stacks->pdata[i];
        before_ns[stack->before->id] += (double)stack->idle_ns;
        all_ns += (double)stack->idle_ns;
        if (stack->stack != NULL && host_stack_is_in_loader(stack) == in_loader)
            g_ptr_array_add(wanted, stack);
    }
    const GPtrArray *lines = host_lines(report, wanted);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
    for (guint i = 0; i < lines->len; i++) {
        const HostLine *line = lines->pdata[i];
        if (!is_worth_a_draft(line, all_ns))
            continue;
        if (in_loader)
            draft_finding(context, line, idiom_of(context, line->main), before_ns);
        else
            add_parts(context, line, parts);
    }
    for (guint i = 0; i < parts->len; i++) {
        const Part part = g_array_index(parts, Part, i);
        if (!is_worth_a_draft(part.line, all_ns))
            continue;
        Draft *launches = launches_behind(context, part.line, part.idiom);
        if (launches != NULL)
            remove_line(launches, part.line, before_ns);
        else
            draft_finding(context, part.line, part.idiom, before_ns);
    }
}

static void find_loaders(RuleContext *context)
{
    find_lines(context, true);
}

static void find_work(RuleContext *context)
{
    find_lines(context, false);
}

const Rule slow_loader_rule = {
    .name = "slow-loader",
    .summary = "A DataLoader that keeps the GPU waiting for batches",
    .explanation = "While the GPU had nothing to do, samples found the host getting a batch from "
                   "one of PyTorch's DataLoaders, and that costs over 5% of a step. The saving is "
                   "that of batches that are always ready. Its lower end allows for the time that "
                   "workers take to hand each tensor over. If that would use up over half of the "
                   "saving, the advice is to do without the loader.",
    .needs_device = true,
    .needs_cost = true,
    .find = find_loaders,
};

const Rule host_work_rule = {
    .name = "host-work",
    .summary = "A line on which the host computes or waits while the GPU is idle",
    .explanation = "While the GPU had nothing to do, samples found the thread that feeds it on "
                   "this line, outside any CUDA call, and that costs over 5% of a step. The "
                   "finding says whether it computed or waited, and for what. The saving is that "
                   "of a line that takes no time, so it is an upper bound.\n\n"
                   "Unless the line waits, or its stack shows what it does, it "
                   "comes after a finding with a known cause that names the same line, or that "
                   "changes the calls on both sides of it. The time that a framework takes to "
                   "dispatch short kernels counts under short-launches.",
    .needs_device = true,
    .needs_cost = true,
    .is_general = true,
    .find = find_work,
};
