#include "sampler.h"

#include "barrier.h"
#include "interrupts.h"
#include "recorder/digest.h"
#include "recorder/own_threads.h"
#include "recorder/paths.h"
#include "recorder/python_elsewhere.h"
#include "recorder/recorder.h"
#include "recorder/spool.h"
#include "recorder/thread.h"
#include "states.h"
#include "timing.h"

#include <semaphore.h>

enum {
    MOST_WATCHED = 16,
    /* The period grows, so that a short run has enough samples and a long one pays little. */
    FIRST_PERIOD_NS = 2000000,
    GROWTH_NS = 1000,
    LAST_PERIOD_NS = 20000000,
    /* A stretch with no work for the device, such as a compilation, gets about this many samples
     * each time that its length doubles. */
    SAMPLES_OF_A_PAUSE = 48,
    PATIENCE_S = 1,
};

typedef struct {
    _Atomic uint32_t thread;    /* This is 0 if the slot is free. */
    const char *_Atomic script; /* This is its state in Python, if it runs any. */
    Interrupts interrupts;
    _Atomic uint64_t owed_ns; /* It has computed for this long since its last snapshot. */
} Watched;

static Watched watched[MOST_WATCHED];
static atomic_bool is_on, is_ending, must_stop;
static atomic_bool has_script; /* Native threads then only work for the script's. */
static _Thread_local bool is_known;
static pthread_key_t exit_key;
static sem_t stop_request;

/* This guards what follows, and the taking of slots. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned watched_count;
static pthread_t sampler;
static bool has_sampler;

static bool a_worker_computes(void)
{
    for (const Watched *each = watched; each < watched + MOST_WATCHED; each++)
        if (each->thread != 0 && each->script == NULL &&
            states_read(each->thread, NULL) == HOST_COMPUTING)
            return true;
    return false;
}

static void sample_script(const Watched *each, SampleRecord sample)
{
    sample.stack = recorder_sampled_script(each->script);
    sample.state = states_read(sample.thread, NULL);
    if (sample.state == HOST_ON_THREAD && a_worker_computes())
        sample.state = HOST_COMPUTING;
    recorder_append(RECORD_SAMPLE, &sample, sizeof sample);
}

/* A thread that computes is asked for a snapshot, which is collected the next time. */
static void sample_native(Watched *each, SampleRecord sample)
{
    static Snapshot snapshot;
    Interrupts *interrupts = &each->interrupts;
    if (interrupts->stage == SNAPSHOT_TAKEN) {
        const SampleRecord earlier = {.time_ns = interrupts->taken_ns,
                                      .weight_ns = atomic_exchange(&each->owed_ns, 0),
                                      .thread = sample.thread,
                                      .stack = recorder_sampled_stack(&interrupts->snapshot),
                                      .state = HOST_COMPUTING};
        recorder_append(RECORD_SAMPLE, &earlier, sizeof earlier);
        interrupts->stage = SNAPSHOT_UNWANTED;
    }
    sample.time_ns = recorder_now_ns();
    sample.state = states_read(sample.thread, &snapshot);
    if (sample.state == HOST_COMPUTING && interrupts_ask(interrupts)) {
        each->owed_ns += sample.weight_ns;
        return;
    }
    if (snapshot.bytes > 0 && unwinder_reads_snapshots())
        sample.stack = recorder_sampled_stack(&snapshot);
    recorder_append(RECORD_SAMPLE, &sample, sizeof sample);
}

static void sample_all(uint64_t weight_ns)
{
    (void)python_found(); /* It may wait for the loader, which must not then wait for us. */
    if (is_ending || !recorder_window_is_open() || !modules_hold())
        return;
    for (Watched *each = watched; each < watched + MOST_WATCHED; each++) {
        const SampleRecord sample = {
            .time_ns = recorder_now_ns(), .weight_ns = weight_ns, .thread = each->thread};
        if (sample.thread != 0 && each->script != NULL)
            sample_script(each, sample);
        else if (sample.thread != 0 && !has_script)
            sample_native(each, sample);
    }
    modules_release();
}

static struct timespec time_after(uint64_t wait_ns)
{
    const uint64_t time_ns = recorder_now_ns() + wait_ns, second_ns = 1000000000;
    return (struct timespec){(time_t)(time_ns / second_ns), (long)(time_ns % second_ns)};
}

static void *sample_until_stopped(void *unused)
{
    pthread_setname_np(pthread_self(), "audit-sample");
    states_start();
    uint64_t period_ns = FIRST_PERIOD_NS, owed_ns = 0, pause_ns = 0, work_seen = 0;
    while (!must_stop && spool_is_open()) {
        /* An even period could keep in step with the program's loop. */
        const uint64_t start_ns = recorder_now_ns();
        const struct timespec due = time_after(period_ns / 2 + digest_mix(start_ns, 1) % period_ns);
        (void)sem_timedwait(&stop_request, &due);
        const uint64_t end_ns = recorder_now_ns(), work = barrier_count_work(0);
        const uint64_t slept_ns = end_ns > start_ns ? end_ns - start_ns : 0;
        const bool is_pause = work == work_seen && timing_may_switch();
        pause_ns = is_pause ? pause_ns + slept_ns : 0;
        owed_ns = (is_pause ? owed_ns : 0) + slept_ns;
        work_seen = work;
        if (owed_ns < pause_ns / SAMPLES_OF_A_PAUSE)
            continue;
        sample_all(owed_ns);
        owed_ns = 0;
        period_ns += period_ns < LAST_PERIOD_NS ? GROWTH_NS : 0;
    }
    return unused;
}

/* The last thread of a process runs its exit handlers, and that must not be ours. */
static void stop_sampler(void)
{
    const struct timespec deadline = time_after(PATIENCE_S * UINT64_C(1000000000));
    must_stop = true;
    (void)sem_post(&stop_request);
    has_sampler = pthread_timedjoin_np(sampler, NULL, &deadline) != 0;
}

static void forget_this_thread(void *slot)
{
    if (!is_on)
        return;
    const CallerState caller = caller_state_save();
    interrupts_end();
    pthread_mutex_lock(&lock);
    ((Watched *)slot)->thread = 0;
    if (--watched_count == 0 && has_sampler)
        stop_sampler();
    pthread_mutex_unlock(&lock);
    caller_state_restore(caller);
}

static const char *own_script(void)
{
    const Python *python = python_found();
    const PythonCursor cursor = python_cursor(python);
    python_note_outermost(cursor);
    return cursor.next_frame != NULL && python_elsewhere_digest(python) == 0 ? python_own_thread()
                                                                             : NULL;
}

static void watch(Watched *slot, const char *script)
{
    slot->script = script;
    slot->owed_ns = 0;
    has_script |= script != NULL;
    if (!has_script)
        interrupts_begin(&slot->interrupts);
    slot->thread = thread_id();
    watched_count++;
    if (!has_sampler) {
        must_stop = false;
        has_sampler = thread_start_joinable(sample_until_stopped, &sampler);
    }
}

SELDOM void sampler_watch_this_thread(void)
{
    if (is_known || !is_on)
        return;
    is_known = true;
    const CallerState caller = caller_state_save();
    const char *script = own_script();
    pthread_mutex_lock(&lock);
    Watched *slot = watched;
    while (slot < watched + MOST_WATCHED && slot->thread != 0)
        slot++;
    if (slot < watched + MOST_WATCHED && pthread_setspecific(exit_key, slot) == 0)
        watch(slot, script);
    pthread_mutex_unlock(&lock);
    caller_state_restore(caller);
}

static void stop_in_child(void)
{
    is_on = false;
    interrupts_forget();
}

void sampler_start(void)
{
    /* ThreadSanitizer would take the sampler's own descriptors for the program's, and report races.
     */
    Module sanitizer;
    if (module_exporting("__tsan_init", &sanitizer))
        return;
    python_detect();
    is_on = sem_init(&stop_request, 0, 0) == 0 &&
            pthread_key_create(&exit_key, forget_this_thread) == 0 &&
            pthread_atfork(NULL, NULL, stop_in_child) == 0;
    sampler_watch_this_thread();
}

void sampler_note_exit(bool is_exiting)
{
    is_ending = is_exiting;
}
