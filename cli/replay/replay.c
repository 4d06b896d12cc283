#include "replay/replay.h"

/* Timing at most doubles a short call: docs/how-it-works/performance.md has the figures. */
static const double MOST_TRACING_SHARE = 0.5;
/* A framework takes up to this many times its usual time to reach a call. */
static const double MOST_DISPATCH = 4;
/* The host's work on a copy's data takes at most about this long, as in a Python loop. Longer work
 * beside a small copy is something else, which removing the copy leaves. */
static const double MOST_HANDLING_NS = 1000000, MOST_HANDLING_NS_PER_BYTE = 250;

typedef struct {
    const Excerpt *excerpt;
    double *ends_ns; /* Each call's work is over by then, and so is all that it follows. */
    double threads_ns[MOST_QUEUES], queues_ns[MOST_QUEUES];
    double engines_ns[4]; /* Uploads, downloads, collectives and all else can run side by side. */
    double since_work_ns[MOST_QUEUES]; /* Each thread has run this long since it gave work. */
    guint last_queue;
    /* Up to this much of each thread's own time goes, until it next gives out work. */
    double skipped_ns[MOST_QUEUES];
    bool frees_streams; /* No stream waits for another. */
} Machine;

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static double smaller(double a, double b)
{
    return a < b ? a : b;
}

static double last_end_ns(const Machine *machine, const int32_t *work)
{
    double end_ns = -INFINITY;
    for (guint queue = 0; queue < machine->excerpt->queues; queue++)
        if (work[queue] != NO_WORK)
            end_ns = larger(end_ns, machine->ends_ns[work[queue]]);
    return end_ns;
}

/* A change that removes a quarter of the calls removes every fourth one. */
static bool removes_next_call(TallyChange *changed)
{
    changed->calls_to_remove += changed->change.gone;
    const bool is_due = changed->calls_to_remove > 1 - 1e-9;
    changed->calls_to_remove -= is_due;
    return is_due;
}

/* Returns how much of the host's time before a copy may be that copy's. Before a download, that is
 * a wait for its data. The data of the uploads that follow an upload may be made with its own. */
static double preparation_ns(const Excerpt *excerpt, guint index)
{
    const ExcerptCall *calls = &g_array_index(excerpt->calls, ExcerptCall, 0);
    const double before_ns = larger(calls[index].before_ns, 0);
    double most_ns = calls[index].tally->kind == KIND_H2D ? MOST_HANDLING_NS : INFINITY;
    for (guint i = index;
         most_ns < before_ns && i < excerpt->calls->len && calls[i].tally->kind != KIND_LAUNCH; i++)
        most_ns +=
            calls[i].tally->kind == KIND_H2D ? MOST_HANDLING_NS_PER_BYTE * calls[i].bytes : 0;
    return smaller(before_ns, most_ns);
}

static void remove_call(const Excerpt *excerpt, guint index, ExcerptCall *call,
                        const Change *change)
{
    if (call->is_call && (change->flags & CHANGE_PREPARATION))
        call->before_ns -= smaller(larger(call->before_ns, 0), preparation_ns(excerpt, index));
    else if (call->is_call && (change->flags & CHANGE_SLOW_DISPATCH))
        call->before_ns -= CLAMP(call->before_ns, 0, MOST_DISPATCH * excerpt->usual_before_ns);
    else if (call->is_call && (change->flags & CHANGE_DISPATCH))
        call->before_ns -= CLAMP(call->before_ns, 0, excerpt->usual_before_ns);
    /* A launch that took long was loading its kernel, which has to be done anyway. */
    if (call->tally->kind != KIND_LAUNCH || call->own_ns < LONGEST_LAUNCH_NS)
        call->own_ns = 0;
    call->lead_ns = 0;
    call->gap_ns = call->tally->kind == KIND_LAUNCH ? call->gap_ns : 0;
    call->waits = false;
    call->has_work &= (change->flags & CHANGE_KEEPS_WORK) != 0;
}

static void change_call(const Excerpt *excerpt, ExcerptCall *call, const Change *change)
{
    const bool is_faster =
        change->bytes_per_ns > 0 && call->bytes / change->bytes_per_ns < call->work_ns;
    if (is_faster)
        call->work_ns = call->bytes / change->bytes_per_ns;
    if (is_faster || (change->flags & (CHANGE_UNBLOCKED | CHANGE_QUICK))) {
        call->own_ns = CLAMP(call->own_ns, 0, excerpt->usual_call_ns);
        call->lead_ns = smaller(call->lead_ns, excerpt->usual_lead_ns);
        call->gap_ns = smaller(call->gap_ns, excerpt->usual_gap_ns);
    }
    if (call->waits && (change->flags & CHANGE_UNBLOCKED)) {
        call->waits = false;
        call->own_ns = excerpt->usual_call_ns;
    }
}

static void shorten(double *time_ns, double most_ns)
{
    *time_ns -= CLAMP(MOST_TRACING_SHARE * *time_ns, 0, most_ns);
}

/* Recording takes the host time around a call too, and the device time around its work. */
static void take_tracing_off(const Excerpt *excerpt, ExcerptCall *call)
{
    const double most_ns = MOST_TRACING_SHARE * excerpt->usual_call_ns;
    if (call->is_call) {
        shorten(&call->before_ns, most_ns / 2);
        shorten(&call->own_ns, most_ns);
        shorten(&call->lead_ns, most_ns / 2);
    }
    shorten(&call->gap_ns, most_ns);
    if (call->tally->kind != KIND_LAUNCH)
        shorten(&call->work_ns, most_ns / 2);
}

/* A kernel with fewer blocks than the device has multiprocessors leaves room for others. */
static double share_of_engine(const Tally *tally)
{
    if (tally->shape == NULL || tally->device->multiprocessors <= 0)
        return 1;
    const Measure *grid = tally->shape->grid;
    const double blocks = (double)grid[0] * (double)grid[1] * (double)grid[2];
    return blocks > 0 ? smaller(blocks / (double)tally->device->multiprocessors, 1) : 1;
}

/* Returns how much of the host's time before the call the change takes away. */
static double host_time_saved_ns(Machine *machine, const ExcerptCall *call, double before_ns,
                                 const Change *change)
{
    double *since_work_ns = &machine->since_work_ns[call->thread];
    *since_work_ns += call->is_call ? larger(before_ns, 0) : 0;
    const double saved_ns = larger(
        smaller(change->host.share * *since_work_ns, change->host.most_ns) - change->host.cost_ns,
        0);
    const CallKind kind = call->tally->kind;
    *since_work_ns =
        call->has_work && kind != KIND_MEMSET && kind != KIND_D2D ? 0 : *since_work_ns - saved_ns;
    return saved_ns;
}

/* Returns when the work ends. Work that has gone ends with what it followed. */
static double run_work(Machine *machine, const ExcerptCall *call, unsigned flags, double called_ns)
{
    const CallKind kind = call->tally->kind;
    double *engine_ns = &machine->engines_ns[call_kind_crosses_bus(kind) ? kind
                                             : call->tally->communicates ? 3
                                                                         : 0];
    const guint queue = flags & CHANGE_OWN_STREAM ? machine->last_queue : call->queue;
    const double ahead_ns =
        machine->frees_streams ? machine->queues_ns[queue] : last_end_ns(machine, call->follows);
    if (!call->has_work)
        return ahead_ns;
    const double ready_ns = called_ns + call->lead_ns;
    if (flags & CHANGE_OVERLAPPED) {
        *engine_ns = larger(ready_ns, *engine_ns) + call->work_ns;
        return ahead_ns;
    }
    const double free_ns = machine->frees_streams
                               ? larger(ahead_ns, *engine_ns) + machine->excerpt->usual_gap_ns
                               : ahead_ns + call->gap_ns;
    const double end_ns = larger(ready_ns, free_ns) + call->work_ns;
    const double spare = machine->frees_streams ? 1 - share_of_engine(call->tally) : 0;
    *engine_ns = larger(*engine_ns, end_ns - spare * call->work_ns);
    machine->last_queue = queue;
    return machine->queues_ns[queue] = larger(end_ns, ahead_ns);
}

double replay_ns(const Excerpt *excerpt, TallyChange *changes, bool frees_streams, Pace pace)
{
    g_autofree double *ends_ns = g_new(double, excerpt->calls->len);
    Machine machine = {excerpt, ends_ns, .frees_streams = frees_streams};
    for (guint i = 0; i < excerpt->calls->len; i++) {
        const ExcerptCall *recorded = &g_array_index(excerpt->calls, ExcerptCall, i),
                          *call = recorded;
        TallyChange *changed = &changes[recorded->tally->id];
        const Change *change = &changed->change;
        const bool is_changed = i >= excerpt->first_editable &&
                                (i < excerpt->last_work || recorded->tally->kind != KIND_SYNC) &&
                                (change->gone > 0 || change->flags != 0 ||
                                 change->bytes_per_ns > 0 || change->host.share > 0);
        bool is_gone = false;
        ExcerptCall edited;
        if (is_changed || (pace == PACE_UNTRACED && call->is_timed)) {
            edited = *recorded;
            call = &edited;
            if (is_changed)
                change_call(excerpt, &edited, change);
            if (pace == PACE_UNTRACED && call->is_timed)
                take_tracing_off(excerpt, &edited);
            is_gone = is_changed && removes_next_call(changed);
            if (is_gone)
                remove_call(excerpt, i, &edited, change);
        }
        double *thread_ns = &machine.threads_ns[call->thread];
        double *skipped_ns = &machine.skipped_ns[call->thread];
        const double before_ns =
            call->before_ns - CLAMP(call->before_ns - excerpt->usual_call_ns, 0, *skipped_ns);
        *skipped_ns -= call->is_call ? call->before_ns - before_ns : 0;
        *thread_ns -=
            host_time_saved_ns(&machine, call, before_ns, is_changed ? change : &(Change){0});
        const double called_ns = *thread_ns + before_ns;
        if (call->is_call && recorded->has_work)
            *skipped_ns = is_gone && (change->flags & CHANGE_AFTERMATH)
                              ? larger(*skipped_ns, MOST_HANDLING_NS) +
                                    MOST_HANDLING_NS_PER_BYTE * call->bytes
                              : 0;
        if (recorded->has_work)
            ends_ns[i] = run_work(&machine, call, is_changed ? change->flags : 0, called_ns);
        if (call->is_call)
            *thread_ns =
                call->own_ns +
                (call->waits ? larger(called_ns, last_end_ns(&machine, call->awaits)) : called_ns);
    }
    double end_ns = 0;
    for (guint i = 0; i < MOST_QUEUES; i++)
        end_ns = larger(end_ns, larger(machine.threads_ns[i], machine.queues_ns[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(machine.engines_ns); i++)
        end_ns = larger(end_ns, machine.engines_ns[i]);
    return end_ns;
}
