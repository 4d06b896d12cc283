#include "base/frame.h"

guint frame_hash(const void *pointer)
{
    const Frame *frame = pointer;
    return frame->file != NULL ? g_str_hash(frame->file) + (guint)frame->line
                               : (guint)frame->offset;
}

gboolean frame_equal(const void *a_pointer, const void *b_pointer)
{
    const Frame *a = a_pointer, *b = b_pointer;
    if (g_strcmp0(a->file, b->file) != 0 || a->line != b->line || a->inferred != b->inferred ||
        g_strcmp0(a->function, b->function) != 0)
        return false;
    return a->file != NULL || (a->offset == b->offset && g_strcmp0(a->module, b->module) == 0);
}
