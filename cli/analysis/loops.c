#include "analysis/loops.h"

#include "base/id_table.h"

#include <string.h>

enum {
    MOST_THREADS = 64 /* At most this many threads are followed one by one. */
};

/* These are the numbers of a launch's last two runs. A sequence's launches count from 1. */
typedef struct {
    uint64_t last, before_last;
} Recurrence;

typedef struct {
    Recurrence own; /* This is for the tally alone: one stack, kernel and shape. */
    Recurrence *of_stack;
} Launcher;

/* These count the ranges that mark steps, and the launches inside and outside them. */
typedef struct {
    uint64_t begun, launches_inside, launches_outside;
} Marks;

/* This is where a tally that is not a launch had its latest round. */
typedef struct {
    bool made;
    uint64_t launches; /* This many launches came before it. */
    Marks marks;       /* The marks stood here at that time. */
    /* This is the first launch after it, once there is one. */
    const Launcher *next;
} LatestRound;

/* A sequence is the launches of a device, or of one thread on it, and the calls between them. */
typedef struct {
    uint64_t launches;
    const Launcher *latest;
    IdTable tallies;     /* Each is a Launcher or a LatestRound. */
    IdTable stacks;      /* Recurrence */
    GPtrArray *awaiting; /* LatestRound. These were made since the latest launch. */
} Sequence;

typedef struct {
    Sequence *whole;
    uint32_t first_thread;
    IdTable threads; /* Sequence. They are kept from the time that a second thread launches. */
    uint64_t thread_launches; /* This many launches were made since then. */
} DeviceLoops;

struct Loops {
    IdTable devices;
    Marks marks;
    bool in_step;
    uint64_t step_id; /* This is the id of the range that marks the open step. */
};

typedef enum {
    SAME_ROUND,
    NEW_ROUND,
    NEXT_STEP,
    NEXT_MARKED_STEP
} Progress;

static Sequence *sequence_new(void)
{
    Sequence *sequence = g_new0(Sequence, 1);
    sequence->tallies = id_table_new(g_free);
    sequence->stacks = id_table_new(g_free);
    sequence->awaiting = g_ptr_array_new();
    return sequence;
}

static void sequence_free(void *pointer)
{
    Sequence *sequence = pointer;
    id_table_clear(&sequence->tallies);
    id_table_clear(&sequence->stacks);
    g_ptr_array_unref(sequence->awaiting);
    g_free(sequence);
}

static void device_free(void *pointer)
{
    DeviceLoops *device = pointer;
    sequence_free(device->whole);
    id_table_clear(&device->threads);
    g_free(device);
}

Loops *loops_new(void)
{
    Loops *loops = g_new0(Loops, 1);
    loops->devices = id_table_new(device_free);
    return loops;
}

void loops_free(Loops *loops)
{
    id_table_clear(&loops->devices);
    g_free(loops);
}

static DeviceLoops *device_of(Loops *loops, const Event *event)
{
    DeviceLoops *device = id_table_obtain(&loops->devices, event->device_id, sizeof *device);
    if (device->whole == NULL) {
        device->whole = sequence_new();
        device->threads = id_table_new(sequence_free);
    }
    return device;
}

static bool names_a_step(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name != NULL ? name : "", -1);
    const char *word = strstr(lower, "step");
    return word != NULL && !g_ascii_isalpha(word[strlen("step")]);
}

void loops_range(Loops *loops, const RangeRecord *range, const char *name)
{
    if (loops->in_step && range->id == loops->step_id)
        loops->in_step = false;
    if (!loops->in_step && range->action != RANGE_END && names_a_step(name)) {
        loops->in_step = true;
        loops->step_id = range->id;
        loops->marks.begun++;
    }
}

static void sequence_launch(Sequence *sequence, const Event *launch)
{
    Launcher *launcher = id_table_obtain(&sequence->tallies, launch->tally->id, sizeof *launcher);
    if (launcher->of_stack == NULL)
        launcher->of_stack =
            id_table_obtain(&sequence->stacks, launch->stack_id, sizeof(Recurrence));
    sequence->launches++;
    launcher->own = (Recurrence){sequence->launches, launcher->own.last};
    *launcher->of_stack = (Recurrence){sequence->launches, launcher->of_stack->last};
    sequence->latest = launcher;
    while (sequence->awaiting->len > 0) {
        LatestRound *call =
            g_ptr_array_steal_index_fast(sequence->awaiting, sequence->awaiting->len - 1);
        call->next = launcher;
    }
}

void loops_launch(Loops *loops, const Event *launch)
{
    DeviceLoops *device = device_of(loops, launch);
    ++*(loops->in_step ? &loops->marks.launches_inside : &loops->marks.launches_outside);
    if (device->whole->launches == 0)
        device->first_thread = launch->thread;
    sequence_launch(device->whole, launch);
    if (device->thread_launches == 0 && launch->thread == device->first_thread)
        return;
    device->thread_launches++;
    Sequence *own = id_table_get(&device->threads, launch->thread);
    if (own == NULL && id_table_size(&device->threads) < MOST_THREADS) {
        own = sequence_new();
        id_table_set(&device->threads, launch->thread, own);
    }
    if (own != NULL)
        sequence_launch(own, launch);
}

/* An interpreter launches all its kernels from one stack, so the tally tells more than the stack.
 * But a grid that changes with each step makes a new tally each time, and then the stack is
 * used. */
static bool ran_once_since(const Launcher *launcher, uint64_t launches)
{
    const Recurrence *seen = launcher->own.before_last > 0 ? &launcher->own : launcher->of_stack;
    return seen->before_last <= launches;
}

static bool one_marked_step_apart(const Marks *before, const Marks *now)
{
    return now->begun == before->begun + 1 && now->launches_inside - before->launches_inside >
                                                  now->launches_outside - before->launches_outside;
}

static Progress sequence_call(Sequence *sequence, const Event *event, const Marks *marks)
{
    LatestRound *call = id_table_obtain(&sequence->tallies, event->tally->id, sizeof *call);
    if (call->made && call->launches == sequence->launches)
        return SAME_ROUND;
    Progress progress = NEW_ROUND;
    if (call->next != NULL && sequence->latest != NULL) {
        if (one_marked_step_apart(&call->marks, marks))
            progress = NEXT_MARKED_STEP;
        else if (ran_once_since(call->next, call->launches) &&
                 ran_once_since(sequence->latest, call->launches))
            progress = NEXT_STEP;
    }
    *call = (LatestRound){.made = true, .launches = sequence->launches, .marks = *marks};
    g_ptr_array_add(sequence->awaiting, call);
    return progress;
}

/* A thread that only packs checkpoints has a loop of its own too, but launches little. */
static bool is_worker(const DeviceLoops *device, const Sequence *own)
{
    return own->launches * 2 * id_table_size(&device->threads) >= device->thread_launches;
}

void loops_call(Loops *loops, const Event *event, TallyFacts *facts)
{
    DeviceLoops *device = device_of(loops, event);
    Progress progress = sequence_call(device->whole, event, &loops->marks);
    Sequence *own = id_table_get(&device->threads, event->thread);
    if (own != NULL && is_worker(device, own)) {
        Progress own_progress = sequence_call(own, event, &loops->marks);
        progress = MAX(progress, own_progress);
    }
    if (progress >= NEW_ROUND)
        note_fact(facts, FACT_ROUND, 0, NULL);
    if (progress >= NEXT_STEP)
        note_fact(facts, FACT_STEP, 0, NULL);
    if (progress == NEXT_MARKED_STEP)
        note_fact(facts, FACT_MARKED_STEP, 0, NULL);
}
