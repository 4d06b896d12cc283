/* Follows the order of each device's calls, and at the end finds its loops and their steps.
 *
 * A call's round is close to its last if the launches on both sides of it have each been made only
 * a few times since. So a step may hold any number of kernels, and short inner loops; but a
 * checkpoint, which sees the step's own launch come round many times, is told apart. A program can
 * also mark its steps with a range. */
#include "analysis/rhythm.h"

#include <string.h>

enum {
    MOST_THREADS = 64,     /* At most this many threads are followed one by one. */
    EVENT_WORK_NS = 10000, /* Any event weighs this much, beside its time on the device. */
};

/* These are the numbers of a launch's latest runs, in a ring. A sequence's launches count from 1.
 */
typedef struct {
    uint64_t runs;
    uint64_t numbers[MOST_STAGES + 1];
} Recurrence;

typedef struct {
    Recurrence own; /* This is for the tally alone: one stack, kernel and shape. */
    Recurrence *of_stack;
} Launcher;

/* These count the ranges that mark steps, and the launches inside and outside them. */
typedef struct {
    uint64_t begun, launches_inside, launches_outside;
} Marks;

typedef struct {
    Rhythm rhythm;
    Marks marks; /* The marks stood here at its latest round. */
} MarkedRhythm;

/* This is where a tally that is not a launch had its latest round. */
typedef struct {
    bool made;
    uint64_t launches; /* This many launches came before it. */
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
    int64_t id;
    uint64_t events, work;
    GPtrArray *rhythms;
} DeviceLoops;

typedef struct {
    PassContext *context;
    IdTable devices, rhythms;
    GPtrArray *devices_in_order;
    Marks marks;
    bool in_step;
    uint64_t step_id; /* This is the id of the range that marks the open step. */
} Loops;

typedef enum {
    SAME_ROUND,
    NEW_ROUND,
    CLOSE_ROUND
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
    g_ptr_array_unref(device->rhythms);
    g_free(device);
}

static void *begin(PassContext *context)
{
    Loops *loops = g_new(Loops, 1);
    *loops = (Loops){context, id_table_new(device_free), id_table_new(g_free),
                     .devices_in_order = g_ptr_array_new()};
    return loops;
}

static DeviceLoops *device_of(Loops *loops, const Event *event)
{
    DeviceLoops *device = id_table_obtain(&loops->devices, event->device_id, sizeof *device);
    if (device->whole == NULL) {
        device->whole = sequence_new();
        device->threads = id_table_new(sequence_free);
        device->rhythms = g_ptr_array_new();
        device->id = event->device_id;
        g_ptr_array_add(loops->devices_in_order, device);
    }
    return device;
}

/* The word may be anywhere, as in "timestepping/step 1", but "stepper" and "100 steps" are no step.
 */
static bool names_a_step(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name != NULL ? name : "", -1);
    for (const char *end = lower; (end = strstr(end, "step")) != NULL;) {
        bool follows_number = end - lower >= 2 && g_ascii_isdigit(end[-2]);
        end += strlen("step");
        if (!g_ascii_isalpha(end[*end == 's' && !follows_number]))
            return true;
    }
    return false;
}

static void take_note(void *state, const Note *note)
{
    Loops *loops = state;
    const RangeRecord *range = &note->range;
    if (note->type != RECORD_RANGE)
        return;
    if (loops->in_step && range->id == loops->step_id)
        loops->in_step = false;
    if (!loops->in_step && range->action != RANGE_END && names_a_step(note->text)) {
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
    launcher->own.numbers[launcher->own.runs++ % (MOST_STAGES + 1)] = sequence->launches;
    launcher->of_stack->numbers[launcher->of_stack->runs++ % (MOST_STAGES + 1)] =
        sequence->launches;
    sequence->latest = launcher;
    while (sequence->awaiting->len > 0) {
        LatestRound *call =
            g_ptr_array_steal_index_fast(sequence->awaiting, sequence->awaiting->len - 1);
        call->next = launcher;
    }
}

static void follow_launch(Loops *loops, DeviceLoops *device, const Event *launch)
{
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
static bool ran_few_times_since(const Launcher *launcher, uint64_t launches)
{
    const Recurrence *seen = launcher->own.runs > 1 ? &launcher->own : launcher->of_stack;
    return seen->numbers[seen->runs % (MOST_STAGES + 1)] <= launches;
}

static bool one_marked_step_apart(const Marks *before, const Marks *now)
{
    return now->begun == before->begun + 1 && now->launches_inside - before->launches_inside >
                                                  now->launches_outside - before->launches_outside;
}

static Progress sequence_call(Sequence *sequence, const Event *event)
{
    LatestRound *call = id_table_obtain(&sequence->tallies, event->tally->id, sizeof *call);
    if (call->made && call->launches == sequence->launches)
        return SAME_ROUND;
    bool is_close = call->next != NULL && sequence->latest != NULL &&
                    ran_few_times_since(call->next, call->launches) &&
                    ran_few_times_since(sequence->latest, call->launches);
    *call = (LatestRound){.made = true, .launches = sequence->launches};
    g_ptr_array_add(sequence->awaiting, call);
    return is_close ? CLOSE_ROUND : NEW_ROUND;
}

/* A thread that only packs checkpoints has a loop of its own too, but launches little. */
static bool is_worker(const DeviceLoops *device, const Sequence *own)
{
    return own->launches * 2 * id_table_size(&device->threads) >= device->thread_launches;
}

static Progress follow_call(DeviceLoops *device, const Event *event)
{
    Progress progress = sequence_call(device->whole, event);
    Sequence *own = id_table_get(&device->threads, event->thread);
    Progress own_progress =
        own != NULL && is_worker(device, own) ? sequence_call(own, event) : SAME_ROUND;
    return MAX(progress, own_progress);
}

static void begin_round(Rhythm *rhythm, const DeviceLoops *device)
{
    uint64_t spacing = rhythm->rounds > 0 ? device->whole->launches - rhythm->launches_at_round : 0;
    if (rhythm->rounds > 1 && spacing <= 2 * rhythm->spacing && rhythm->spacing <= 2 * spacing)
        rhythm->steady_work += device->work - rhythm->work_at_round;
    rhythm->changes += rhythm->rounds > 1 && spacing != rhythm->spacing;
    rhythm->spacing = spacing;
    rhythm->launches_at_round = device->whole->launches;
    rhythm->work_at_round = device->work;
    rhythm->rounds++;
    if (rhythm->kept_ends < KEPT_ENDS && rhythm->rounds > rounds_at_end(rhythm->kept_ends))
        rhythm->kept_ends++;
}

static void observe(void *state, const Event *event)
{
    Loops *loops = state;
    if (event->error != NULL || event->kind == KIND_GRAPH_LAUNCH)
        return;
    DeviceLoops *device = device_of(loops, event);
    MarkedRhythm *marked = id_table_obtain(&loops->rhythms, event->tally->id, sizeof *marked);
    Rhythm *rhythm = &marked->rhythm;
    /* The host may be far ahead, so work is placed where the device did it. */
    Interval time = event->device.end_ns != 0 ? event->device : event->host;
    if (rhythm->tally == NULL) {
        *rhythm = (Rhythm){.tally = event->tally,
                           .stack_id = event->stack_id,
                           .kind = event->kind,
                           .is_tuning = event->is_tuning,
                           .first = {device->events, time.start_ns}};
        g_ptr_array_add(device->rhythms, rhythm);
    }
    if (event->kind == KIND_LAUNCH)
        follow_launch(loops, device, event);
    Progress progress = event->kind == KIND_LAUNCH ? NEW_ROUND : follow_call(device, event);
    if (progress != SAME_ROUND) {
        rhythm->close_rounds += progress == CLOSE_ROUND;
        rhythm->marked_rounds +=
            rhythm->rounds > 0 && one_marked_step_apart(&marked->marks, &loops->marks);
        marked->marks = loops->marks;
        begin_round(rhythm, device);
    }
    rhythm->count += event->count;
    measure_add_to(&rhythm->bytes, measure_from_unsigned(event->bytes));
    rhythm->last = (Point){device->events++, MAX(time.end_ns, event->host.end_ns)};
    if (rhythm->kept_ends < KEPT_ENDS)
        rhythm->round_ends[rhythm->kept_ends] = rhythm->last;
    device->work += EVENT_WORK_NS + (uint64_t)measure_or_zero(interval_length_ns(event->device));
}

static void finish(void *state)
{
    Loops *loops = state;
    for (guint i = 0; i < loops->devices_in_order->len; i++) {
        const DeviceLoops *device = loops->devices_in_order->pdata[i];
        MainLoop loop = rhythms_find_loops(device->rhythms);
        id_table_set(&loops->context->loops, device->id, g_memdup2(&loop, sizeof loop));
    }
    g_ptr_array_unref(loops->devices_in_order);
    id_table_clear(&loops->devices);
    id_table_clear(&loops->rhythms);
    g_free(loops);
}

const Pass steps_pass = {.begin = begin, .observe = observe, .note = take_note, .finish = finish};
