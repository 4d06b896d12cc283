#include "flusher.h"

#include "forks.h"
#include "own_threads.h"
#include "paths.h"
#include "spool.h"
#include "thread.h"
#include "window.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_MS THREAD_WAIT_MS
#define GRACE_PERIODS 5 /* lets work that was queued inside the window finish on the device */
#define FINAL_FLUSH_WAIT_MS 5000

static void (*source_flush)(bool final);
static void (*source_ask_for_timing)(bool is_asked);
static bool is_timing_asked;
static atomic_bool running;
static atomic_bool paused;
static atomic_uint wakes;
static atomic_uint requested;
static atomic_uint completed;
static sigset_t original_signal_mask;

static int64_t monotonic_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void flusher_wake(void)
{
    atomic_fetch_add(&wakes, 1);
    thread_wake_all(&wakes);
}

/* Whether main has called pthread_exit, which takes away the link /proc/self/exe, and every other
 * thread has ended too. This opens nothing, so as to take no descriptor's number from the program.
 */
static bool is_last_thread(void)
{
    const nlink_t links_with_main_and_this = 2 + 2;
    char first;
    struct stat threads;
    return readlink("/proc/self/exe", &first, sizeof first) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &threads) == 0 && threads.st_nlink == links_with_main_and_this;
}

static void pass_on_request(void)
{
    if (source_ask_for_timing == NULL || spool_asks_for_timing() == is_timing_asked)
        return;
    is_timing_asked = !is_timing_asked;
    if (!is_timing_asked)
        spool_confirm_timing(false);
    source_ask_for_timing(is_timing_asked);
    spool_confirm_timing(is_timing_asked);
}

static void *flush_until_closed(void *unused)
{
    pthread_setname_np(pthread_self(), "audit-flush");
    int64_t due_ms = monotonic_ms() + PERIOD_MS;
    unsigned periods_after_window = 0, wakes_seen = 0;
    while (spool_is_open()) {
        thread_wait_for_change(&wakes, wakes_seen);
        wakes_seen = atomic_load(&wakes);
        unsigned request = atomic_load(&requested);
        if (request != atomic_load(&completed)) {
            source_flush(true);
            atomic_store(&completed, request);
            thread_wake_all(&completed);
        } else if (!atomic_load(&paused)) {
            spool_prepare();
            if (monotonic_ms() < due_ms)
                continue;
            if (is_last_thread()) {
                /* The program's exit handlers now run on this thread, and ours flushes here. */
                atomic_store(&running, false);
                pthread_sigmask(SIG_SETMASK, &original_signal_mask, NULL);
                break;
            }
            due_ms = monotonic_ms() + PERIOD_MS;
            bool final = window_phase() == WINDOW_AFTER && ++periods_after_window > GRACE_PERIODS;
            forks_hold(); /* These load CUPTI, and allocate. */
            pass_on_request();
            source_flush(final);
            forks_release();
            if (final)
                spool_set_state(PROCESS_WINDOW_CLOSED);
        }
    }
    return unused;
}

void flusher_configure(void (*flush)(bool final), void (*ask_for_timing)(bool is_asked))
{
    source_flush = flush;
    source_ask_for_timing = ask_for_timing;
    is_timing_asked = false;
    atomic_store(&running, false);
    atomic_store(&paused, false);
    atomic_store(&completed, atomic_load(&requested));
}

void flusher_start(void)
{
    if (source_flush == NULL)
        return;
    pass_on_request(); /* A process may start inside a window. */
    pthread_sigmask(SIG_SETMASK, NULL, &original_signal_mask);
    atomic_store(&running, thread_start(flush_until_closed));
}

bool flusher_finish(void)
{
    if (source_flush == NULL)
        return true;
    if (spool_is_locked_by_this_thread())
        return false;
    if (!atomic_load(&running)) {
        flusher_flush_here();
        return true;
    }
    atomic_store(&paused, true);
    unsigned request = atomic_fetch_add(&requested, 1) + 1;
    flusher_wake();
    for (int64_t deadline_ms = monotonic_ms() + FINAL_FLUSH_WAIT_MS;;) {
        unsigned done = atomic_load(&completed);
        if (done >= request)
            return true;
        if (!spool_is_open() || monotonic_ms() > deadline_ms)
            return false;
        thread_wait_for_change(&completed, done);
    }
}

void flusher_resume(void)
{
    atomic_store(&paused, false);
}

SELDOM void flusher_flush_here(void)
{
    if (source_flush != NULL)
        source_flush(true);
}
