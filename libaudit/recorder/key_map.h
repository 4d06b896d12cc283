/* An ordered map from disjoint ranges of numbers, such as addresses, to values of one size. A
 * single key is a range of length 1. The caller does the locking. */
#ifndef AUDIT_KEY_MAP_H
#define AUDIT_KEY_MAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t first;
    uint64_t last; /* This key is in the range too. */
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

/* The count must not be 0. A run that would pass the greatest key ends there. */
static inline KeyRange key_run(uint64_t first, uint64_t count)
{
    return (KeyRange){first, count - 1 > UINT64_MAX - first ? UINT64_MAX : first + count - 1};
}

/* Returns any value that overlaps the keys, or NULL. The map owns it. */
void *key_map_find(const KeyMap *map, KeyRange keys);

/* Returns the lowest value that reaches this key or lies beyond it, or NULL. */
void *key_map_first_from(const KeyMap *map, uint64_t key);

/* Finds a value, or adds a zeroed one if there is none. Returns NULL only when out of memory. */
void *key_map_obtain(KeyMap *map, KeyRange keys);

/* Removes and frees every value that overlaps the keys. */
void key_map_remove(KeyMap *map, KeyRange keys);

#endif
