#include "results/copy_counts.h"

#include "attribution/via.h"
#include "base/kinds.h"

#include <string.h>

typedef struct {
    ResultPlace *place; /* This is NULL if a dry run might not repeat the copies. */
    char *outline;
    Measure copies;
    bool ended_a_test;
} StackCopies;

typedef struct {
    StackCopies *stack;
    unsigned tests_begun;
} LatestCopy;

struct CopyCounts {
    GPtrArray *stacks;  /* A stack's id gives its StackCopies, or NULL. */
    GHashTable *latest; /* A process's id gives its LatestCopy. */
};

static void free_stack_copies(void *pointer)
{
    StackCopies *stack = pointer;
    if (stack == NULL)
        return;
    g_clear_pointer(&stack->place, place_free);
    g_free(stack->outline);
    g_free(stack);
}

CopyCounts *copy_counts_new(void)
{
    CopyCounts *counts = g_new(CopyCounts, 1);
    *counts = (CopyCounts){g_ptr_array_new_with_free_func(free_stack_copies),
                           g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return counts;
}

void copy_counts_free(CopyCounts *counts)
{
    g_hash_table_unref(counts->latest);
    g_ptr_array_unref(counts->stacks);
    g_free(counts);
}

static StackCopies *copies_of(CopyCounts *counts, const CallEvent *event)
{
    if (event->stack_id >= counts->stacks->len)
        g_ptr_array_set_size(counts->stacks, (int)event->stack_id + 1);
    StackCopies *stack = counts->stacks->pdata[event->stack_id];
    if (stack != NULL)
        return stack;
    counts->stacks->pdata[event->stack_id] = stack = g_new0(StackCopies, 1);
    g_autoptr(ResultPlace) place = place_of_stack(event->stack);
    if (place->lines->len > 0 && !place->is_librarys && !stack_is_tuning(event->stack)) {
        stack->outline = place_outline(place);
        stack->place = g_steal_pointer(&place);
    }
    return stack;
}

void copy_counts_take(CopyCounts *counts, const CallEvent *event)
{
    const CallRecord *call = event->record;
    if (!call_kind_is_copy(call->kind) || call->kind == KIND_H2H || call->error != 0 ||
        (call->flags & (CALL_DEFINES_NODE | CALL_FROM_GRAPH)) != 0)
        return;
    StackCopies *stack = copies_of(counts, event);
    if (stack->place == NULL)
        return;
    stack->copies++;
    void *process = GSIZE_TO_POINTER((gsize)event->process_id);
    LatestCopy *latest = g_hash_table_lookup(counts->latest, process);
    if (latest == NULL) {
        latest = g_new(LatestCopy, 1);
        g_hash_table_insert(counts->latest, process, latest);
    } else if (latest->tests_begun != event->tests_begun) {
        latest->stack->ended_a_test = true;
    }
    *latest = (LatestCopy){stack, event->tests_begun};
}

static gboolean is_latest_of(void *process, void *latest, void *stack)
{
    (void)process;
    return ((const LatestCopy *)latest)->stack == stack;
}

void copy_counts_list_last(const CopyCounts *counts, GPtrArray *places)
{
    for (guint i = 0; i < counts->stacks->len; i++) {
        StackCopies *stack = counts->stacks->pdata[i];
        if (stack == NULL ||
            (!stack->ended_a_test && !g_hash_table_find(counts->latest, is_latest_of, stack)))
            continue;
        ResultPlace *last = g_memdup2(stack->place, sizeof *last);
        g_array_ref(last->lines);
        last->answers = copy_counts_at(counts, last);
        g_ptr_array_add(places, last);
    }
}

Measure copy_counts_at(const CopyCounts *counts, const ResultPlace *saved)
{
    g_autofree char *outline = place_outline(saved);
    Measure copies = 0;
    for (guint i = 0; i < counts->stacks->len; i++) {
        const StackCopies *stack = counts->stacks->pdata[i];
        if (stack != NULL && stack->place != NULL && strcmp(stack->outline, outline) == 0 &&
            place_match(saved, stack->place) != MATCH_NONE)
            copies += stack->copies;
    }
    return copies;
}
