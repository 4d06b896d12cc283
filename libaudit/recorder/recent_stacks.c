#include "recent_stacks.h"

#include "digest.h"
#include "paths.h"
#include "record.h"
#include "thread.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SETS = 1 << 11,
    WAYS = 4,
    INDEXED_LAYOUTS = 1 << 12,
    POOL_WORDS = 1 << 15,
    LANES = 4, /* A layout's last offset is repeated, to make a multiple of this many. */
    MOST_OFFSETS = 2 * SPOOL_MAX_FRAMES,
    SCAN_WORDS_PER_UNWIND = 256,       /* Each unwinding earns this much towards a scan. */
    SCAN_WORDS_PER_SLOW_UNWIND = 4096, /* Once code has been unloaded; see unwinder.h. */
    FIRST_SCAN_WORDS = 1 << 20,
};

typedef struct {
    InternKey native_key;
    uint64_t checksum;
    uint32_t count;
    uint32_t reach;     /* This is the largest offset. */
    uint32_t offsets[]; /* in words from the place's frame */
} Layout;

typedef struct {
    uint64_t tag;
    uint32_t id;
    uint32_t layout;
} Way;

typedef struct {
    _Alignas(64) Way ways[WAYS];
} Set;

/* A loop meets its stacks in the same order each time, so the last one's id says where to look. */
typedef struct {
    Set by_predecessor[SETS];
    Set by_tag[SETS];
    uint32_t by_key[INDEXED_LAYOUTS];
    size_t used_words;
    uint64_t pool[POOL_WORDS]; /* A layout's number is its place here, plus 1. */
} StackCache;

static _Thread_local struct {
    StackCache *cache;
    uint32_t last_id;
    int64_t scan_credit;
} own;

static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

/* These functions read other functions' frames on purpose, which a sanitizer would report. */
#define READS_FRAMES __attribute__((no_sanitize("address", "thread")))

static Layout *layout_at(uint32_t number)
{
    return (Layout *)&own.cache->pool[number - 1];
}

/* One sum would make each frame wait for the multiplication of the last. */
static READS_FRAMES uint64_t checksum_of(const Layout *layout, const StackPlace *place)
{
    const uintptr_t *frame = place->frame;
    uint64_t a = digest_append(place->generation * 2, place->has_script), b = 0, c = 0, d = 0;
    for (const uint32_t *at = layout->offsets; at < layout->offsets + layout->count; at += LANES) {
        a = digest_append(a, frame[at[0]]);
        b = digest_append(b, frame[at[1]]);
        c = digest_append(c, frame[at[2]]);
        d = digest_append(d, frame[at[3]]);
    }
    return digest_mix(a, b) + 3 * digest_mix(c, d);
}

static size_t words_in_stack(const StackPlace *place)
{
    const uintptr_t top = thread_stack_top(place->frame);
    return top != 0 ? (size_t)((const uintptr_t *)top - place->frame) : 0;
}

static bool fits(uint32_t number, const StackPlace *place)
{
    const Layout *layout = number != 0 ? layout_at(number) : NULL;
    return USUALLY(layout != NULL && layout->reach < words_in_stack(place)) &&
           checksum_of(layout, place) == layout->checksum;
}

static uint64_t tag_of(const StackPlace *place)
{
    return digest_mix(place->script, (uintptr_t)place->frame);
}

static const Way *find_in(const Set *set, const StackPlace *place, uint64_t tag, bool by_tag)
{
    for (const Way *way = set->ways; way < set->ways + WAYS; way++)
        if ((way->tag == tag) == by_tag && fits(way->layout, place))
            return way;
    return NULL;
}

/* The ways before `place` move down over it. */
static void put_first(Set *set, Way way, size_t place)
{
    for (; place > 0; place--)
        set->ways[place] = set->ways[place - 1];
    set->ways[0] = way;
}

static void note_latest(uint32_t id)
{
    own.last_id = id;
    __builtin_prefetch(&own.cache->by_predecessor[id % SETS]);
}

void recent_stacks_prefetch(void)
{
    if (RARELY(own.cache == NULL))
        return;
    const size_t number = own.cache->by_predecessor[own.last_id % SETS].ways[0].layout;
    const char *layout = (const char *)&own.cache->pool[number] - sizeof *own.cache->pool;
    __builtin_prefetch(layout);
    __builtin_prefetch(layout + sizeof(Set));
    __builtin_prefetch(layout + 2 * sizeof(Set));
}

uint32_t recent_stacks_guess(const StackPlace *place)
{
    if (RARELY(own.cache == NULL))
        return 0;
    const uint64_t tag = tag_of(place);
    const Way *ways = own.cache->by_predecessor[own.last_id % SETS].ways;
    const unsigned matches = (unsigned)(ways[0].tag == tag) | (unsigned)(ways[1].tag == tag) << 1 |
                             (unsigned)(ways[2].tag == tag) << 2 | 1U << 3;
    const Way *way = &ways[__builtin_ctz(matches)];
    if (RARELY(way->tag != tag || !fits(way->layout, place)))
        return 0;
    note_latest(way->id);
    return way->id;
}

RecentStack recent_stacks_find(const StackPlace *place)
{
    if (own.cache == NULL)
        return (RecentStack){0};
    const uint64_t tag = tag_of(place);
    Set *expected = &own.cache->by_predecessor[own.last_id % SETS];
    const Way *way = find_in(expected, place, tag, true);
    const size_t old_place = way != NULL ? (size_t)(way - expected->ways) : WAYS - 1;
    if (way == NULL)
        way = find_in(&own.cache->by_tag[tag % SETS], place, tag, true);
    if (way != NULL) {
        const Way found = *way;
        put_first(expected, found, old_place);
        note_latest(found.id);
        return (RecentStack){.id = found.id, .layout = found.layout};
    }
    way = find_in(expected, place, tag, false);
    return way != NULL ? (RecentStack){0, way->layout, layout_at(way->layout)->native_key}
                       : (RecentStack){0};
}

void recent_stacks_remember(const StackPlace *place, RecentStack stack)
{
    if (own.cache == NULL)
        return;
    const Way way = {tag_of(place), stack.id, stack.layout};
    if (stack.id != 0 && stack.layout != 0) {
        put_first(&own.cache->by_predecessor[own.last_id % SETS], way, WAYS - 1);
        put_first(&own.cache->by_tag[way.tag % SETS], way, WAYS - 1);
    }
    note_latest(stack.id);
}

static void release(void *cache)
{
    own.cache = NULL;
    munmap(cache, sizeof(StackCache));
}

static void make_thread_exit_key(void)
{
    has_thread_exit_key = pthread_key_create(&thread_exit_key, release) == 0;
}

static bool has_cache(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (own.cache != NULL || pthread_once(&once, make_thread_exit_key) != 0 || !has_thread_exit_key)
        return own.cache != NULL;
    void *memory =
        mmap(NULL, sizeof(StackCache), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    own.cache = memory;
    own.scan_credit = FIRST_SCAN_WORDS;
    pthread_setspecific(thread_exit_key, memory);
    return true;
}

void recent_stacks_forget(void)
{
    if (own.cache != NULL)
        memset(own.cache, 0, offsetof(StackCache, pool));
}

/* A stale copy of a return address cannot be told from the live one. Matching the addresses from
 * each end of the stack in turn bounds where the live one is, and every copy between is kept. */
static READS_FRAMES bool scan(Layout *layout, const uintptr_t *frame, size_t words,
                              const uintptr_t *addresses, size_t count, size_t wanted)
{
    uint32_t highest[SPOOL_MAX_FRAMES];
    for (size_t i = count; i-- > 0;) {
        do {
            if (words == 0)
                return false;
        } while (frame[--words] != addresses[i]);
        highest[i] = (uint32_t)words;
    }
    layout->count = 0;
    for (uint32_t i = 0, lowest = 0; i < wanted && i < count; i++, lowest++) {
        while (lowest < highest[i] && frame[lowest] != addresses[i])
            lowest++;
        for (uint32_t offset = lowest; offset <= highest[i]; offset++) {
            if (frame[offset] != addresses[i])
                continue;
            if (layout->count == MOST_OFFSETS)
                return false;
            layout->offsets[layout->count++] = offset;
        }
        layout->reach = highest[i];
    }
    for (; layout->count % LANES != 0; layout->count++)
        layout->offsets[layout->count] = layout->offsets[layout->count - 1];
    return layout->count > 0;
}

static size_t words_of_layout(size_t offset_count)
{
    return (sizeof(Layout) + offset_count * sizeof(uint32_t) + sizeof(uint64_t) - 1) /
           sizeof(uint64_t);
}

uint32_t recent_stacks_learn(const StackPlace *place, const uintptr_t *addresses, size_t count,
                             size_t wanted, InternKey native_key)
{
    /* The frames inside the one that asked are gone by the time it asks again. */
    while (wanted > 0 && addresses[0] != place->return_address)
        addresses++, count--, wanted--;
    const size_t words = words_in_stack(place);
    if (wanted == 0 || words == 0 || !has_cache())
        return 0;
    uint32_t *known = &own.cache->by_key[native_key.low % INDEXED_LAYOUTS];
    if (fits(*known, place))
        return *known;
    own.scan_credit += place->generation == 0 ? SCAN_WORDS_PER_UNWIND : SCAN_WORDS_PER_SLOW_UNWIND;
    if (own.scan_credit < (int64_t)words)
        return 0;
    own.scan_credit -= (int64_t)words;

    if (own.cache->used_words + words_of_layout(MOST_OFFSETS) > POOL_WORDS)
        recent_stacks_forget();
    const uint32_t number = (uint32_t)own.cache->used_words + 1;
    Layout *layout = layout_at(number);
    if (!scan(layout, place->frame, words, addresses, count, wanted))
        return 0;
    layout->native_key = native_key;
    layout->checksum = checksum_of(layout, place);
    own.cache->used_words += words_of_layout(layout->count);
    return *known = number;
}
