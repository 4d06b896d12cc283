#include "blocks.h"

#include "kernels.h"
#include "own_calls.h"
#include "recorder/result_records.h"
#include "recorder/thread.h"
#include "streams.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum {
    /* Whole words are saved, so that a number is right even where it differed before the launch. */
    WORD_BYTES = 4
};

typedef struct Block {
    LIST_ENTRY(Block) link;
    const char *start;
    size_t bytes;
    uint32_t number, context_id;
    uint32_t maker;   /* This thread allocated it. */
    uint32_t user;    /* This thread last gave it to the device to write, if one has. */
    bool is_uploaded; /* The host fills it. */
    bool is_named;    /* An argument of the current launch points into it. */
    bool is_compared; /* `before` has its bytes from before the current launch. */
    char before[];
} Block;

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Block) blocks;
static atomic_size_t block_count;
static uint32_t last_number;

static pthread_mutex_t launch_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_launch_lock;

void blocks_watch(const CallRecord *allocation, uint32_t context_id)
{
    Block *block = malloc(sizeof *block + allocation->bytes);
    if (block == NULL) {
        own_calls_give_up("the host ran out of memory");
        return;
    }
    pthread_mutex_lock(&list_lock);
    const uint32_t number = ++last_number;
    *block = (Block){.start = (const char *)(uintptr_t)allocation->memory.address,
                     .bytes = allocation->bytes,
                     .number = number,
                     .context_id = context_id,
                     .maker = thread_id()};
    LIST_INSERT_HEAD(&blocks, block, link);
    block_count++;
    pthread_mutex_unlock(&list_lock);
    result_write(RESULT_BLOCK, allocation, allocation->bytes, &number, sizeof number);
}

static void forget_where(uint64_t address, uint32_t context_id)
{
    pthread_mutex_lock(&list_lock);
    for (Block *block = LIST_FIRST(&blocks), *next; block != NULL; block = next) {
        next = LIST_NEXT(block, link);
        if (address != 0 ? (uintptr_t)block->start == address : block->context_id == context_id) {
            LIST_REMOVE(block, link);
            block_count--;
            free(block);
        }
    }
    pthread_mutex_unlock(&list_lock);
}

void blocks_forget(uint64_t address)
{
    if (address != 0)
        forget_where(address, 0);
}

void blocks_forget_context(uint32_t context_id)
{
    forget_where(0, context_id);
}

static Block *block_holding(uint64_t address)
{
    Block *block = LIST_FIRST(&blocks);
    while (block != NULL && address - (uintptr_t)block->start >= block->bytes)
        block = LIST_NEXT(block, link);
    return block;
}

void blocks_claim(uint64_t address)
{
    pthread_mutex_lock(&list_lock);
    Block *block = block_holding(address);
    if (block != NULL)
        block->user = thread_id();
    pthread_mutex_unlock(&list_lock);
}

void blocks_note_upload(uint64_t address)
{
    pthread_mutex_lock(&list_lock);
    Block *block = block_holding(address);
    if (block != NULL)
        block->is_uploaded = true;
    pthread_mutex_unlock(&list_lock);
}

static bool mark_if_held(uint64_t word)
{
    Block *block = block_holding(word);
    if (block != NULL)
        block->is_named = true;
    return false;
}

/* Marks the blocks that the kernel's arguments point into, and says whether there are any. */
static bool mark_named(const Work *work)
{
    if (work->type == WORK_LAUNCH)
        (void)kernels_any_argument(kernels_find(work->launch.kernel), &work->launch, ARGUMENTS_ALL,
                                   mark_if_held);
    const Block *block = LIST_FIRST(&blocks);
    while (block != NULL && !block->is_named)
        block = LIST_NEXT(block, link);
    return block != NULL;
}

/* What another thread writes during the launch must not pass for the kernel's work. */
static bool is_another_threads(const Block *block, bool names_any)
{
    if (block->user != 0)
        return block->user != thread_id();
    return block->maker != thread_id() && (names_any || block->is_uploaded);
}

void blocks_before_launch(const DriverCall *call)
{
    if (block_count == 0 || own_calls_have_given_up() || streams_is_capturing(call->stream))
        return;
    const struct timespec deadline = own_calls_deadline();
    holds_launch_lock = pthread_mutex_timedlock(&launch_lock, &deadline) == 0;
    if (!holds_launch_lock)
        own_calls_give_up_waiting();
    /* Work that is ahead of the kernel may change a block too. */
    if (!own_calls_wait(call->stream))
        return;
    pthread_mutex_lock(&list_lock);
    const bool names_any = mark_named(&call->request->work);
    for (Block *block = LIST_FIRST(&blocks); block != NULL; block = LIST_NEXT(block, link)) {
        if (block->is_named)
            block->user = thread_id();
        block->is_named = false;
        block->is_compared = !is_another_threads(block, names_any);
        if (block->is_compared)
            memcpy(block->before, block->start, block->bytes);
    }
    pthread_mutex_unlock(&list_lock);
}

static size_t word_end(const Block *block, size_t at)
{
    return at + WORD_BYTES < block->bytes ? at + WORD_BYTES : block->bytes;
}

static bool word_differs(const Block *block, size_t at)
{
    return memcmp(block->before + at, block->start + at, word_end(block, at) - at) != 0;
}

static void add_changes(ResultWriter *writer, const Block *block)
{
    if (memcmp(block->before, block->start, block->bytes) == 0)
        return;
    for (size_t at = 0; at < block->bytes; at = word_end(block, at)) {
        const size_t first = at;
        while (at < block->bytes && word_differs(block, at))
            at = word_end(block, at);
        if (at == first)
            continue;
        const BlockChange change = {block->number, (uint32_t)first, (uint32_t)(at - first)};
        result_add(writer, &change, sizeof change);
        result_add(writer, block->start + first, change.bytes);
    }
}

/* Every launch has an answer, even with no block to watch, so that a dry run can count them off. */
static void save_changes(const CallRecord *launch, bool has_finished)
{
    ResultWriter writer;
    result_begin(&writer, RESULT_WRITES, launch, 0);
    if (has_finished) {
        pthread_mutex_lock(&list_lock);
        for (Block *block = LIST_FIRST(&blocks); block != NULL; block = LIST_NEXT(block, link))
            if (block->is_compared)
                add_changes(&writer, block);
        pthread_mutex_unlock(&list_lock);
    }
    result_end(&writer);
}

void blocks_after_launch(const CallRecord *launch, CUstream stream)
{
    if (launch != NULL)
        save_changes(launch, holds_launch_lock && own_calls_wait(stream));
    if (holds_launch_lock)
        pthread_mutex_unlock(&launch_lock);
    holds_launch_lock = false;
}
