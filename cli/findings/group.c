#include "findings/group.h"

#include "base/kinds.h"
#include "base/units.h"

#include <string.h>

static void add_member(CallGroup *group, const Calls *calls, GHashTable *seen)
{
    const Tally *tally = calls->tally, *most = group->most_called->tally;
    measure_add_to(&group->count, tally->count);
    measure_add_to(&group->bytes, tally->bytes);
    measure_add_to(&group->host_ns, tally->host_ns);
    measure_add_to(&group->device_ns, tally->device_ns);
    measure_add_to(&group->exposed_ns, tally->exposed_ns);
    group->processes += g_hash_table_add(seen, tally->device->process);
    if (tally->count > most->count || (tally->count == most->count && tally->bytes > most->bytes))
        group->most_called = calls;
    for (Fact fact = 0; fact < FACT_END; fact++) {
        FactCount *sum = &group->facts[fact];
        sum->count = measure_add(sum->count, calls->facts[fact].count);
        sum->bytes = measure_add(sum->bytes, calls->facts[fact].bytes);
    }
}

static int most_used_first(const void *left, const void *right)
{
    const UsedBuffer *a = *(UsedBuffer *const *)left, *b = *(UsedBuffer *const *)right;
    if (a->use->bytes != b->use->bytes)
        return a->use->bytes < b->use->bytes ? 1 : -1;
    return (a->buffer->first_ns > b->buffer->first_ns) -
           (a->buffer->first_ns < b->buffer->first_ns);
}

CallGroup group_new(Report *report, GPtrArray *members)
{
    CallGroup group = {members,
                       report_array(report),
                       .most_called = members->pdata[0],
                       .host_ns = NOT_MEASURED,
                       .device_ns = NOT_MEASURED,
                       .exposed_ns = NOT_MEASURED};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) used_buffers = g_ptr_array_new();
    for (guint i = 0; i < members->len; i++) {
        const Calls *calls = members->pdata[i];
        add_member(&group, calls, seen);
        for (guint j = 0; j < calls->used_buffer_count; j++)
            g_ptr_array_add(used_buffers, &calls->used_buffers[j]);
    }
    g_ptr_array_sort(used_buffers, most_used_first);
    for (guint i = 0; i < used_buffers->len; i++) {
        const UsedBuffer *used = used_buffers->pdata[i];
        if (g_hash_table_add(seen, used->buffer))
            g_ptr_array_add(group.buffers, used->buffer);
    }
    return group;
}

/* DDP and FSDP copy small tables for their own kernels and checks, which the user cannot change. */
static bool is_bookkeeping(const Tally *tally)
{
    return tally->is_librarys_own ||
           (call_kind_crosses_bus(tally->kind) && tally->max_bytes <= TINY_COPY_BYTES &&
            tally_has_mark(tally, "c10d::Reducer _fsdp_collectives.py _verify_param_shape"));
}

/* Calls that went through different lines of a package have different purposes. */
static char *site_key(G_GNUC_UNUSED const RuleContext *context, const Calls *calls)
{
    const Tally *tally = calls->tally;
    return calls_succeeded(calls) && tally->site != NULL && !is_bookkeeping(tally)
               ? g_strdup_printf("%p %p", (void *)tally->site,
                                 (const void *)tally_package_line(tally))
               : NULL;
}

char *line_key(const RuleContext *context, const Calls *calls)
{
    return calls_succeeded(calls)
               ? g_strdup_printf("%p", (const void *)calls_of_line(context, calls->tally))
               : NULL;
}

void run_search(RuleContext *context, const Search *search)
{
    Report *report = context->report;
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new();
    for (Calls *calls = context->all_calls; calls < context->all_calls + report->tallies->len;
         calls++) {
        if (!(search->kinds & ONLY(calls->tally->kind)) || calls->tally->count <= 0 ||
            (search->matches != NULL && !search->matches(calls)))
            continue;
        char *key = (search->key_of != NULL ? search->key_of : site_key)(context, calls);
        if (key == NULL)
            continue;
        GPtrArray *members = g_hash_table_lookup(by_key, key);
        if (members == NULL)
            g_ptr_array_add(groups, members = report_array(report));
        g_hash_table_insert(by_key, key, members);
        g_ptr_array_add(members, calls);
    }
    for (guint i = 0; i < groups->len; i++) {
        const CallGroup group = group_new(report, groups->pdata[i]);
        search->draft(context, &group);
    }
}

const Calls *group_other(const CallGroup *group, Fact fact)
{
    const Calls *other = NULL;
    for (guint i = 0; other == NULL && i < group->members->len; i++)
        other = calls_other(group->members->pdata[i], fact);
    return other;
}

static Measure busiest_share(const CallGroup *group, Measure sum, bool of_process)
{
    const Device *busiest = group->most_called->tally->device;
    Measure count = 0;
    for (guint i = 0; i < group->members->len; i++) {
        const Tally *tally = ((const Calls *)group->members->pdata[i])->tally;
        if (of_process ? tally->device->process == busiest->process : tally->device == busiest)
            measure_add_to(&count, tally->count);
    }
    return is_measured(sum) && count < group->count
               ? measure_from_real(round((double)sum * measure_ratio(count, group->count)))
               : sum;
}

Measure group_per_process(const CallGroup *group, Measure sum)
{
    return busiest_share(group, sum, true);
}

Measure group_per_device(const CallGroup *group, Measure sum)
{
    return busiest_share(group, sum, false);
}

/* Calls in an inner loop have several rounds in each step. */
static Measure steps_of(const Calls *calls)
{
    const Tally *tally = calls->tally;
    Measure rounds = calls->facts[FACT_ROUND].count;
    return tally->steps > 0
               ? measure_from_real(ceil((double)tally->steps * calls->share_in_range - 1e-9))
               : rounds;
}

/* Members that run at the same time share their steps, as when one helper copies two arrays. Those
 * that follow one another, as the phases of a solver do, add up. */
Measure group_steps(const CallGroup *group)
{
    const Tally *most = group->most_called->tally;
    Measure steps = steps_of(group->most_called);
    Measure before = 0, after = 0;
    for (guint i = 0; i < group->members->len; i++) {
        const Calls *calls = group->members->pdata[i];
        Measure rounds = steps_of(calls);
        if (calls->tally->device == most->device && calls->tally->last_ns < most->first_ns)
            before = MAX(before, rounds);
        else if (calls->tally->device == most->device && calls->tally->first_ns > most->last_ns)
            after = MAX(after, rounds);
    }
    return measure_add(steps, measure_add(before, after));
}

Measure group_calls_per_step(const CallGroup *group)
{
    return group_per_process(group, group->count) / MAX(group_steps(group), 1);
}

const char *group_how_often(Report *report, const CallGroup *group)
{
    const Measure steps = group_steps(group), each = group_calls_per_step(group);
    const char *about = each * steps == group_per_process(group, group->count) ? "" : "about ";
    const char *times = each > 2 ? report_text(report, "%s%s times ", about, show_count(each).text)
                        : each == 2 ? report_text(report, "%stwice ", about)
                                    : "";
    return report_text(report, "%son each of %s steps", times, show_count(steps).text);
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

static const char *name_data(Report *report, const CallGroup *group, Measure bytes,
                             const char *qualifier)
{
    const Buffer *buffer = group->buffers->len > 0 ? group->buffers->pdata[0] : NULL;
    if (buffer != NULL && !buffer->is_pool && strcmp(buffer->named_by, "site") != 0)
        return buffer_names(report, group);
    const bool is_largest = calls_are_offloaded(group->most_called) ||
                            group->most_called->tally->through == FRAMEWORK_UNKNOWN;
    for (guint i = 0; is_largest && i < group->members->len; i++)
        bytes = MAX(bytes, ((const Calls *)group->members->pdata[i])->tally->max_bytes);
    const char *noun = bytes < BOOKKEEPING_BYTES && calls_are_offloaded(group->most_called)
                           ? "a block"
                           : text_for("noun", group);
    return report_text(report, "%s of %s%s", noun, show_bytes(bytes).text,
                       is_largest ? "" : qualifier);
}

const char *group_data_name(Report *report, const CallGroup *group)
{
    const Tally *tally = group->most_called->tally;
    const Measure each_bytes = calls_each_bytes(group->most_called);
    return name_data(report, group, each_bytes,
                     tally->max_bytes / 2 > tally->min_bytes ? " on average" : "");
}

const char *group_part_name(Report *report, const CallGroup *group, Measure bytes)
{
    return name_data(report, group, bytes, "");
}

CallGroup group_downloaded(Report *report, const CallGroup *uploads, Fact link)
{
    GPtrArray *downloads = report_array(report);
    for (guint i = 0; i < uploads->members->len; i++) {
        Calls *download = calls_other(uploads->members->pdata[i], link);
        if (download != NULL && !g_ptr_array_find(downloads, download, NULL))
            g_ptr_array_add(downloads, download);
    }
    return downloads->len > 0 ? group_new(report, downloads) : *uploads;
}
