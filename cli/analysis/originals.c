#include "analysis/originals.h"

enum {
    MAX_ORIGINALS = 1 << 14
};

struct Originals {
    GTree *untouched; /* Original */
    uint64_t versions;
};

Originals *originals_new(void)
{
    return g_memdup2(&(Originals){.untouched = extents_new()}, sizeof(Originals));
}

void originals_free(Originals *originals)
{
    g_tree_unref(originals->untouched);
    g_free(originals);
}

void originals_touch(Originals *originals, Extent range)
{
    for (Original *lost; (lost = extents_first(originals->untouched, range)) != NULL;)
        g_tree_remove(originals->untouched, lost);
}

Original originals_download(Originals *originals, Extent range)
{
    const Original *known = extents_first(originals->untouched, range);
    if (known != NULL && extent_covers(known->extent, range))
        return (Original){range, known->version};
    bool is_full = g_tree_nnodes(originals->untouched) >= MAX_ORIGINALS;
    originals_touch(originals, is_full ? (Extent){0, UINT64_MAX} : range);
    Original *added = g_memdup2(&(Original){range, ++originals->versions}, sizeof *added);
    g_tree_insert(originals->untouched, added, added);
    return *added;
}

bool originals_hold(const Originals *originals, Original original)
{
    const Original *known = extents_first(originals->untouched, original.extent);
    return known != NULL && known->version == original.version;
}
