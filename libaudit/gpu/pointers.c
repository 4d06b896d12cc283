#include "pointers.h"

#include "recorder/paths.h"
#include "recorder/readable.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    CACHED_PLACES = 8,  /* Thread-local space is scarce in a library that is loaded late. */
    GRANULE_SHIFT = 21, /* The driver maps device memory in aligned runs of 2 MiB. */
    FILTER_GRANULES = 1 << 16,
};

typedef struct {
    KeyRange keys;
    uint32_t value;
} Handle;

/* This covers a whole allocation, since a framework keeps all its tensors in a few. */
typedef struct {
    KeyRange addresses;
    uint64_t generation;
    Residence place;
} CachedPlace;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static KeyMap allocations = {.value_bytes = sizeof(Allocation)};
static KeyMap dead_contexts = {.value_bytes = sizeof(KeyRange)};
static KeyMap handles = {.value_bytes = sizeof(Handle)};

/* Changes with the allocations. While it stands, threads answer from their caches and share no
 * lock. */
static _Atomic uint64_t generation = 1;

/* A granule's entry is set once it has held pinned memory, all of which has lain between these
 * addresses. They rule out most of a kernel's arguments. */
static atomic_bool pinned_filter[FILTER_GRANULES];
static _Atomic uint64_t first_pinned = UINT64_MAX, last_pinned;

static _Thread_local struct {
    CachedPlace places[CACHED_PLACES];
    unsigned next_replaced;
    uint64_t host_granule;
} cache;

static void unlock_changed(void)
{
    atomic_fetch_add(&generation, 1);
    pthread_rwlock_unlock(&lock);
}

static const Allocation *find_live(uint64_t address)
{
    const Allocation *found = key_map_find(&allocations, single_key(address));
    return found == NULL || key_map_find(&dead_contexts, single_key(found->context)) != NULL
               ? NULL
               : found;
}

static void note_pinned(KeyRange addresses)
{
    const uint64_t first = addresses.first >> GRANULE_SHIFT, last = addresses.last >> GRANULE_SHIFT;
    for (uint64_t granule = first; granule <= last && granule - first < FILTER_GRANULES; granule++)
        pinned_filter[granule % FILTER_GRANULES] = true;
    if (addresses.first < first_pinned)
        first_pinned = addresses.first;
    if (addresses.last > last_pinned)
        last_pinned = addresses.last;
}

void pointers_add(const Allocation *allocation)
{
    pthread_rwlock_wrlock(&lock);
    if (allocation->memory == MEMORY_PINNED)
        note_pinned(allocation->keys);
    key_map_remove(&allocations, allocation->keys);
    Allocation *entry = key_map_obtain(&allocations, allocation->keys);
    if (entry != NULL)
        *entry = *allocation;
    unlock_changed();
}

Allocation pointers_take(uint64_t address)
{
    Allocation taken = {0};
    pthread_rwlock_wrlock(&lock);
    const Allocation *found = find_live(address);
    if (found != NULL && found->keys.first == address) {
        taken = *found;
        key_map_remove(&allocations, taken.keys);
    }
    unlock_changed();
    return taken;
}

void pointers_drop_context(uint32_t context)
{
    if (context == 0)
        return;
    pthread_rwlock_wrlock(&lock);
    (void)key_map_obtain(&dead_contexts, single_key(context));
    unlock_changed();
}

/* Device addresses that we never saw allocated, such as a symbol's, are mapped with no access. */
static bool is_host_memory(uint64_t address, MemoryKind declared)
{
    /* Host memory can be unmapped and become a device's, so only what is said to be the host's is
     * spared the test. */
    if (declared == MEMORY_PAGEABLE && address >> GRANULE_SHIFT == cache.host_granule &&
        cache.host_granule != 0)
        return true;
    if (!is_readable(address & ~(uint64_t)7))
        return false;
    cache.host_granule = address >> GRANULE_SHIFT;
    return true;
}

static __attribute__((noinline)) Residence look_up_slowly(uint64_t address, uint64_t now)
{
    CachedPlace *cached = &cache.places[cache.next_replaced++ % CACHED_PLACES];
    *cached = (CachedPlace){.addresses = single_key(address), .generation = now};
    pthread_rwlock_rdlock(&lock);
    const Allocation *found = find_live(address);
    if (found != NULL)
        *cached = (CachedPlace){found->keys, now, {found->memory, found->device, found->readable}};
    pthread_rwlock_unlock(&lock);
    return cached->place;
}

static Residence look_up(uint64_t address)
{
    const uint64_t now = atomic_load(&generation);
    for (const CachedPlace *each = cache.places; each < cache.places + CACHED_PLACES; each++)
        if (each->generation == now && address >= each->addresses.first &&
            address <= each->addresses.last)
            return each->place;
    return look_up_slowly(address, now);
}

Residence pointers_locate(uint64_t address, MemoryKind declared)
{
    if (declared == MEMORY_ARRAY)
        return (Residence){.memory = MEMORY_ARRAY, .device = UNKNOWN_DEVICE};
    Residence place = look_up(address);
    if (place.memory != MEMORY_UNKNOWN)
        return place;
    if (declared != MEMORY_DEVICE && is_host_memory(address, declared))
        return (Residence){.memory = MEMORY_PAGEABLE, .readable = true};
    return (Residence){.memory = MEMORY_DEVICE, .device = UNKNOWN_DEVICE};
}

bool pointers_have_pinned(void)
{
    return last_pinned != 0;
}

static __attribute__((noinline)) bool is_in_pinned_allocation(uint64_t address)
{
    return look_up(address).memory == MEMORY_PINNED;
}

/* Device addresses lie on both sides of the bounds, so a branch on those would be mispredicted. */
bool pointers_is_pinned(uint64_t word)
{
    const uint64_t first = first_pinned, is_between = word - first <= last_pinned - first;
    return RARELY((is_between &
                   pinned_filter[(word >> GRANULE_SHIFT) % FILTER_GRANULES & -is_between]) != 0) &&
           is_in_pinned_allocation(word);
}

void pointers_set_handle(uint64_t handle, uint32_t value)
{
    pthread_rwlock_wrlock(&lock);
    key_map_remove(&handles, single_key(handle));
    Handle *entry = value == 0 ? NULL : key_map_obtain(&handles, single_key(handle));
    if (entry != NULL)
        entry->value = value;
    pthread_rwlock_unlock(&lock);
}

SELDOM uint32_t pointers_handle(uint64_t handle)
{
    pthread_rwlock_rdlock(&lock);
    const Handle *entry = key_map_find(&handles, single_key(handle));
    uint32_t value = entry == NULL ? 0 : entry->value;
    pthread_rwlock_unlock(&lock);
    return value;
}
