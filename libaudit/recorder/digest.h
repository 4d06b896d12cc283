/* Hashing in a few cycles, for the digests and tables that every call uses. */
#ifndef AUDIT_DIGEST_H
#define AUDIT_DIGEST_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t digest_mix(uint64_t first, uint64_t second)
{
    __extension__ unsigned __int128 product = first ^ UINT64_C(0x9e3779b97f4a7c15);
    product *= second ^ UINT64_C(0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Adds an address to the digest of a list, in two instructions. A difference only spreads upwards,
 * so this is too weak for words that differ in their high bits alone. */
static inline uint64_t digest_append(uint64_t digest, uint64_t word)
{
    return (digest ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Spreads keys that lie close together, as addresses do, over up to 2^24 slots. */
static inline size_t digest_slot(uint64_t key, size_t slot_count)
{
    return (key * UINT64_C(0x9e3779b97f4a7c15) >> 40) % slot_count;
}

#endif
