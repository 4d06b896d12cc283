#include "expected.h"

#include "recorder/recorder.h"

#include <stdatomic.h>

enum {
    REMEMBERED_CALLS = 1 << 21, /* This is far more than CUPTI holds back. */
    NODE_MASK = UNKNOWN_NODE_COUNT,
    UNWANTED = 1 << 24,
    TAG_SHIFT = 25,
};

/* An entry has the number of nodes still to come, under a tag that tells its id from the others
 * that share it. */
static _Atomic uint32_t calls[REMEMBERED_CALLS];
static _Atomic uint32_t attachment_count;
static atomic_bool was_paused, has_unknown_nodes;

static uint32_t tag_of(uint32_t correlation)
{
    return (correlation / REMEMBERED_CALLS + 17 * attachment_count) << TAG_SHIFT;
}

void expected_note_call(uint32_t correlation, bool is_wanted, size_t nodes)
{
    const uint32_t count = nodes < UNKNOWN_NODE_COUNT ? (uint32_t)nodes : UNKNOWN_NODE_COUNT;
    if (count == UNKNOWN_NODE_COUNT)
        has_unknown_nodes = true;
    atomic_store_explicit(&calls[correlation % REMEMBERED_CALLS],
                          tag_of(correlation) | (is_wanted ? count : UNWANTED),
                          memory_order_release);
}

void expected_note_attached(void)
{
    attachment_count++;
    was_paused = false;
}

void expected_note_paused(void)
{
    was_paused = true;
}

/* During a pause, a graph goes on reporting its kernels under the ids of earlier launches. So from
 * then on, a launch gets no more records than it has nodes. */
bool expected_takes(const ActivityRecord *record, bool is_node)
{
    const bool may_be_stale = is_node && was_paused && record->kind != KIND_H2H;
    /* Work inside a conditional node comes with no id. */
    if (record->correlation == 0)
        return recorder_window_held(record->start_ns) && (!may_be_stale || has_unknown_nodes);
    _Atomic uint32_t *entry = &calls[record->correlation % REMEMBERED_CALLS];
    const uint32_t call = *entry ^ tag_of(record->correlation);
    const bool has_room = call > 0 && call <= NODE_MASK;
    if (is_node && has_room && record->kind != KIND_H2H)
        atomic_fetch_sub(entry, 1);
    return may_be_stale ? has_room : call != UNWANTED;
}
