#include "analysis/extents.h"

static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const Extent *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

GTree *extents_new(void)
{
    return g_tree_new_full(compare_ends, NULL, g_free, NULL);
}

void *extents_first(GTree *extents, Extent range)
{
    GTreeNode *node = g_tree_upper_bound(extents, &(Extent){.end = range.start});
    Extent *member = node != NULL ? g_tree_node_key(node) : NULL;
    return member != NULL && member->start < range.end ? member : NULL;
}

void *extents_next(GTree *extents, Extent range, const Extent *member)
{
    if (member->end >= range.end)
        return NULL;
    return extents_first(extents, (Extent){member->end, range.end});
}
