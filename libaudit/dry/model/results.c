#include "results.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STEERING_BYTES = 4096,     /* a read this small may be a flag, a count or a residual */
    LOOP_CAP_EXIT_STATUS = 125 /* as for any failure of `audit run` itself */
};

static uint64_t launches;

void results_note_launch(uint32_t stack)
{
    static bool said;
    launches++;
    if (!said && memory_any_is_host_shared()) {
        said = true;
        recorder_caveat(CAVEAT_UNSEEN_RESULTS, stack,
                        "kernels may write managed or mapped memory, which the host reads with no "
                        "copy; a dry run sees neither that traffic nor whether it steers the "
                        "program, so check the counts once on a GPU");
    }
}

static void catch_up(Allocation *allocation)
{
    if (allocation->known.launches != launches && allocation->owner != OWNER_CONSTANT)
        allocation->known.start = allocation->known.end = NULL;
    allocation->known.launches = launches;
}

void results_note_write(Allocation *allocation, const char *start, size_t bytes, bool is_known)
{
    catch_up(allocation);
    const char **low = &allocation->known.start;
    const char **high = &allocation->known.end;
    const char *end = start + bytes;
    if (!is_known) {
        if (*low && start < *high && end > *low)
            *low = *high = NULL;
    } else if (*low && start <= *high && end >= *low) {
        *low = start < *low ? start : *low;
        *high = end > *high ? end : *high;
    } else if (bytes > (size_t)(*high - *low)) {
        *low = start;
        *high = end;
    }
}

bool results_are_known(Allocation *allocation, const char *start, size_t bytes)
{
    catch_up(allocation);
    return allocation->known.start && start >= allocation->known.start &&
           start + bytes <= allocation->known.end;
}

/* Stack ids count up from 1, so they index an array. NULL if memory runs out. */
static uint64_t *turns_at(uint32_t stack)
{
    static uint64_t *turns;
    static size_t capacity;
    if (stack >= capacity) {
        size_t wanted = 2 * (size_t)stack + 1;
        uint64_t *grown = realloc(turns, wanted * sizeof *grown);
        if (!grown)
            return NULL;
        memset(grown + capacity, 0, (wanted - capacity) * sizeof *grown);
        turns = grown;
        capacity = wanted;
    }
    return &turns[stack];
}

/* Counts one more turn of what may be a loop. Returns how many there have been. */
static uint64_t take_turn(uint32_t stack, const char *turn_name)
{
    static uint64_t cap;
    if (cap == 0)
        cap = setting_number(ENV_DRY_LOOP_CAP, DRY_DEFAULT_LOOP_CAP);
    uint64_t *turns = turns_at(stack);
    if (!turns)
        return 1;
    if (++*turns <= cap || cap == 0)
        return *turns;

    char message[256];
    snprintf(message, sizeof message,
             "the dry run ended the program after %" PRIu64 " %s at one place, since a loop that "
             "waits for a kernel's result would never finish; if it does, raise --loop-cap",
             cap, turn_name);
    recorder_caveat(CAVEAT_RESULT_DEPENDENT, stack, "%s", message);
    recorder_finish();
    /* Not exit: the program's handlers would call CUDA, and other threads are still running. */
    if (ftrylockfile(stdout) == 0)
        fflush(stdout);
    dprintf(STDERR_FILENO, "audit: %s\n", message);
    _exit(LOOP_CAP_EXIT_STATUS);
}

void results_note_read(uint32_t stack, uint64_t bytes)
{
    if (bytes <= STEERING_BYTES && take_turn(stack, "small reads") == 1)
        recorder_caveat(
            CAVEAT_RESULT_DEPENDENT, stack,
            "the program reads back 4 KiB or less that a kernel may have written; if "
            "that steers it, the counts on a GPU will differ, so check them there once");
}

void results_note_wait(uint32_t stack)
{
    if (launches > 0 && memory_any_is_host_shared())
        take_turn(stack, "waits with managed or mapped memory");
}
