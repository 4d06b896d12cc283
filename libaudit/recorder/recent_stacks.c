#include "recent_stacks.h"

#include "thread.h"

#include <sys/mman.h>

#define STACK_COUNT 128U
#define MAX_WORDS 160U
#define SCAN_WORDS_PER_UNWIND 64        /* what each unwind earns towards scanning a stack */
#define SCAN_WORDS_PER_SLOW_UNWIND 4096 /* once code has been unloaded; see unwinder.h */
#define FIRST_SCAN_WORDS 65536
#define FILTER_SLOTS 1024U

typedef struct {
    StackPlace place;
    InternKey key;
    size_t count;
} RecentStack;

typedef struct {
    uintptr_t values[MAX_WORDS];
    uint32_t indexes[MAX_WORDS]; /* from the place's frame */
} ReturnWords;

typedef struct {
    size_t count;
    size_t last_found;
    size_t next_replaced;
    int64_t scan_credit;
    RecentStack entries[STACK_COUNT];
    ReturnWords words[STACK_COUNT];
} StackCache;

static _Thread_local StackCache *recent;
static pthread_key_t thread_exit_key;
static bool has_thread_exit_key;

/* These functions read other functions' frames on purpose, which a sanitizer would report. */
#define READS_FRAMES __attribute__((no_sanitize("address", "thread")))

static READS_FRAMES bool is_unchanged(const uintptr_t *frame, const ReturnWords *words,
                                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frame[words->indexes[i]] != words->values[i])
            return false;
    return true;
}

bool recent_stacks_find(StackPlace place, InternKey *key)
{
    StackCache *stacks = recent;
    if (stacks == NULL)
        return false;
    /* A loop meets its stacks in the order in which they were remembered. */
    for (size_t tried = 0, i = stacks->last_found; tried < stacks->count; tried++, i++) {
        if (i == stacks->count)
            i = 0;
        const RecentStack *entry = &stacks->entries[i];
        if (entry->place.frame == place.frame && entry->place.generation == place.generation &&
            is_unchanged(place.frame, &stacks->words[i], entry->count)) {
            stacks->last_found = i;
            *key = entry->key;
            return true;
        }
    }
    return false;
}

static void release(void *stacks)
{
    recent = NULL;
    munmap(stacks, sizeof(StackCache));
}

static void make_thread_exit_key(void)
{
    has_thread_exit_key = pthread_key_create(&thread_exit_key, release) == 0;
}

static StackCache *for_this_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (recent != NULL || pthread_once(&once, make_thread_exit_key) != 0 || !has_thread_exit_key)
        return recent;
    void *memory =
        mmap(NULL, sizeof *recent, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        recent = memory;
        recent->scan_credit = FIRST_SCAN_WORDS;
        pthread_setspecific(thread_exit_key, memory);
    }
    return recent;
}

static size_t filter_slot(uintptr_t word)
{
    return (word * UINT64_C(0x9e3779b97f4a7c15) >> 40) % FILTER_SLOTS;
}

static bool is_among(uintptr_t word, const uintptr_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] == word)
            return true;
    return false;
}

/* A stale copy of a return address cannot be told from the live one, so all copies are kept.
 * Returns their number; 0 if they are too many, or if the addresses are not all there in order. */
static READS_FRAMES size_t scan(const uintptr_t *frame, size_t frame_words,
                                const uintptr_t *addresses, size_t count, ReturnWords *words)
{
    bool filter[FILTER_SLOTS] = {false};
    for (size_t i = 0; i < count; i++)
        filter[filter_slot(addresses[i])] = true;
    size_t kept = 0, in_order = 0;
    for (uint32_t index = 0; index < frame_words; index++) {
        uintptr_t word = frame[index];
        if (!filter[filter_slot(word)] || !is_among(word, addresses, count))
            continue;
        if (kept == MAX_WORDS)
            return 0;
        words->values[kept] = word;
        words->indexes[kept++] = index;
        if (in_order < count && word == addresses[in_order])
            in_order++;
    }
    return in_order == count ? kept : 0;
}

void recent_stacks_offer(StackPlace place, const uintptr_t *addresses, size_t count, InternKey key)
{
    /* The frames inside the one that asked are gone by the time it asks again. */
    while (count > 0 && addresses[0] != place.return_address)
        addresses++, count--;
    uintptr_t top = thread_stack_top(place.frame);
    StackCache *stacks = top != 0 && count > 0 && count <= MAX_WORDS ? for_this_thread() : NULL;
    if (stacks == NULL)
        return;
    size_t frame_words = (size_t)((const uintptr_t *)top - place.frame);
    stacks->scan_credit +=
        place.generation == 0 ? SCAN_WORDS_PER_UNWIND : SCAN_WORDS_PER_SLOW_UNWIND;
    if (stacks->scan_credit < (int64_t)frame_words)
        return;
    stacks->scan_credit -= (int64_t)frame_words;

    size_t i = stacks->next_replaced;
    size_t kept = scan(place.frame, frame_words, addresses, count, &stacks->words[i]);
    stacks->entries[i] = kept != 0 ? (RecentStack){place, key, kept} : (RecentStack){0};
    if (kept == 0)
        return;
    stacks->next_replaced = (i + 1) % STACK_COUNT;
    if (stacks->count < STACK_COUNT)
        stacks->count++;
}
