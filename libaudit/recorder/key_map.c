#include "key_map.h"

#include <search.h>
#include <stdlib.h>

static int compare_ranges(const void *left, const void *right)
{
    const KeyRange *a = left;
    const KeyRange *b = right;
    return a->last < b->first ? -1 : a->first > b->last;
}

void *key_map_find(const KeyMap *map, KeyRange keys)
{
    void *const *node = tfind(&keys, &map->root, compare_ranges);
    return node == NULL ? NULL : *node;
}

void *key_map_first_from(const KeyMap *map, uint64_t key)
{
    KeyRange *lowest = key_map_find(map, (KeyRange){key, UINT64_MAX});
    for (KeyRange *lower; lowest != NULL && lowest->first > key &&
                          (lower = key_map_find(map, (KeyRange){key, lowest->first - 1})) != NULL;)
        lowest = lower;
    return lowest;
}

void *key_map_obtain(KeyMap *map, KeyRange keys)
{
    KeyRange *value = key_map_find(map, keys);
    if (value != NULL)
        return value;
    value = calloc(1, map->value_bytes);
    if (value == NULL)
        return NULL;
    *value = keys;
    if (tsearch(value, &map->root, compare_ranges) != NULL)
        return value;
    free(value);
    return NULL;
}

void key_map_remove(KeyMap *map, KeyRange keys)
{
    for (void *value; (value = key_map_find(map, keys)) != NULL;) {
        (void)tdelete(value, &map->root, compare_ranges);
        free(value);
    }
}
