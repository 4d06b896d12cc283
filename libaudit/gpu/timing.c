#include "timing.h"

#include "barrier.h"
#include "cupti/activity.h"
#include "cupti/managed.h"
#include "cupti/subscriber.h"
#include "devices.h"
#include "recorder/digest.h"
#include "recorder/identity.h"
#include "recorder/paths.h"
#include "recorder/recorder.h"
#include "recorder/thread.h"
#include "sampling.h"
#include "streams.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    PATTERN_BITS = 1 << 20,
    LOOK_INTERVAL_NS = 5000000,
    QUIET_WAIT_NS =
        2000000, /* A switch gives the other threads and the device this long to stop. */
    DRAIN_WAIT_NS = 400000000, /* The first for `audit window` lets a full queue run out. */
    LOCK_PATIENCE_S = 1,
    FLUSHED_AFTER_NS = 150000000,
    FIRST_RETRY_NS = 20000000,
    LAST_RETRY_NS = 2000000000,
};

/* CUPTI goes on costing while it is paused, so it is detached wherever that is safe. */
typedef enum {
    DETACHED,
    PAUSED,
    TIMING
} State;

static _Atomic State state;
static bool is_sampling, is_timing_all;
static atomic_bool may_switch; /* Calls pass the barrier. */
static atomic_bool is_asked;
static atomic_bool needs_all, has_graphs, has_untraced_graphs, has_window_opened, is_ending;
static _Atomic uint64_t timed_patterns[PATTERN_BITS / 64];
static _Atomic uint64_t next_look_ns, next_novelty_ns;

/* This is held to switch CUPTI or to flush it, and guards what follows. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Sampling sampling;
static struct {
    uint64_t after_wait_ns; /* The device is most likely to be idle after a wait. */
    uint64_t anywhere_ns;
    uint64_t delay_ns;
    bool has_drained;
} retry;

static _Thread_local struct {
    bool is_work, is_inside, is_held_up, has_waited;
    uint64_t last_call_ns;
} own;

/* The holder may be waiting for the loader's lock, which a constructor's thread holds. */
static SELDOM bool take_lock(void)
{
    struct timespec deadline;
    (void)clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOCK_PATIENCE_S;
    return pthread_mutex_timedlock(&lock, &deadline) == 0;
}

static Progress progress(void)
{
    return (Progress){recorder_now_ns(), barrier_count_work(0)};
}

bool timing_start(void)
{
    const CUptiResult result = subscriber_attach();
    if (result != CUPTI_SUCCESS) {
        library_fail("%s refused to record (error %d, %s): %s", cupti.description, (int)result,
                     library_result_name(result), subscriber_remedy(result));
        return false;
    }
    state = TIMING;
    is_timing_all = environment_number(ENV_TIME_ALL) == 1 || environment_number(ENV_COUNTERS) > 0;
    may_switch = is_sampling = !is_timing_all;
    sampling = sampling_begin(progress());
    return true;
}

/* Finalizing has crashed programs with graphs or several devices, and ends the measuring of
 * migrations. A window that is still to come must not depend on the device falling idle. */
static bool may_detach(void)
{
    return !has_graphs && !managed_is_used() && devices_used() <= 1 && has_window_opened;
}

static bool has_no_work_calls(void)
{
    return !barrier_holds_work();
}

/* CUPTI waits for the device as it attaches and detaches. Work that is under way could be waiting
 * for this very thread. */
static bool is_all_idle(void)
{
    return !barrier_holds_any() && streams_are_idle();
}

static bool wait_until(bool (*holds)(void), uint64_t patience_ns)
{
    for (const uint64_t start_ns = recorder_now_ns(); !holds(); sched_yield())
        if (recorder_now_ns() - start_ns > patience_ns)
            return false;
    return true;
}

static void attach(void)
{
    static bool has_attached;
    const bool drains = is_asked && !retry.has_drained;
    retry.has_drained = true;
    if (!wait_until(is_all_idle, drains ? DRAIN_WAIT_NS : QUIET_WAIT_NS) ||
        subscriber_attach() != CUPTI_SUCCESS)
        return;
    state = TIMING;
    if (!is_sampling && !has_attached)
        recorder_finish_first();
    has_attached = true;
}

static void move_towards(State wanted)
{
    if (state == DETACHED) {
        attach();
    } else if (wanted == DETACHED && wait_until(is_all_idle, QUIET_WAIT_NS) && may_detach()) {
        state = DETACHED;
        subscriber_detach();
    } else if ((state == TIMING) != (wanted == TIMING) &&
               wait_until(has_no_work_calls, QUIET_WAIT_NS) &&
               subscriber_switch_records(wanted == TIMING) == CUPTI_SUCCESS) {
        state = wanted == TIMING ? TIMING : PAUSED;
    }
}

static void switch_towards(State wanted)
{
    const CallerState caller = caller_state_save();
    OverheadRecord overhead = {.start_ns = recorder_now_ns()};
    barrier_close();
    move_towards(wanted);
    barrier_open();
    const Progress now = progress();
    overhead.end_ns = now.time_ns;
    recorder_append(RECORD_OVERHEAD, &overhead, sizeof overhead);
    if ((state == TIMING) != sampling.is_timing && !is_asked)
        sampling_note_switch(&sampling, now);
    retry.delay_ns = state == wanted                  ? 0
                     : retry.delay_ns == 0            ? FIRST_RETRY_NS
                     : retry.delay_ns < LAST_RETRY_NS ? 2 * retry.delay_ns
                                                      : retry.delay_ns;
    retry.after_wait_ns = now.time_ns + retry.delay_ns;
    retry.anywhere_ns = retry.after_wait_ns + retry.delay_ns;
    caller_state_restore(caller);
}

static SELDOM void reconsider(bool is_novel, bool opens_window)
{
    const Progress now = progress();
    if (managed_is_stopping()) {
        next_look_ns = next_novelty_ns = now.time_ns + LOOK_INTERVAL_NS;
        return;
    }
    if (opens_window && !atomic_exchange(&has_window_opened, true) && is_sampling) {
        retry.after_wait_ns = retry.anywhere_ns = 0;
        if (state != TIMING)
            switch_towards(TIMING);
        if (state == TIMING)
            sampling = sampling_begin(now);
    }
    const bool wants_timing =
        is_asked ||
        (is_sampling &&
         (needs_all || sampling.is_timing != sampling_wants_switch(&sampling, now, is_novel)));
    const bool wants_out = !wants_timing && (state == DETACHED || may_detach());
    const State wanted = wants_timing ? TIMING : wants_out && managed_is_off() ? DETACHED : PAUSED;
    const bool is_due = now.time_ns >= (own.has_waited ? retry.after_wait_ns : retry.anywhere_ns);
    if (wanted != state && is_due && !has_untraced_graphs)
        switch_towards(wanted);
    /* The first pause comes a little before, so that its last records have been flushed. */
    if (wants_out && state == PAUSED && now.time_ns >= sampling.since.time_ns + FLUSHED_AFTER_NS)
        managed_begin_stop();
    /* A switch that is put off looks at each call, so as not to miss the one after a wait. */
    next_look_ns = wanted != state && retry.after_wait_ns <= now.time_ns && !has_untraced_graphs
                       ? 0
                       : now.time_ns + LOOK_INTERVAL_NS;
    next_novelty_ns = state == TIMING ? 0 : sampling.since.time_ns + sampling.rest_ns;
    may_switch = is_sampling || is_asked || state == TIMING || state != wanted;
}

void timing_ask(bool is_wanted)
{
    if (is_timing_all)
        return;
    const bool has_lock = take_lock();
    /* The calls that are under way have not passed the barrier, and get time to return. */
    if (is_wanted && !atomic_exchange(&may_switch, true))
        (void)nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL_NS}, NULL);
    is_asked = is_wanted;
    next_look_ns = 0;
    if (!has_lock)
        return;
    retry.after_wait_ns = retry.anywhere_ns = retry.delay_ns = 0;
    retry.has_drained = false;
    pthread_mutex_unlock(&lock);
}

void timing_note_window(void)
{
    has_window_opened = false;
}

static bool enter(bool is_work)
{
    own.is_work = is_work;
    own.is_inside = may_switch;
    own.is_held_up = USUALLY(own.is_inside) && !barrier_enter(is_work);
    return !own.is_held_up && state == TIMING;
}

static __attribute__((noinline)) void reconsider_if_due(bool is_novel, bool opens_window)
{
    const bool is_due =
        own.last_call_ns >= next_look_ns || (is_novel && recorder_now_ns() >= next_novelty_ns);
    if (opens_window ? take_lock() : is_due && pthread_mutex_trylock(&lock) == 0) {
        if (!is_ending)
            reconsider(is_novel, opens_window);
        pthread_mutex_unlock(&lock);
    }
}

static bool sample_work(uint64_t pattern, bool is_in_window)
{
    const uint64_t index = digest_slot(pattern, PATTERN_BITS);
    _Atomic uint64_t *word = &timed_patterns[index / 64];
    const uint64_t bit = UINT64_C(1) << index % 64;
    const bool is_novel = is_in_window && (*word & bit) == 0;
    /* The thread's last call tells the time well enough, except to a novel call, which is rare. */
    if (RARELY(is_novel || !has_window_opened || own.last_call_ns >= next_look_ns))
        reconsider_if_due(is_novel, is_in_window && !has_window_opened);
    const bool is_timed = enter(true);
    if (RARELY(is_timed && is_novel))
        atomic_fetch_or(word, bit);
    return is_timed;
}

bool timing_enter_work(uint64_t pattern, bool is_in_window)
{
    const bool is_timed =
        USUALLY(may_switch) ? sample_work(pattern, is_in_window) : state == TIMING;
    subscriber_begin_work(is_timed && is_in_window);
    return is_timed;
}

/* CUPTI misreports a graph that was instantiated without it, so it must not come back after one. */
static SELDOM void attach_for_graph(void)
{
    has_graphs = true;
    if (!take_lock()) {
        has_untraced_graphs = true;
        return;
    }
    if (state == DETACHED && !is_ending && !has_untraced_graphs && (is_sampling || is_asked))
        switch_towards(TIMING);
    has_untraced_graphs = state == DETACHED;
    pthread_mutex_unlock(&lock);
}

void timing_enter_other(bool instantiates_graph)
{
    if (instantiates_graph && !is_timing_all)
        attach_for_graph();
    (void)enter(false);
}

void timing_leave(bool has_waited, uint64_t now_ns)
{
    if (RARELY(!own.is_inside))
        return;
    own.is_inside = false;
    own.has_waited = has_waited || (own.has_waited && !own.is_work);
    own.last_call_ns = now_ns;
    barrier_leave(own.is_work);
}

uint32_t timing_correlation(void)
{
    return subscriber_end_work();
}

void timing_add_nodes(uint64_t count)
{
    if (may_switch)
        (void)barrier_count_work(count);
}

void timing_discard_work(void)
{
    subscriber_begin_work(false);
}

void timing_need_all(void)
{
    needs_all = true;
    if (!is_sampling || state == TIMING || !take_lock())
        return;
    if (state == PAUSED && !is_ending)
        switch_towards(TIMING);
    pthread_mutex_unlock(&lock);
}

bool timing_is_attached(void)
{
    return state != DETACHED && !own.is_held_up;
}

bool timing_may_switch(void)
{
    return may_switch;
}

void timing_note_exit(bool is_exiting)
{
    is_ending = is_exiting;
}

void timing_flush(bool final)
{
    if (!take_lock())
        return;
    while (final && managed_is_stopping())
        (void)nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL_NS}, NULL);
    if (state != DETACHED && !managed_is_stopping())
        activity_flush(final);
    pthread_mutex_unlock(&lock);
}
