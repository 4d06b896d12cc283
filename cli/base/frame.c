#include "base/frame.h"

#include "base/sort.h"

#include <string.h>

guint frame_hash(const void *pointer)
{
    const Frame *frame = pointer;
    const guint place =
        frame->file != NULL ? g_str_hash(frame->file) + (guint)frame->line : (guint)frame->offset;
    /* Every instance of a template has the same lines. */
    return place ^ (frame->function != NULL ? g_str_hash(frame->function) * 0x9e3779b1U : 0);
}

gboolean frame_same_line(const void *a_pointer, const void *b_pointer)
{
    const Frame *a = a_pointer, *b = b_pointer;
    if (g_strcmp0(a->file, b->file) != 0 || a->line != b->line ||
        g_strcmp0(a->function, b->function) != 0)
        return false;
    return a->file != NULL || (a->offset == b->offset && g_strcmp0(a->module, b->module) == 0);
}

gboolean frame_equal(const void *a, const void *b)
{
    return ((const Frame *)a)->inferred == ((const Frame *)b)->inferred && frame_same_line(a, b);
}

bool stack_is_in_nccl(const Stack *stack)
{
    for (guint depth = 0; depth < stack->frames->len; depth++) {
        const Frame *frame = stack->frames->pdata[depth];
        if (frame->owner.framework == FRAMEWORK_VENDOR &&
            ((frame->module != NULL && strstr(frame->module, "/libnccl.so") != NULL) ||
             (frame->function != NULL && g_str_has_prefix(frame->function, "nccl"))))
            return true;
    }
    return false;
}

int frames_in_source_order(const void *left, const void *right)
{
    const Frame *a = *(Frame *const *)left, *b = *(Frame *const *)right;
    const int by_file = g_strcmp0(a->file, b->file);
    return by_file != 0 ? by_file : compare_measures(a->line, b->line);
}
