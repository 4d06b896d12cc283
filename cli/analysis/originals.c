#include "analysis/originals.h"

enum {
    MAX_ORIGINALS = 1 << 14
};

struct Originals {
    GTree *ranges; /* Original; version 0 keeps a touched range's place, as a loop will refill it */
    uint64_t versions;
};

Originals *originals_new(void)
{
    return g_memdup2(&(Originals){.ranges = extents_new()}, sizeof(Originals));
}

void originals_free(Originals *originals)
{
    g_tree_unref(originals->ranges);
    g_free(originals);
}

void originals_touch(Originals *originals, Extent range)
{
    Original *lost;
    while ((lost = extents_first(originals->ranges, range)) != NULL &&
           !extent_equal(lost->extent, range))
        g_tree_remove(originals->ranges, lost);
    if (lost != NULL)
        lost->version = 0;
}

Original originals_download(Originals *originals, Extent range)
{
    Original *known = extents_first(originals->ranges, range);
    if (known != NULL && known->version == 0 && extent_equal(known->extent, range))
        known->version = ++originals->versions;
    if (known != NULL && known->version != 0 && extent_covers(known->extent, range))
        return (Original){range, known->version};
    bool is_full = g_tree_nnodes(originals->ranges) >= MAX_ORIGINALS;
    originals_touch(originals, is_full ? (Extent){0, UINT64_MAX} : range);
    Original *added = g_memdup2(&(Original){range, ++originals->versions}, sizeof *added);
    g_tree_insert(originals->ranges, added, added);
    return *added;
}

bool originals_hold(const Originals *originals, Original original)
{
    const Original *known = extents_first(originals->ranges, original.extent);
    return known != NULL && known->version == original.version;
}
