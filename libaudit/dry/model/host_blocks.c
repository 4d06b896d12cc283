#include "host_blocks.h"

#include "answer_table.h"
#include "answers.h"
#include "recorder/key_map.h"
#include "recorder/recorder.h"

#include <string.h>

#define UNSAVED_MANAGED                                                                     \
    "the saved results lack this small managed block, through which kernels may steer the " \
    "program; "

typedef struct {
    KeyRange start;
    uint32_t stack;
    uint32_t number;   /* The saved results know it by this, unless it is 0. */
    uint64_t waits;    /* This many had followed a launch when it was made. */
    uint64_t launches; /* This many had come by then. */
    bool is_unexplained;
    bool is_unsaved_managed; /* The results should have had it. */
} Block;

typedef struct {
    KeyRange number;
    char *start;
    size_t bytes;
} SavedBlock;

static KeyMap blocks = {.value_bytes = sizeof(Block)};
static KeyMap saved_blocks = {.value_bytes = sizeof(SavedBlock)};
static uint64_t launches, waits_after_launch;
static bool has_work_in_flight;

void host_blocks_add(char *start, size_t bytes, MemoryKind kind, const CallRecord *call)
{
    if (kind != MEMORY_PINNED && kind != MEMORY_MANAGED)
        return;
    uint32_t number = 0;
    Answer answer = answers_take(RESULT_BLOCK, call, NULL, bytes, false);
    if (answer.data)
        memcpy(&number, answer.data, sizeof number);
    SavedBlock *saved = number ? key_map_obtain(&saved_blocks, single_key(number)) : NULL;
    if (saved)
        *saved = (SavedBlock){saved->number, start, bytes};
    Block *block = key_map_obtain(&blocks, single_key((uintptr_t)start));
    if (block)
        *block = (Block){block->start,
                         call->stack,
                         number,
                         waits_after_launch,
                         launches,
                         !saved && kind == MEMORY_PINNED && bytes <= STEERING_BYTES,
                         !saved && kind == MEMORY_MANAGED && answers_cover(RESULT_BLOCK, bytes)};
}

static Block *block_of(const char *start)
{
    return key_map_find(&blocks, single_key((uintptr_t)start));
}

/* Returns why the block may have steered the program, or NULL. */
static const char *doubt_about(const Block *block)
{
    if (block->is_unexplained && waits_after_launch > block->waits)
        return "no copy uses this small pinned block, so kernels may write results into it that "
               "steer the program. " SAVE_RESULTS_REMEDY;
    if (!block->is_unsaved_managed || launches == block->launches)
        return NULL;
    return answers_device() && !device_saves_managed_blocks(answers_device())
               ? UNSAVED_MANAGED SAVE_MANAGED_REMEDY
               : UNSAVED_MANAGED "save them again on a GPU";
}

static void retire(const Block *block)
{
    const char *doubt = doubt_about(block);
    if (doubt) {
        recorder_caveat(CAVEAT_RESULT_DEPENDENT, block->stack, "%s", doubt);
        recorder_caveat(CAVEAT_MAY_HAVE_COLLAPSED, block->stack,
                        "a dry run could not fill in this block. " COLLAPSE_WARNING);
    }
    key_map_remove(&saved_blocks, single_key(block->number));
    key_map_remove(&blocks, block->start);
}

void host_blocks_remove(const char *start)
{
    const Block *block = block_of(start);
    if (block)
        retire(block);
}

void host_blocks_finish(void)
{
    for (const Block *block; (block = key_map_find(&blocks, (KeyRange){0, UINT64_MAX}));)
        retire(block);
}

void host_blocks_note_copy(const char *start)
{
    Block *block = block_of(start);
    if (block)
        block->is_unexplained = false;
}

bool host_blocks_after_launch(const CallRecord *call)
{
    launches++;
    has_work_in_flight = true;
    Answer answer = answers_take(RESULT_WRITES, call, NULL, 0, true);
    BlockChange change;
    for (size_t at = 0; at + sizeof change <= answer.length; at += change.bytes) {
        memcpy(&change, answer.data + at, sizeof change);
        at += sizeof change;
        const SavedBlock *block = key_map_find(&saved_blocks, single_key(change.block));
        if (block && (size_t)change.offset + change.bytes <= block->bytes)
            memcpy(block->start + change.offset, answer.data + at, change.bytes);
    }
    return answer.data != NULL;
}

void host_blocks_note_wait(void)
{
    waits_after_launch += has_work_in_flight;
    has_work_in_flight = false;
}
