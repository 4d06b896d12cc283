#include "results.h"

#include "recorder/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    STEERING_BYTES = 4096,     /* A read this small may be a flag, a count or a residual. */
    LOOP_CAP_EXIT_STATUS = 125 /* Any failure of `audit run` itself has this status. */
};

static bool has_launched;

void results_note_launch(uint32_t stack)
{
    static bool said;
    has_launched = true;
    known_bytes_note_launch();
    if (!said && memory_any_is_host_shared()) {
        said = true;
        recorder_caveat(CAVEAT_UNSEEN_RESULTS, stack,
                        "kernels may write managed or mapped memory, which the host reads with no "
                        "copy; a dry run sees neither that traffic nor whether it steers the "
                        "program, so check the counts once on a GPU");
    }
}

typedef struct {
    KeyRange stack;
    uint64_t count;
} Turns;

static KeyMap turns_by_stack = {.value_bytes = sizeof(Turns)};

/* Counts one more turn of what may be a loop. Returns how many there have been. */
static uint64_t take_turn(uint32_t stack, const char *turn_name)
{
    static uint64_t cap;
    if (cap == 0) {
        int64_t wanted = environment_number(ENV_DRY_LOOP_CAP);
        cap = wanted < 0 ? DRY_DEFAULT_LOOP_CAP : (uint64_t)wanted;
    }
    Turns *turns = key_map_obtain(&turns_by_stack, single_key(stack));
    if (!turns)
        return 1;
    if (++turns->count <= cap || cap == 0)
        return turns->count;

    char message[256];
    snprintf(message, sizeof message,
             "the dry run ended the program after %" PRIu64 " %s at one place, since a loop that "
             "waits for a kernel's result would never finish; if it does, raise --loop-cap",
             cap, turn_name);
    recorder_caveat(CAVEAT_RESULT_DEPENDENT, stack, "%s", message);
    recorder_finish();
    /* With exit, the program's handlers would call CUDA while other threads still run. */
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
    if (has_launched && memory_any_is_host_shared())
        take_turn(stack, "waits with managed or mapped memory");
}
