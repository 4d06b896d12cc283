#include "report/host.h"

#include "attribution/site.h"
#include "base/names.h"
#include "base/sort.h"

#include <string.h>

static const struct {
    const char *name, *text;
} states[HOST_STATE_END] = {
    [HOST_UNKNOWN] = {"unknown", "computing or waiting"},
    [HOST_COMPUTING] = {"computing", "computing"},
    [HOST_WAITING] = {"waiting", "waiting"},
    [HOST_SLEEPING] = {"sleeping", "sleeping"},
    [HOST_ON_THREAD] = {"thread", "waiting for another thread"},
    [HOST_ON_FILE] = {"file", "waiting for a file"},
    [HOST_ON_PROCESS] = {"process", "waiting for a pipe, socket or child"},
    [HOST_IN_CALL] = {"call", "inside a CUDA call"},
    [HOST_LAUNCHING] = {"launching", "launching"},
};

static const Frame *frame_at(const HostStack *stack, guint depth)
{
    return stack->stack->frames->pdata[depth];
}

/* Returns the depth of the outermost of a loader's frames, or 0. */
static guint loader_depth(const Stack *stack)
{
    for (guint depth = stack != NULL ? stack->frames->len : 0; depth-- > 0;) {
        const Frame *frame = stack->frames->pdata[depth];
        if (frame->file != NULL && g_str_has_suffix(frame->file, "torch/utils/data/dataloader.py"))
            return depth + 1;
    }
    return 0;
}

bool host_stack_is_in_loader(const HostStack *stack)
{
    return loader_depth(stack->stack) > 0;
}

/* Returns the function of a library's that the line called, or NULL. */
static const char *callee_of(const HostStack *stack)
{
    for (guint depth = stack->stack != NULL ? stack->depth : 0; depth-- > 0;) {
        const Frame *frame = frame_at(stack, depth);
        const char *name = frame->function;
        const bool is_public = name != NULL && name[0] != '<' && name[0] != '_';
        if (frame->module != NULL)
            return is_public ? name : NULL;
        /* A decorator's function has a name that tells nothing. */
        if (is_public && strstr(name, "wrap") == NULL && !g_str_has_prefix(name, "decorate"))
            return name;
    }
    return NULL;
}

/* MPI polls while it waits, so the kernel takes it for computing. */
bool host_stack_is_in_mpi(const HostStack *stack)
{
    const char *callee = callee_of(stack);
    return callee != NULL && frame_at(stack, stack->depth - 1)->module != NULL &&
           (g_ascii_strncasecmp(callee, "MPI_", 4) == 0 ||
            g_ascii_strncasecmp(callee, "PMPI_", 5) == 0);
}

HostStack *host_stack_read(Report *report, Cursor *row, const Gap *gap)
{
    static const Frame unseen = {.function = "(not seen)",
                                 .place = "(not seen)",
                                 .line = NOT_MEASURED,
                                 .offset = NOT_MEASURED,
                                 .owner.role = ROLE_SYSTEM};
    HostStack *it = REPORT_NEW(report, HostStack);
    const Measure state = cursor_int(row, "state");
    *it = (HostStack){.stack = report_row(report->stacks, cursor_int(row, "stack_id")),
                      .state = state < HOST_STATE_END ? (HostState)state : HOST_UNKNOWN,
                      .gap = gap,
                      .before = report_row(report->tallies, cursor_int(row, "before_tally_id")),
                      .gaps = cursor_int(row, "gaps"),
                      .longest_ns = cursor_int(row, "longest_ns"),
                      .samples = cursor_int(row, "count"),
                      .weight_ns = cursor_int(row, "weight_ns")};
    it->frame = it->stack != NULL ? stack_site(it->stack, &it->depth) : &unseen;
    /* Code with no lines, such as a static library's, belongs to the line that called it. */
    for (guint outer = it->depth; it->stack != NULL && it->frame->file == NULL &&
                                  stack_next_caller(it->stack, &outer) != NULL;)
        if (frame_at(it, outer)->file != NULL)
            it->frame = frame_at(it, it->depth = outer);
    /* A dataset's own lines belong to the one that asks for the batch. */
    guint depth = loader_depth(it->stack);
    if (it->stack != NULL && depth-- > it->depth && stack_next_caller(it->stack, &depth) != NULL)
        it->frame = frame_at(it, it->depth = depth);
    return it;
}

void host_stacks_share_out(GPtrArray *stacks, Measure idle_ns)
{
    Measure all_ns = 0;
    for (guint i = 0; i < stacks->len; i++)
        measure_add_to(&all_ns, ((const HostStack *)stacks->pdata[i])->weight_ns);
    for (guint i = 0; i < stacks->len; i++) {
        HostStack *stack = stacks->pdata[i];
        stack->idle_ns =
            measure_from_real((double)idle_ns * measure_ratio(stack->weight_ns, all_ns));
    }
}

const char *host_stack_state_text(const HostStack *stack)
{
    return states[stack->state].text;
}

static const char *doing_text(Report *report, const HostStack *stack)
{
    const char *callee = callee_of(stack);
    if (stack->state >= HOST_IN_CALL)
        return states[stack->state].text;
    if (host_stack_is_in_loader(stack))
        return "waiting for a DataLoader";
    if (callee == NULL || stack->state == HOST_SLEEPING)
        return states[stack->state].text;
    g_autofree char *name = name_without_arguments(callee);
    return host_stack_is_in_mpi(stack)
               ? report_text(report, "waiting in %s", name + (g_ascii_tolower(name[0]) == 'p'))
               : report_text(report, "%s in %s", states[stack->state].text, name);
}

static void finish_line(Report *report, HostLine *line, Measure all_ns)
{
    Measure states_ns[HOST_STATE_END] = {0};
    for (guint i = 0; i < line->stacks->len; i++) {
        const HostStack *stack = line->stacks->pdata[i];
        measure_add_to(&states_ns[stack->state], stack->idle_ns);
    }
    line->main = line->stacks->pdata[0];
    for (guint i = 1; i < line->stacks->len; i++) {
        const HostStack *stack = line->stacks->pdata[i];
        if (stack->state == line->main->state
                ? stack->idle_ns > line->main->idle_ns
                : states_ns[stack->state] > states_ns[line->main->state])
            line->main = stack;
    }
    line->share = all_ns > 0 ? measure_ratio(line->idle_ns, all_ns) : 0;
    line->state_name = states[line->main->state].name;
    line->doing = doing_text(report, line->main);
}

static int largest_first(const void *left, const void *right)
{
    return compare_measures((*(HostLine *const *)right)->idle_ns,
                            (*(HostLine *const *)left)->idle_ns);
}

GPtrArray *host_lines(Report *report, const GPtrArray *stacks)
{
    GPtrArray *lines = report_array(report);
    g_autoptr(GHashTable) by_frame = g_hash_table_new(frame_hash, frame_equal);
    Measure all_ns = 0;
    for (guint i = 0; i < stacks->len; i++) {
        HostStack *stack = stacks->pdata[i];
        HostLine *line = g_hash_table_lookup(by_frame, stack->frame);
        if (line == NULL) {
            line = REPORT_NEW(report, HostLine);
            line->stacks = report_array(report);
            g_hash_table_insert(by_frame, (void *)stack->frame, line);
            g_ptr_array_add(lines, line);
        }
        g_ptr_array_add(line->stacks, stack);
        measure_add_to(&line->samples, stack->samples);
        measure_add_to(&line->idle_ns, stack->idle_ns);
        measure_add_to(&all_ns, stack->idle_ns);
    }
    for (guint i = 0; i < lines->len; i++)
        finish_line(report, lines->pdata[i], all_ns);
    g_ptr_array_sort(lines, largest_first);
    return lines;
}
