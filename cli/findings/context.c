#include "findings/context.h"

#include <string.h>

enum {
    BOOKKEEPING_BYTES = 4096,
    BULK_BYTES = 1 << 20,
    /* A stack's first copies are always hashed, so they are no fair sample of the rest. */
    UNSAMPLED_COPIES = 5,
};

static const double USABLE_SHARE_OF_LINK = 0.8;
static const double UNKNOWN_LINK_BYTES_PER_NS = 31.5; /* PCIe 4 x16 */

static Fact fact_named(const char *name)
{
    Fact fact = 0;
    while (fact < FACT_END && strcmp(fact_name(fact), name) != 0)
        fact++;
    return fact;
}

static void read_evidence(RuleContext *context)
{
    const GPtrArray *tallies = context->report->tallies;
    g_autoptr(Cursor) row = cursor_open(context->report->capture, "evidence");
    while (cursor_next(row)) {
        Fact fact = fact_named(cursor_text(row, "fact"));
        const Tally *other = report_row(tallies, cursor_int(row, "other_tally_id"));
        if (fact != FACT_END)
            calls_of(context, report_row(tallies, cursor_int(row, "tally_id")))->facts[fact] =
                (FactCount){cursor_int(row, "count"), cursor_int(row, "bytes"),
                            other && other->site ? calls_of(context, other) : NULL};
    }
}

/* Evidence is about the whole run. A range is given the tally's own share of it. */
static void cut_to_range(Calls *calls)
{
    double share = measure_ratio(calls->tally->count, calls->facts[FACT_EVENT].count);
    for (Fact fact = 0; share < 1 && fact < FACT_END; fact++) {
        FactCount *counted = &calls->facts[fact];
        counted->count = measure_from_real(ceil((double)counted->count * share - 1e-9) + 0.5);
        counted->bytes = measure_from_real((double)counted->bytes * share);
    }
}

/* A wait for a download is part of reading it. So is one that a framework's copy makes itself. */
static void attach_wait(Calls *wait)
{
    Calls *copy = wait->facts[FACT_AWAITS_COPY].other;
    if (copy == NULL || wait->facts[FACT_AWAITS_COPY].count <= wait->tally->count / 2)
        return;
    if (copy->tally->kind != KIND_D2H && !frame_equal(copy->tally->frame, wait->tally->frame))
        return;
    if (copy->waits == NULL)
        copy->waits = g_ptr_array_new();
    g_ptr_array_add(copy->waits, wait);
    wait->completes_copy = true;
}

static void note_pinned_rate(RuleContext *context, const Calls *calls)
{
    const Tally *tally = calls->tally;
    if (call_kind_crosses_bus(tally->kind) && tally->memory == MEMORY_PINNED &&
        calls_each_bytes(calls) >= BULK_BYTES)
        context->pinned_bytes_per_ns[tally->kind] =
            fmax(context->pinned_bytes_per_ns[tally->kind],
                 measure_ratio(tally->timed_bytes, tally->device_ns));
}

static void note_run_facts(RuleContext *context, Tally *tally)
{
    Process *process = tally->device->process;
    const Tally *main_launch = g_hash_table_lookup(context->main_launches, process);
    if (tally->kind == KIND_LAUNCH && (main_launch == NULL || tally->count > main_launch->count))
        g_hash_table_insert(context->main_launches, process, tally);
    if (tally->kind == KIND_ALLOC && tally->error != NULL && context->report->options.range == NULL)
        context->ran_out_of_memory = true;
}

static void link_buffer(RuleContext *context, Buffer *buffer)
{
    for (guint i = 0; i < buffer->uses->len; i++) {
        UsedBuffer used = {buffer, buffer->uses->pdata[i]};
        Calls *calls = calls_of(context, used.use->tally);
        if (calls->used_buffers == NULL)
            calls->used_buffers = g_array_new(FALSE, FALSE, sizeof(UsedBuffer));
        g_array_append_val(calls->used_buffers, used);
    }
}

RuleContext *rule_context_new(Report *report)
{
    RuleContext *context = g_new0(RuleContext, 1);
    context->report = report;
    context->main_launches = g_hash_table_new(NULL, NULL);
    context->drafts = g_ptr_array_new();
    context->all_calls = g_new0(Calls, report->tallies->len + 1);
    for (guint i = 0; i < report->tallies->len; i++)
        context->all_calls[i].tally = report->tallies->pdata[i];
    read_evidence(context);
    for (guint i = 0; i < report->tallies->len; i++) {
        if (report->options.range != NULL)
            cut_to_range(&context->all_calls[i]);
        attach_wait(&context->all_calls[i]);
        note_pinned_rate(context, &context->all_calls[i]);
        note_run_facts(context, report->tallies->pdata[i]);
    }
    for (guint i = 0; i < report->buffers->len; i++)
        link_buffer(context, report->buffers->pdata[i]);
    return context;
}

void rule_context_free(RuleContext *context)
{
    for (guint i = 0; i < context->report->tallies->len; i++) {
        g_clear_pointer(&context->all_calls[i].used_buffers, g_array_unref);
        g_clear_pointer(&context->all_calls[i].waits, g_ptr_array_unref);
    }
    g_free(context->all_calls);
    g_hash_table_unref(context->main_launches);
    g_ptr_array_unref(context->drafts);
    g_free(context);
}

static void add_member(CallGroup *group, const Calls *calls, GHashTable *seen)
{
    group->count = measure_add(group->count, calls->tally->count);
    group->bytes = measure_add(group->bytes, calls->tally->bytes);
    group->processes += g_hash_table_add(seen, calls->tally->device->process);
    if (calls->tally->count > group->most_called->tally->count)
        group->most_called = calls;
    for (Fact fact = 0; fact < FACT_END; fact++) {
        FactCount *sum = &group->facts[fact];
        sum->count = measure_add(sum->count, calls->facts[fact].count);
        sum->bytes = measure_add(sum->bytes, calls->facts[fact].bytes);
        if (sum->other == NULL)
            sum->other = calls->facts[fact].other;
    }
}

static int most_used_first(const void *left, const void *right)
{
    const UsedBuffer *a = left, *b = right;
    if (a->use->bytes != b->use->bytes)
        return a->use->bytes < b->use->bytes ? 1 : -1;
    return (a->buffer->first_ns > b->buffer->first_ns) -
           (a->buffer->first_ns < b->buffer->first_ns);
}

CallGroup group_new(GPtrArray *members)
{
    CallGroup group = {members, g_ptr_array_new(), .most_called = members->pdata[0]};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) used_buffers = g_array_new(FALSE, FALSE, sizeof(UsedBuffer));
    for (guint i = 0; i < members->len; i++) {
        const Calls *calls = members->pdata[i];
        add_member(&group, calls, seen);
        if (calls->used_buffers != NULL)
            g_array_append_vals(used_buffers, calls->used_buffers->data, calls->used_buffers->len);
    }
    g_array_sort(used_buffers, most_used_first);
    for (guint i = 0; i < used_buffers->len; i++)
        if (g_hash_table_add(seen, g_array_index(used_buffers, UsedBuffer, i).buffer))
            g_ptr_array_add(group.buffers, g_array_index(used_buffers, UsedBuffer, i).buffer);
    return group;
}

void group_clear(CallGroup *group)
{
    g_ptr_array_unref(group->members);
    g_ptr_array_unref(group->buffers);
}

void for_each_site(RuleContext *context, CallKind kind, bool (*matches)(const Calls *calls),
                   void (*raise_finding)(RuleContext *context, const CallGroup *group))
{
    const GPtrArray *sites = context->report->sites;
    for (guint i = 0; i < sites->len; i++) {
        const Site *site = sites->pdata[i];
        GPtrArray *matched = NULL;
        for (guint j = 0; site->kind == kind && j < site->tallies->len; j++) {
            Calls *calls = calls_of(context, site->tallies->pdata[j]);
            if (calls->tally->error != NULL || calls->tally->count <= 0 || !matches(calls))
                continue;
            if (matched == NULL)
                matched = g_ptr_array_new();
            g_ptr_array_add(matched, calls);
        }
        if (matched != NULL) {
            CallGroup group = group_new(matched);
            raise_finding(context, &group);
            group_clear(&group);
        }
    }
}

Measure group_per_process(const CallGroup *group, Measure sum)
{
    return is_measured(sum) ? sum / group->processes : sum;
}

/* Tallies with as many rounds as the chief share its steps, as when one helper copies two arrays.
 */
Measure group_steps(const CallGroup *group)
{
    Measure rounds = group_per_process(group, group->facts[FACT_ROUND].count);
    Measure most_called_rounds = group->most_called->facts[FACT_ROUND].count;
    return rounds / 2 < most_called_rounds ? rounds : most_called_rounds;
}

/* The allocations of one stack are numbered, as in "blocks[i] #2". */
static bool share_a_name(const Buffer *a, const Buffer *b)
{
    size_t length = strcspn(a->name, "#");
    length -= length > 0 && a->name[length] == '#';
    return strncmp(a->name, b->name, length) == 0 &&
           (b->name[length] == '\0' || g_str_has_prefix(b->name + length, " #"));
}

static bool is_used_by(const Calls *calls, const Buffer *buffer)
{
    for (guint i = 0; i < buffer->uses->len; i++)
        if (((const BufferUse *)buffer->uses->pdata[i])->tally == calls->tally)
            return true;
    return false;
}

/* Buffers that take turns at one call, as a swapped pair does, go by the first one's name. */
static const char *buffer_names(Report *report, const CallGroup *group)
{
    const GPtrArray *buffers = group->buffers;
    const Buffer *first = buffers->pdata[0], *other = NULL;
    guint others = 0;
    for (guint i = 1; i < buffers->len; i++) {
        if (!share_a_name(first, buffers->pdata[i]) &&
            !(is_used_by(group->most_called, first) &&
              is_used_by(group->most_called, buffers->pdata[i]))) {
            other = buffers->pdata[i];
            others++;
        }
    }
    if (others > 1)
        return report_text(report, "%s, like %u other buffers,", first->name, others);
    return other != NULL ? report_text(report, "%s, like %s,", first->name, other->name)
                         : first->name;
}

const char *sampling_caution(Measure checked, Measure all)
{
    return checked < all ? " To be sure of the rest, run with --content all." : "";
}

const char *restore_caution(const CallGroup *group)
{
    return group->facts[FACT_RESTORES].count > 0
               ? " Other work came in between, so this holds only if it leaves the original alone; "
                 "if not, save and restore it with copies on the device, if they fit."
               : "";
}

const char *group_data_name(Report *report, const CallGroup *group)
{
    static const FrameworkTexts nouns = {
        [FRAMEWORK_NONE] = "a buffer",    [FRAMEWORK_THRUST] = "a vector",
        [FRAMEWORK_OPENACC] = "an array", [FRAMEWORK_OPENMP] = "an array",
        [FRAMEWORK_PYTORCH] = "a tensor", [FRAMEWORK_CUPY] = "an array",
        [FRAMEWORK_JAX] = "an array"};
    const Buffer *buffer = group->buffers->len > 0 ? group->buffers->pdata[0] : NULL;
    if (buffer != NULL && !buffer->is_pool && strcmp(buffer->named_by, "site") != 0)
        return buffer_names(report, group);
    Measure bytes = calls_each_bytes(group->most_called);
    if (calls_are_offloaded(group->most_called))
        for (guint i = 0; i < group->members->len; i++)
            bytes = MAX(bytes, ((const Calls *)group->members->pdata[i])->tally->max_bytes);
    const char *noun = bytes < BOOKKEEPING_BYTES && calls_are_offloaded(group->most_called)
                           ? "a block"
                           : text_for(nouns, group);
    return report_text(report, "%s of %s", noun, show_bytes(bytes).text);
}

double pinned_rate_for(const RuleContext *context, const Tally *tally)
{
    const Device *device = tally->device;
    bool up = tally->kind == KIND_H2D;
    Measure assumed = up ? device->pinned_h2d_bytes_per_s : device->pinned_d2h_bytes_per_s;
    double achieved = context->pinned_bytes_per_ns[up ? KIND_H2D : KIND_D2H];
    if (achieved > 0)
        return achieved;
    if (assumed > 0)
        return (double)assumed / 1e9;
    return USABLE_SHARE_OF_LINK * (device->link_bytes_per_s > 0
                                       ? (double)device->link_bytes_per_s / 1e9
                                       : UNKNOWN_LINK_BYTES_PER_NS);
}

/* The first round has nothing before it to be a step from, and a loop may be entered many times. */
bool calls_are_per_step(const Calls *calls)
{
    Measure rounds = calls->facts[FACT_ROUND].count;
    return rounds >= LEAST_STEPS && calls->facts[FACT_STEP].count >= rounds - 1 - rounds / 4;
}

Measure calls_each_bytes(const Calls *calls)
{
    return calls->tally->bytes / MAX(calls->tally->count, 1);
}

Measure calls_cost_ns(const Calls *calls)
{
    const Tally *tally = calls->tally;
    return is_measured(tally->exposed_ns) ? tally->exposed_ns : tally->estimated_ns;
}

double calls_share(const Calls *calls, Fact found, Fact checked, Fact population)
{
    const FactCount *facts = calls->facts;
    double bytes = (double)facts[found].bytes;
    if (facts[found].count == facts[checked].count || facts[found].count > UNSAMPLED_COPIES)
        bytes *= measure_ratio(facts[population].bytes, facts[checked].bytes);
    return fmin(fmax(bytes / (double)facts[FACT_EVENT].bytes, 0), 1);
}

bool calls_are_offloaded(const Calls *calls)
{
    return calls->tally->through == FRAMEWORK_OPENACC || calls->tally->through == FRAMEWORK_OPENMP;
}

bool calls_are_bookkeeping(const Calls *calls)
{
    return calls_are_offloaded(calls) && calls->tally->max_bytes < BOOKKEEPING_BYTES;
}
