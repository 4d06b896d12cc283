#include "intern.h"

#include "spool.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIRST_SLOT_COUNT (1U << 11)
#define MAX_SLOT_COUNT (1U << 19)
#define GROWTH 4U
#define MAX_TEXT_BYTES (SPOOL_MAX_RECORD_BYTES - sizeof(StringRecord))

typedef struct {
    _Atomic uint64_t low;
    _Atomic uint32_t high;
    _Atomic uint32_t id; /* 0: empty */
} Slot;

typedef struct {
    uint32_t slot_count;
    uint32_t used;
    Slot slots[];
} Table;

typedef struct {
    Table *_Atomic table; /* an outgrown one stays mapped, for readers that are still in it */
    uint32_t last_id;
} Interner;

static Interner interners[RECORD_CAVEAT + 1];

InternKey intern_key(const void *data, size_t bytes, uint64_t seed)
{
    /* XXH3 would derive a new secret from a seed on every long input. */
    XXH128_hash_t hash = XXH3_128bits(data, bytes);
    return (InternKey){hash.low64 + seed * UINT64_C(0x9e3779b97f4a7c15), hash.high64};
}

uint32_t intern_find(RecordType type, InternKey key)
{
    Table *table = atomic_load(&interners[type].table);
    if (table == NULL)
        return 0;
    for (uint64_t place = key.low;; place++) {
        Slot *slot = &table->slots[place & (table->slot_count - 1)];
        uint32_t id = atomic_load(&slot->id);
        if (id == 0)
            return 0;
        if (atomic_load(&slot->low) == key.low && atomic_load(&slot->high) == (uint32_t)key.high)
            return atomic_load(&slot->id) == id ? id : 0; /* it may have been reused meanwhile */
    }
}

static void place_in(Table *table, InternKey key, uint32_t id)
{
    uint64_t place = key.low;
    while (atomic_load(&table->slots[place & (table->slot_count - 1)].id) != 0)
        place++;
    Slot *slot = &table->slots[place & (table->slot_count - 1)];
    atomic_store(&slot->low, key.low);
    atomic_store(&slot->high, (uint32_t)key.high);
    atomic_store(&slot->id, id);
    table->used++;
}

/* Tables are mapped, not allocated: the program's allocator may be what called CUDA. */
static void *map_zeros(size_t bytes)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

/* Returns a larger table with the same entries, or else the old one, emptied. */
static Table *grow_or_empty(Table *old)
{
    uint32_t slot_count = old == NULL ? FIRST_SLOT_COUNT : old->slot_count * GROWTH;
    Table *table =
        slot_count > MAX_SLOT_COUNT ? NULL : map_zeros(sizeof *table + slot_count * sizeof(Slot));
    if (table != NULL)
        table->slot_count = slot_count;
    if (old == NULL)
        return table;
    for (Slot *slot = old->slots; slot < old->slots + old->slot_count; slot++) {
        if (table == NULL)
            atomic_store(&slot->id, 0);
        else if (slot->id != 0)
            place_in(table, (InternKey){slot->low, slot->high}, slot->id);
    }
    old->used = 0;
    return table != NULL ? table : old;
}

/* The caller holds the spool's lock. */
static void remember(Interner *interner, InternKey key, uint32_t id)
{
    Table *table = atomic_load(&interner->table);
    if (table == NULL || table->used >= table->slot_count / 2) {
        table = grow_or_empty(table);
        atomic_store(&interner->table, table);
    }
    if (table != NULL)
        place_in(table, key, id);
}

/* The caller holds the spool's lock, and another thread may have defined the key before that. */
static uint32_t define(RecordType type, InternKey key, void *record, size_t size, uint32_t *field)
{
    uint32_t id = intern_find(type, key);
    if (id != 0)
        return id;
    id = ++interners[type].last_id;
    if (field != NULL)
        *field = id;
    if (spool_write(type, record, size))
        remember(&interners[type], key, id);
    return id;
}

uint32_t intern_record(RecordType type, void *record, size_t size, uint32_t *id)
{
    InternKey key = intern_key(record, size, 0);
    uint32_t known = intern_find(type, key);
    if (known != 0 || !spool_lock())
        return known;
    known = define(type, key, record, size, id);
    spool_unlock();
    return known;
}

void intern_alias(RecordType type, InternKey key, uint32_t id)
{
    if (id == 0 || !spool_lock())
        return;
    if (intern_find(type, key) == 0)
        remember(&interners[type], key, id);
    spool_unlock();
}

uint32_t intern_text(const char *text, size_t length)
{
    if (length > MAX_TEXT_BYTES)
        length = MAX_TEXT_BYTES;
    InternKey key = intern_key(text, length, 0);
    uint32_t id = intern_find(RECORD_STRING, key);
    if (id != 0 || !spool_lock())
        return id;
    /* This is too large for a small thread's stack. The spool's lock guards it. */
    static union {
        StringRecord record;
        char bytes[SPOOL_MAX_RECORD_BYTES];
    } buffer;
    buffer.record.length = (uint32_t)length;
    memcpy(buffer.bytes + sizeof buffer.record, text, length);
    id = define(RECORD_STRING, key, &buffer, sizeof buffer.record + length, &buffer.record.id);
    spool_unlock();
    return id;
}

void intern_forget(void)
{
    memset(interners, 0, sizeof interners);
}
