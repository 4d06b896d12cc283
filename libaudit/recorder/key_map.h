/* An ordered map from disjoint spans of numbers to values of one size. A single key is a keys of
 * length 1. The caller does the locking. */
#ifndef AUDIT_KEY_MAP_H
#define AUDIT_KEY_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t first;
    uint64_t last; /* inclusive */
} KeyRange;

/* Every value begins with its KeyRange. */
typedef struct {
    size_t value_bytes;
    void *root;
} KeyMap;

static inline KeyRange single_key(uint64_t key)
{
    return (KeyRange){key, key};
}

/* Any value that overlaps the keys, or NULL. The map owns it. */
void *key_map_find(const KeyMap *map, KeyRange keys);

/* The same, but adds a zeroed value if there is none. NULL only when out of memory. */
void *key_map_obtain(KeyMap *map, KeyRange keys);

/* Removes every value that overlaps the keys. */
void key_map_remove(KeyMap *map, KeyRange keys);

#endif
